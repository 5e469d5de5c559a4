package log

import (
	"slices"
	"time"

	"github.com/ticklane/ticklane/coordinator/resp"
	"github.com/ticklane/ticklane/shard/internal/script"
	"github.com/ticklane/ticklane/shard/internal/topology"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

var (
	appendScript      = script.New(scripts, "append")
	appendPlainScript = script.New(scripts, "append_plain")
)

// A Move takes a producer's mark from one position to the next. The zero position stands for no mark.
type Move struct {
	Producer string
	From, To wire.ID
	// Keep is how long the mark is kept after this, or 0 for good.
	Keep time.Duration
	// Mover is set if its records are in Redis already, so that it may use the reserve.
	Mover   bool
	Witness Witness
}

// A Witness lets an append through only while a field of a hash has a receipt, or a
// later one of its session. The hash may lie in another slot. The zero value lets all through.
type Witness struct{ Key, Field, Receipt string }

func position(id wire.ID) string {
	if id == (wire.ID{}) {
		return ""
	}
	return id.String()
}

// call begins an append with the arguments that mark.lua reads.
func (m Move) call(s *resp.Script, slot topology.Slot, field string) *resp.Call {
	c, witness := s.Call([]string{marksKey(slot)}), 0
	if m.Witness.Key != "" {
		witness = c.AddKey(m.Witness.Key)
	}
	c.Args.Add(1, field, position(m.From), position(m.To), int64(m.Keep.Seconds()), m.Mover, witness, m.Witness.Field, m.Witness.Receipt)
	c.Replicas = slot.Topic.Replicas
	return c
}

// Frames says how a producer's frames are to be taken.
type Frames struct {
	// Routed ones come from the plain stream, and were published when they reached that.
	Routed bool
	// Addressee is the one group that they are for, if any.
	Addressee string
}

// Append returns the call that appends a batch to a generation, all or nothing.
func (f Frames) Append(g topology.Generation, m Move, b *Batch) *resp.Call {
	c := m.call(appendScript, g.Slot, m.Producer)
	c.Args.Add(f.Routed)
	if f.Addressee == "" {
		c.Args.Add(0, "")
	} else {
		c.Args.Add(c.AddKey(g.Space().Group(f.Addressee).Key(topology.Early)), topology.ModeField(f.Addressee))
	}
	addFrames(c, g, b.seal())
	return c
}

// Entries says where a producer's plain entries go.
type Entries struct {
	// Addressee is the competing group whose inbox gets them in place of the plain stream, if any.
	Addressee string
	// MaxLen, if set, is how many entries the stream keeps.
	MaxLen int64
}

// Append returns the call that appends entries, each of names and values. Their topic's home is in this generation.
func (e Entries) Append(g topology.Generation, m Move, entries [][]string) *resp.Call {
	c, stream := m.call(appendPlainScript, g.Slot, plainField(m.Producer)), g.Topic.Name
	if e.Addressee != "" {
		stream = g.Space().Group(e.Addressee).Key(topology.Inbox)
	}
	c.Args = slices.Grow(c.Args, 8+(1+len(entries))*len(entries[0])/2)
	c.Args.Add(c.AddKey(HeadKey(g.Slot)), string(g.Stamp), c.AddKey(stream), e.MaxLen)
	for len(entries) > 0 {
		entries = addEntries(c, entries)
	}
	return c
}

// addEntries adds the first entries that have the same names, which so are sent once, and returns the others.
func addEntries(c *resp.Call, entries [][]string) [][]string {
	first := entries[0]
	everyOther := func(texts []string) {
		for i := 0; i < len(texts); i += 2 {
			c.Args, c.Size = append(c.Args, &texts[i]), c.Size+len(texts[i]) // a pointer needs no allocation
		}
	}
	c.Args.AddList(func() { everyOther(first) })
	c.Args.AddList(func() {
		for ; len(entries) > 0 && sameNames(first, entries[0]); entries = entries[1:] {
			everyOther(entries[0][1:])
		}
	})
	return entries
}

func sameNames(a, b []string) bool {
	same := len(a) == len(b)
	for i := 0; same && i < len(a); i += 2 {
		same = a[i] == b[i]
	}
	return same
}
