package store

import (
	"context"
	"time"

	"github.com/ticklane/ticklane/shard/internal/wire"
)

var routeScript = newScript("route")

// Read returns up to count entries after a cursor, or none after a while. It also
// reports whether any group has announced a decoder by then.
func (s Source) Read(ctx context.Context, after wire.ID, count int, block time.Duration) (entries []PlainEntry, decoder bool, err error) {
	read := commandAt(s.stream(), "XREAD", "COUNT", count, "BLOCK", block.Milliseconds(), "STREAMS", s.stream(), after.String())
	read.Block = block
	decoders := command("EXISTS", s.key(partDecoders))
	if err := s.Topic.runPlain(ctx, read, decoders); err != nil {
		return nil, false, err
	}
	entries, err = s.entries(read.Reply.field(s.stream()), true, 0)
	return entries, decoders.Reply.int() > 0, err
}

// A Mark is a producer's position in one target.
type Mark struct {
	Target   Target
	Producer string
	At       wire.ID
}

// Expect makes a commit fail with ErrRewound if a failover has taken back one of the
// marks. It does nothing on a Cluster, whose scripts cannot look so far.
func (k Task) Expect(commit *Call, marks []Mark) {
	for _, m := range marks {
		if k.Topic.client.Master(k.Key()) == "" {
			commit.write("expect", m.Target.keys[len(m.Target.keys)-1], m.Producer, m.At.String())
		}
	}
}

// Route returns the call that moves the router's cursor under its lease, lists the entries
// that are dead, and expects the marks.
func (s Source) Route(token string, from, to PlainPosition, dead []wire.Message, marks []Mark) *Call {
	field := "cursor"
	if s.Inbox {
		field = "inbox_cursor"
	}
	c := routeScript.call([]string{s.Topic.home.key(partMeta), s.key(partLease), s.key(partProgress), s.stream()}, s.Topic.id, token, field, from.At.String(), to.At.String())
	c.Args.addList(func() {
		if !s.Inbox {
			c.Args.add("settled", to.Settled, "handled", to.Handled, "lost", to.Lost, "offset", to.Offset)
		}
	})
	s.Expect(c, marks)
	c.bury(s.key(partDead), dead)
	if s.Inbox {
		c.write("XTRIM", s.stream(), "MINID", to.At.String())
		c.write("XDEL", s.stream(), to.At.String())
	}
	return c
}

// RouterKeys returns the keys of the routers' roster and of their one lease.
func (t *Topic) RouterKeys() (roster, lease string) {
	return t.Router().key(partRoster), t.Router().key(partLease)
}

// AnnounceDecoder notes, until g is deleted, that its members bring a decoder.
func (g *Group) AnnounceDecoder(ctx context.Context) error {
	return g.Topic.note(ctx, g.Topic.Router().key(partDecoders), "HSET", g.Name, "")
}

// HasDecoder reports whether any group has announced a decoder.
func (t *Topic) HasDecoder(ctx context.Context) (bool, error) {
	n, err := t.do(ctx, "EXISTS", t.Router().key(partDecoders))
	return n.int() > 0, err
}
