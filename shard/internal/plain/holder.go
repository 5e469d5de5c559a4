package plain

import (
	"cmp"
	"context"
	"time"

	"github.com/ticklane/ticklane/coordinator/resp"
	"github.com/ticklane/ticklane/shard/internal/topology"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

// Bytes returns about how much memory the plain stream takes, or 0 if the server does not tell.
func Bytes(ctx context.Context, t *topology.Topic) int64 {
	usage, _ := t.Do(ctx, resp.CommandAt(t.Name, "MEMORY", "USAGE", t.Name))
	return usage.Int()
}

// A Holder is another program's Redis group that has yet to finish entries of the plain stream.
type Holder struct {
	Group string
	// First is the first of those, and Idle the time since any of its consumers was active, or Never.
	First wire.ID
	Idle  time.Duration
}

// Never is the Idle of a group without consumers.
const Never time.Duration = 1<<63 - 1

// Holders returns them all.
func Holders(ctx context.Context, t *topology.Topic) (holders []Holder, err error) {
	groups, err := RedisGroups(ctx, t)
	if err != nil {
		return nil, err
	}
	for _, g := range groups {
		name := g.Field("name").Text()
		if own := t.KnownGroup(name); own != nil && own.Competing() {
			continue
		}
		pending, consumers := resp.Command("XPENDING", t.Name, name), resp.CommandAt(t.Name, "XINFO", "CONSUMERS", t.Name, name)
		delivered, _ := wire.ParseID(g.Field("last-delivered-id").Text()) // it is Redis's own
		unread := resp.Command("XRANGE", t.Name, "("+delivered.String(), "+", "COUNT", 1)
		if err := t.Run(ctx, pending, consumers, unread); resp.Says(err, "NOGROUP") {
			continue
		} else if err != nil {
			return nil, err
		}
		h := Holder{Group: name, Idle: Never}
		for c := range consumers.Reply.Items() {
			h.Idle = min(h.Idle, time.Duration(c.Field("idle").Int())*time.Millisecond)
		}
		if h.First, err = wire.ParseID(cmp.Or(pending.Reply.At(1).Text(), unread.Reply.At(0).At(0).Text())); err == nil {
			holders = append(holders, h)
		}
	}
	return holders, nil
}
