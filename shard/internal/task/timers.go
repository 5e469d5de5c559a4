package task

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/ticklane/ticklane/coordinator/resp"
	"github.com/ticklane/ticklane/shard/internal/log"
	"github.com/ticklane/ticklane/shard/internal/plain"
	"github.com/ticklane/ticklane/shard/internal/script"
	"github.com/ticklane/ticklane/shard/internal/topology"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

// A task's timers are a hash by key, beside the states. A shard's index only says when to look at a key.

// Due returns up to so many of the first keys that are to be woken by a time, and when the next one is.
func (s Shard) Due(ctx context.Context, by wire.Micros, most int) (keys []string, next wire.Micros, err error) {
	most = min(most, script.Page)
	index, bound := s.own().Due(s.Number), strconv.FormatInt(int64(by), 10)
	due := resp.Command("ZRANGE", index, "-inf", bound, "BYSCORE", "LIMIT", 0, most)
	later := resp.Command("ZRANGE", index, "("+bound, "+inf", "BYSCORE", "LIMIT", 0, 1, "WITHSCORES")
	err, next = s.Topic.Run(ctx, due, later), wire.Never
	for _, score := range later.Reply.Pairs() {
		next = wire.Micros(score.Int())
	}
	if due.Reply.Len() == most {
		next = by
	}
	return due.Reply.Texts(), next, err
}

// statePage is how many states IndexUntimed asks for at once.
const statePage = 100

// IndexUntimed has the owners look at each key that has a state and no timer.
func (k Task) IndexUntimed(ctx context.Context) error {
	clock, err := k.Topic.Do(ctx, k.Clock())
	if err != nil {
		return err
	}
	return k.scanStates(ctx, statePage, func(page resp.Reply) error {
		var keys []string
		for key := range page.Pairs() {
			keys = append(keys, key)
		}
		return k.indexUntimed(ctx, keys, wire.MicrosOf(clock.Time()))
	})
}

func (k Task) indexUntimed(ctx context.Context, keys []string, now wire.Micros) error {
	_, timers, err := k.Load(ctx, keys, false, true, 0)
	if err != nil || !slices.Contains(timers, "") {
		return err
	}
	return k.repair(ctx, nil, func(c *resp.Call) {
		run := k.Current()
		for i, key := range keys {
			if timers[i] == "" {
				script.Write(c, "ZADD", run.own().Due(wire.HashOf(key).Among(run.In.Shards)), int64(now), key)
			}
		}
	})
}

// A Routing is how far the router had come at some time, and the length of a shard's stream after that.
type Routing struct {
	plain.Measure
	Count  uint64
	Sealed bool
	// Undone is set if the slot has gone back to before what the router had moved.
	Undone bool
	// Now is on the shard's server, and so is RoutedAt, by when all that was routed there was.
	Now      time.Time
	RoutedAt wire.Micros
}

// Routing reads the stream's length, after a measure. An output has no plain stream, and its measure is zero.
func (s Shard) Routing(ctx context.Context, m plain.Measure) (r Routing, err error) {
	clock, mark := s.Clock(), log.MarkOf(s.Slot, plain.Router)
	head := resp.Command("HMGET", log.HeadKey(s.Slot), s.Stream().Name(), "layout", "routed")
	calls := []*resp.Call{clock, head}
	routed := s.Index < len(m.Marks)
	if routed {
		calls = []*resp.Call{clock, mark, head}
	}
	err = s.Topic.Run(ctx, calls...)
	end, _ := wire.CutPosition(head.Reply.At(0).Text())
	r = Routing{
		Measure: m, Count: end.Count, Sealed: topology.Stamp(head.Reply.At(1).Text()) != s.In.Stamp,
		Undone: routed && log.Mark(mark.Reply).Compare(m.Marks[s.Index]) < 0, Now: clock.Reply.Time(), RoutedAt: wire.Micros(head.Reply.At(2).Int()),
	}
	if s.Topic.IsOutput() {
		r.At = r.Now
	}
	return r, err
}
