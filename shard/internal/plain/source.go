package plain

import (
	"github.com/ticklane/ticklane/coordinator/resp"
	"github.com/ticklane/ticklane/shard/internal/fault"
	"github.com/ticklane/ticklane/shard/internal/topology"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

// A Source is a stream of plain entries that the router or a competing group reads: the plain stream itself, or the
// reader's inbox, whose entries are dead letters to be tried again and records that are addressed to its group.
type Source struct {
	Key   string
	Inbox bool
	// Group is "" for the router.
	Group string
}

// Sources returns the plain stream, and then the inbox of the reader with this space.
func Sources(t *topology.Topic, reader topology.Space, group string) [2]Source {
	return [2]Source{{t.Name, false, group}, {reader.Key(topology.Inbox), true, group}}
}

// Entries reads a list of the source's entries. If they lie next to each other, each knows the one before.
func (s Source) Entries(reply resp.Reply, adjacent bool, deliveries int) ([]Entry, error) {
	stored := reply.Entries()
	if n := len(stored); n > 1 && stored[n-1].Cut { // it may fit in a read of its own
		stored = stored[:n-1]
	}
	entries := make([]Entry, len(stored))
	for i, it := range stored {
		id, _ := wire.ParseID(it.ID) // it is Redis's own
		entries[i] = Entry{At: id, ID: id, Deliveries: deliveries, Fields: it.Fields, Oversized: it.Cut}
		if adjacent && i > 0 {
			entries[i].After = entries[i-1].At
		}
		if s.Inbox && len(it.Fields) > 0 {
			if err := s.unwrap(&entries[i]); err != nil {
				return nil, err
			}
		}
	}
	return entries, nil
}

// unwrap makes an entry of the inbox what it stands for.
func (s Source) unwrap(e *Entry) error {
	text, revived := e.Field(wire.Revive)
	if !revived && s.Group != "" {
		e.Addressee = s.Group
		e.ID.Minor += addressedIDs
		return nil
	}
	m, err := wire.DecodeMessage(text)
	if err != nil {
		return fault.CorruptError{Err: err}
	}
	fields := make([]string, len(m.Fields))
	for i, field := range m.Fields {
		fields[i] = string(field)
	}
	*e = e.With(fields)
	e.ID, e.Addressee, e.unread = m.ID, m.Ext.Addressee(), len(m.Key) == 0
	if m.Entry != (wire.ID{}) {
		e.ID, e.Part = m.Entry, m.ID
	}
	if _, decoded := m.Ext.Entry(); decoded && len(fields) == 0 {
		e.Record = &m
	}
	return nil
}
