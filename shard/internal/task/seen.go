package task

import (
	"context"
	"slices"
	"time"

	"github.com/ticklane/ticklane/coordinator/resp"
	"github.com/ticklane/ticklane/shard/internal/script"
	"github.com/ticklane/ticklane/shard/internal/topology"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

var expireScript = script.New(scripts, "expire")

// expirePage is how many idempotency keys one script removes.
const expirePage = 5000

// ExpireSeen removes the idempotency keys that no record to come can repeat. A slot's shards share those, so it goes
// by the reader that is furthest behind. A producer may choose its entries' times, so it also keeps the window before the latest key.
func ExpireSeen(ctx context.Context, g *topology.Group, window time.Duration) error {
	tasks := All(g)
	latest := make([]*resp.Call, len(tasks))
	for i, k := range tasks {
		latest[i] = resp.Command("ZRANGE", k.Key(topology.Seen), -1, -1, "WITHSCORES")
	}
	if err := g.Topic.Run(ctx, latest...); err != nil || !slices.ContainsFunc(latest, func(c *resp.Call) bool { return c.Reply.Len() > 0 }) {
		return err
	}
	unread, err := unreadSince(ctx, g)
	if err != nil {
		return err
	}
	for i, k := range tasks {
		for _, score := range latest[i].Reply.Pairs() {
			if err := k.expireSeen(ctx, min(score.Int(), unread.Time().UnixMilli())-window.Milliseconds()); err != nil {
				return err
			}
		}
	}
	return nil
}

// unreadSince returns the time of the oldest record that a group has yet to read, or else the present.
func unreadSince(ctx context.Context, g *topology.Group) (wire.Micros, error) {
	var readers []Progress
	if reader, ok := PlainReader(g); ok { // it comes first, so that a record on its way is not missed
		p, err := reader.SurveyPlain(ctx, false)
		if err != nil {
			return 0, err
		}
		readers = append(readers, p)
	}
	if !g.Competing() {
		s, err := SurveyShards(ctx, g, true)
		if err != nil {
			return 0, err
		}
		readers = slices.Concat(readers, s.Shards, s.Later)
	}
	since := wire.Never
	for _, p := range readers {
		since = min(since, p.Now-wire.Micros(p.Age.Microseconds()))
	}
	return since, nil
}

func (k Task) expireSeen(ctx context.Context, beforeMilli int64) error {
	for {
		reply, err := k.Topic.Do(ctx, expireScript.Call(k.Keys(topology.Seen), beforeMilli, expirePage))
		if err != nil || reply.At(1).Int() == 0 {
			return err
		}
	}
}
