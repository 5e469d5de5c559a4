package store

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/ticklane/ticklane/shard/internal/wire"
)

var (
	appendScript      = newScript("append")
	appendPlainScript = newScript("append_plain")
)

// Plain stands for the plain stream where a shard's number is asked for.
const Plain = -1

// A Move takes a producer's mark from one position to the next. The zero
// position stands for no mark.
type Move struct {
	Producer string
	From, To wire.ID
	// Keep is how long the mark is kept after this, or 0 for good.
	Keep  time.Duration
	Fence Fence
	// MaxLen, if set, is how many entries the plain stream keeps.
	MaxLen int64
}

func position(id wire.ID) string {
	if id == (wire.ID{}) {
		return ""
	}
	return id.String()
}

// Position returns where the mark was found.
func (e MovedError) Position() wire.ID {
	id, _ := wire.ParseID(e.Mark) // zero if there is none
	return id
}

// A Target is what a producer appends to.
type Target struct {
	log  []Log // empty for a stream of plain entries
	t    *Topic
	keys []string
	// addressed is set if the frames are for one group.
	addressed bool
}

// Target returns a shard, or the plain stream, or in its place the inbox of an addressee.
func (t *Topic) Target(shard int, addressee string) Target {
	if shard != Plain {
		log := Log{t, shard}
		return Target{[]Log{log}, t, append(log.keys(), t.marksKey(shard)), addressee != ""}
	}
	stream := t.Name
	if addressee != "" {
		stream = t.home.group(addressee).key(partInbox)
	}
	return Target{nil, t, []string{t.home.key(partMeta), stream, t.marksKey(Plain)}, false}
}

// Key returns one of the target's keys, which all have one master.
func (g Target) Key() string { return g.keys[0] }

// Append returns the call that appends a frame to a shard, or else entries, each of names and values.
func (g Target) Append(m Move, frame wire.Frame, entries [][]string) *Call {
	c := &Call{Script: appendScript, Keys: g.keys, Args: make(Args, 0, 9), Replicas: g.t.Replicas, Appends: g.log, Size: len(frame)}
	c.Args.add(g.t.id, m.Producer, position(m.From), position(m.To), int64(m.Keep.Seconds()))
	if frame != nil {
		c.Args.add(frame.Count(), frame.Checksum(), []byte(frame))
		// What the router moves was published when it reached the plain stream.
		if g.addressed || strings.HasPrefix(m.Producer, "router") {
			c.Args.add("aside")
		} else if g.t.IsOutput {
			c.Args.add("output")
		}
	} else {
		c.Script, c.Args = appendPlainScript, slices.Grow(c.Args, 4+(1+len(entries))*len(entries[0])/2)
		c.Args.add(m.MaxLen)
	}
	for len(entries) > 0 {
		entries = c.addEntries(entries)
	}
	if m.Fence != (Fence{}) {
		c.Keys, c.Args = append(slices.Clip(c.Keys), m.Fence.progress), append(c.Args, m.Fence.receipt)
	}
	return c
}

// addEntries adds the first entries that have the same names, which so are sent once, and returns the others.
func (c *Call) addEntries(entries [][]string) [][]string {
	first := entries[0]
	everyOther := func(texts []string) {
		for i := 0; i < len(texts); i += 2 {
			c.Args, c.Size = append(c.Args, &texts[i]), c.Size+len(texts[i]) // a pointer needs no allocation
		}
	}
	c.Args.addList(func() { everyOther(first) })
	c.Args.addList(func() {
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

// Outcome is that of a call of Append.
func (g Target) Outcome(c *Call) error {
	if g.log == nil {
		return g.t.explainType(c.Outcome())
	}
	return c.Outcome()
}

// PausePublishers makes appends wait, but for the router's, or lets them go on again.
func (t *Topic) PausePublishers(ctx context.Context, paused bool) error {
	// A generation that is made later takes after the topic.
	if err := t.run(ctx, setScript.call(t.home.keys(partMeta), t.id, "paused", paused)); err != nil {
		return err
	}
	t, err := t.FinishReshard(ctx)
	if err != nil {
		return err
	}
	return t.run(ctx, t.eachShard(func(i int) *Call { return setScript.call(t.shard(i).keys(partHead), t.id, "paused", paused) })...)
}
