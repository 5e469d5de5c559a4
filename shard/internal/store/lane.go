package store

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/ticklane/ticklane/shard/internal/wire"
)

// page is how many items one command reads, so that none holds Redis up.
const page = 1000

// A Lane is what one commit writes to: an ordered group's keys in one shard, a
// competing group's, or the router's.
type Lane struct {
	Topic *Topic
	Shard int // or Plain
	group *Group
	space
}

// Router returns the router's lane.
func (t *Topic) Router() Lane { return Lane{Topic: t, Shard: Plain, space: t.home.sub(partRouter)} }

// groupName is "" for a lane that is no group's.
func (l Lane) groupName() string {
	if l.group == nil {
		return ""
	}
	return l.group.Name
}

// States returns each key's stored state, or "".
func (l Lane) States(ctx context.Context, keys []string) ([]string, error) {
	pipe := l.Topic.rdb.Pipeline()
	var cmds []*redis.SliceCmd
	for some := range slices.Chunk(keys, page) {
		cmds = append(cmds, pipe.HMGet(ctx, l.key(partState), some...))
	}
	if _, err := pipe.Exec(ctx); err != nil {
		return nil, fmt.Errorf("load states: %w", err)
	}
	states := make([]string, 0, len(keys))
	for _, cmd := range cmds {
		for _, value := range cmd.Val() {
			state, _ := value.(string)
			states = append(states, state)
		}
	}
	return states, nil
}

// Seen returns when each idempotency key was first seen, or the zero time.
func (l Lane) Seen(ctx context.Context, members []string) ([]time.Time, error) {
	scores, err := l.Topic.rdb.ZMScore(ctx, l.key(partSeen), members...).Result()
	if err != nil {
		return nil, fmt.Errorf("load idempotency keys: %w", err)
	}
	times := make([]time.Time, len(members))
	for i, ms := range scores {
		if ms > 0 {
			times[i] = time.UnixMilli(int64(ms))
		}
	}
	return times, nil
}

// A Field is one of a hash.
type Field struct{ Name, Value string }

// AllStates yields each key with its stored state, once.
func (l Lane) AllStates(ctx context.Context) iter.Seq2[Field, error] { return l.scan(ctx, partState) }

func (l Lane) scan(ctx context.Context, part string) iter.Seq2[Field, error] {
	return func(yield func(Field, error) bool) {
		seen := map[string]bool{} // HSCAN may repeat itself
		for cursor, more := uint64(0), true; more; more = cursor != 0 {
			flat, next, err := l.Topic.rdb.HScan(ctx, l.key(part), cursor, "", page).Result()
			if cursor = next; err != nil {
				yield(Field{}, err)
				return
			}
			for pair := range slices.Chunk(flat, 2) {
				if !seen[pair[0]] && !yield(Field{pair[0], pair[1]}, nil) {
					return
				}
				seen[pair[0]] = true
			}
		}
	}
}

// Rows yields a span's rows in the order of their names. Its pages start small,
// since a handler mostly wants the first few.
func (l Lane) Rows(ctx context.Context, span wire.Span) iter.Seq2[wire.Row, error] {
	return func(yield func(wire.Row, error) bool) {
		for count, rest := 16, span; ; count = min(4*count, page) {
			from, to := rest.Bounds()
			members, err := l.Topic.rdb.ZRangeArgs(ctx, redis.ZRangeArgs{
				Key: l.key(partRows), ByLex: true, Start: from, Stop: to, Count: int64(count),
			}).Result()
			if err != nil {
				yield(wire.Row{}, err)
			}
			for _, member := range members {
				row := wire.DecodeRow(member)
				if rest = span.After(row.Name); !yield(row, nil) {
					return
				}
			}
			if len(members) < count {
				return
			}
		}
	}
}

// addEffects adds the keys and arguments of lib/effects.lua to a call.
func (l Lane) addEffects(ctx context.Context, c *call, e *wire.Effects, window time.Duration) error {
	c.keys = append(c.keys, l.keys(partProgress, partState, partRows, partSeen, partDead)...)
	a := &c.args
	*a = slices.Grow(*a, 2*len(e.States)+16)
	a.addList(func() {
		for i := range e.States {
			if s := &e.States[i]; s.Value != nil {
				a.add(&s.Key, s.Value)
			}
		}
	})
	a.addList(func() {
		for _, s := range e.States {
			if s.Value == nil {
				a.add(s.Key)
			}
		}
	})
	a.addList(func() {
		for _, row := range e.Rows {
			member := ""
			if row.Value != nil {
				member = row.Row().Member()
			}
			from, to := row.Bounds()
			a.add(from, to, member)
		}
	})
	// An entry's time is up to its producer, so one far ahead must not expire the rest.
	oldest := time.Now()
	a.addList(func() {
		for _, s := range e.Seen {
			a.add(max(1, s.At.UnixMilli()), s.Member)
			if s.At.Before(oldest) {
				oldest = s.At
			}
		}
	})
	a.add(oldest.Add(-window).UnixMilli())
	addLetters(a, e.Dead)

	a.add(len(e.Outputs))
	for name, records := range e.Outputs {
		o, err := l.group.output(ctx, name)
		if err != nil {
			return err
		}
		c.keys = append(c.keys, o.logKeys(max(l.Shard, 0))...)
		a.add(o.id)
		a.addList(func() {
			for _, f := range wire.Pack(records) {
				a.add(f.Count(), f.Checksum(), []byte(f))
			}
		})
	}
	return nil
}

func addLetters(a *args, letters []wire.Letter) {
	a.addList(func() {
		for _, l := range letters {
			a.add(l.Encode())
		}
	})
}
