package store

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/ticklane/ticklane/shard/internal/wire"
)

var routeScript = newScript("route", "dead", "plain")

// A Source is a stream of plain entries that a lane reads: the plain stream
// itself, or the lane's inbox, whose entries are dead letters to be tried again.
type Source struct {
	Lane
	Inbox bool
}

// Sources returns both of the lane's sources.
func (l Lane) Sources() []Source { return []Source{{l, false}, {l, true}} }

func (s Source) stream() string {
	if s.Inbox {
		return s.key(partInbox)
	}
	return s.Topic.Name
}

// A PlainEntry is an entry that some client added to the plain stream.
type PlainEntry struct {
	// Ref and At are its ID in the source. Origin is that in the plain stream.
	Ref        string
	At, Origin wire.ID
	// Deliveries counts this one too. It is 0 outside a competing group.
	Deliveries int
	values     map[string]any // as go-redis gives them
}

// Field returns one of the entry's fields.
func (e *PlainEntry) Field(name string) (string, bool) {
	value, ok := e.values[name].(string)
	return value, ok
}

// The fields that hold an entry's idempotency key and, after the prefix, its headers.
const (
	idempotencyField = "event_id"
	headerPrefix     = "header."
)

// AppendExt adds the entry's idempotency key and headers to ext.
func (e *PlainEntry) AppendExt(ext wire.Ext) wire.Ext {
	for field := range e.values {
		if name, ok := strings.CutPrefix(field, headerPrefix); ok {
			value, _ := e.Field(field)
			ext = ext.WithHeader(name, value)
		} else if field == idempotencyField {
			key, _ := e.Field(field)
			ext = ext.WithIdempotencyKey(key)
		}
	}
	return ext
}

// AppendExtFields adds the names and values from which AppendExt reads ext.
func AppendExtFields(fields []string, ext wire.Ext) []string {
	if key := ext.IdempotencyKey(); key != "" {
		fields = append(fields, idempotencyField, key)
	}
	for name, value := range ext.Headers() {
		fields = append(fields, headerPrefix+name, value)
	}
	return fields
}

// Size returns the bytes of the entry's fields.
func (e *PlainEntry) Size() (bytes int) {
	for name := range e.values {
		value, _ := e.Field(name)
		bytes += len(name) + len(value)
	}
	return bytes
}

// Letter returns the entry as a letter that has yet to fail.
func (e *PlainEntry) Letter() wire.Letter {
	l := wire.Letter{ID: e.Origin, Created: time.UnixMilli(int64(e.Origin.Major))}
	for _, name := range slices.Sorted(maps.Keys(e.values)) {
		value, _ := e.Field(name)
		l.Fields = append(l.Fields, []byte(name), []byte(value))
	}
	return l
}

func valuesOf[T ~string | ~[]byte](flat []T) map[string]any {
	values := make(map[string]any, len(flat)/2)
	for i := 0; i+1 < len(flat); i += 2 {
		values[string(flat[i])] = string(flat[i+1])
	}
	return values
}

func (s Source) entries(messages []redis.XMessage, deliveries int) ([]PlainEntry, error) {
	entries := make([]PlainEntry, len(messages))
	for i, m := range messages {
		at, err := wire.ParseID(m.ID)
		if err != nil {
			return nil, err
		}
		entries[i] = PlainEntry{Ref: m.ID, At: at, Origin: at, Deliveries: deliveries, values: m.Values}
		if s.Inbox && len(m.Values) > 0 {
			letter, err := wire.DecodeLetter(text(m, Revive))
			if err != nil {
				return nil, CorruptError{err}
			}
			entries[i].Origin, entries[i].values = letter.ID, valuesOf(letter.Fields)
		}
	}
	return entries, nil
}

// Read returns up to count entries after a cursor, or none after a while.
func (s Source) Read(ctx context.Context, after string, count int) ([]PlainEntry, error) {
	messages, err := readStream(ctx, s.Topic.rdb, s.stream(), after, count, block)
	if err != nil {
		return nil, err
	}
	return s.entries(messages, 0)
}

// Routed is a step of the router's cursor. The zero value only asks where it is.
type Routed struct {
	From, To string
	Count    int
	Dead     []wire.Letter
}

// Route commits a step under the router's lease. It returns the cursor, and how
// many entries have newly turned out to be removed before they were routed.
func (s Source) Route(ctx context.Context, token string, r Routed) (cursor string, lost int64, err error) {
	t := s.Topic
	keys := append(append(t.home.keys(partMeta), s.keys(partLease, partProgress, partDead)...), s.stream())
	c := routeScript.call(keys, t.id, token, s.Inbox, r.From, r.To, r.Count)
	addLetters(&c.args, r.Dead)
	reply, err := t.run(ctx, c)
	if err != nil {
		return "", 0, err
	}
	return reply[0], number(reply[1]), nil
}

// RouterKeys returns the keys of the routers' roster and of their one lease.
func (t *Topic) RouterKeys() (roster, lease string) {
	return t.Router().key(partMembers), t.Router().key(partLease)
}
