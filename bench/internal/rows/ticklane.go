package rows

import (
	"context"
	"errors"
	"iter"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
	"go.uber.org/zap"

	"github.com/ticklane/ticklane/bench/internal/harness"
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/admin"
	"github.com/ticklane/ticklane/shard/control"
	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/live"
)

// keepAll lets a whole run wait in a topic, as it can in the other rows' streams.
var keepAll = control.Retention{Age: time.Hour, Bytes: 1 << 50}

// A fleet is a private topic, and a group on it.
type fleet struct {
	*harness.Run
	topic *shard.Topic
	admin *control.Admin
}

func openFleet(build func(fleet) harness.Pipe) opener {
	return func(ctx context.Context, r *harness.Run) (_ harness.Pipe, err error) {
		f := fleet{Run: r}
		if f.topic, err = shard.Open(ctx, r.Redis, r.Name, append(linger(r.Linger), shard.WithShards(r.Shards), shard.WithLogger(zap.NewNop()))...); err != nil {
			return harness.Pipe{}, err
		}
		if f.admin, err = control.Open(ctx, r.Redis, r.Name); err != nil {
			return harness.Pipe{}, err
		}
		if err := f.admin.Retain(ctx, keepAll); err != nil {
			return harness.Pipe{}, errors.Join(err, f.delete(ctx))
		}
		p := build(f)
		p.Ready, p.Trim, p.Delete = f.ready, f.trim, f.delete
		return p, nil
	}
}

var (
	openCompeting = openFleet(func(f fleet) harness.Pipe {
		return harness.Pipe{Publish: f.enqueue(live.Plain()), Consume: f.count(f.competing()...)}
	})
	openCompetingState = openFleet(func(f fleet) harness.Pipe {
		return harness.Pipe{Publish: f.enqueue(live.Plain()), Consume: f.evaluate(f.competing()...), Market: f}
	})
	openRouter = openFleet(func(f fleet) harness.Pipe {
		return harness.Pipe{Publish: f.enqueue(live.Plain()), Consume: f.evaluate(f.ordered()), Market: f}
	})
	openRouterBulk = openFleet(func(f fleet) harness.Pipe {
		return harness.Pipe{Publish: f.addCSV, Consume: f.evaluate(f.ordered()), Market: f}
	})
	openUnframed = openFleet(func(f fleet) harness.Pipe {
		return harness.Pipe{Publish: f.publishEach, Consume: f.evaluate(f.ordered()), Market: f}
	})
	openFrames = openFleet(func(f fleet) harness.Pipe {
		return harness.Pipe{Publish: f.enqueue(), Consume: f.evaluate(f.ordered()), Market: f}
	})
)

func (f fleet) enqueue(opts ...shard.PublisherOption) func(context.Context) error {
	return func(ctx context.Context) error {
		pub := live.NewPublisher(f.topic, opts...)
		var t ticker.Tick
		err := f.Send(ctx, ticksAnEntry, func(ticks harness.Packed) error {
			for tick := range ticks.Each() {
				f.Tape.Unpack(&t, tick)
				if err := pub.EnqueueTick(ctx, &t); err != nil {
					return err
				}
			}
			return nil
		})
		return errors.Join(err, pub.Close(ctx))
	}
}

// An entry of addCSV has at most ticksInCSV, and a pipeline has a few entries.
const ticksInCSV, entriesInPipeline = 500, 8

// addCSV is a client that knows nothing of ticklane.
func (f fleet) addCSV(ctx context.Context) error {
	var t ticker.Tick
	return f.Send(ctx, entriesInPipeline*ticksInCSV, func(ticks harness.Packed) error {
		var text []byte
		pipe, n := f.Redis.Pipeline(), 0
		for tick := range ticks.Each() {
			if text == nil {
				text = append(make([]byte, 0, 32*min(ticksInCSV, ticks.Len())), "symbol,time,price,size"...)
			}
			f.Tape.Unpack(&t, tick)
			text = strconv.AppendInt(append(append(append(text, '\n'), t.Symbol...), ','), t.Time/1e6, 10)
			text, _ = t.Price.AppendText(append(text, ','))
			text, _ = t.Size.AppendText(append(text, ','))
			if n++; n%ticksInCSV == 0 || n == ticks.Len() {
				pipe.XAdd(ctx, &redis.XAddArgs{Stream: f.Name, Values: []any{"ticks", text}})
				text = nil
			}
		}
		_, err := pipe.Exec(ctx)
		return err
	})
}

// publishEach never has two ticks of one shard waiting, so each is a frame of its own.
func (f fleet) publishEach(ctx context.Context) error {
	pub := f.topic.NewPublisher()
	err := f.SendEach(ctx, f.Shards, f.topic.ShardOf, func(ctx context.Context, tick harness.Packed) error {
		var t ticker.Tick
		f.Tape.Unpack(&t, tick)
		return pub.Publish(ctx, t.Symbol, t.AppendValue(make([]byte, 0, harness.TickSize)))
	})
	return errors.Join(err, pub.Close(ctx))
}

func (f fleet) evaluate(opts ...shard.Option) func(context.Context, int) error {
	return func(ctx context.Context, member int) error {
		return live.Evaluate(ctx, f.topic, group, live.Config{Delay: f.Delay}, named(member, opts)...)
	}
}

// count has the parser and the handler of the bare loops.
func (f fleet) count(opts ...shard.Option) func(context.Context, int) error {
	opts = append(opts, shard.WithDecoder(func(e shard.Entry) (string, []byte, error) {
		field := func(name string) string {
			text, _ := e.Lookup(name)
			return text
		}
		tick, err := readText(f.Tape, make(harness.Packed, 0, harness.TickSize), field)
		return field("symbol"), tick, err
	}))
	handle := func(_ context.Context, r *shard.Record, _ *struct{}) error { return f.Handle(r.Value()) }
	return func(ctx context.Context, member int) error {
		return shard.Consume(ctx, f.topic, group, handle, named(member, opts)...)
	}
}

func named(member int, opts []shard.Option) []shard.Option {
	return append(slices.Clone(opts), shard.WithName("member-"+strconv.Itoa(member)))
}

// competing places a tick by the ID of its entry.
func (f fleet) competing() []shard.Option {
	return []shard.Option{shard.Competing(), shard.WithCount(f.Batch()), shard.OnCommit(func(c shard.Commit) {
		f.Committed(c.Handled, func(yield func(ticker.Seq) bool) {
			for _, id := range c.Entries {
				if !yield(ticker.Seq(id)) {
					return
				}
			}
		})
	})}
}

// ordered knows a tick by its number within its shard.
func (f fleet) ordered() shard.Option {
	places := make([][]ticker.Seq, f.Shards)
	if f.Paced() {
		for tick := range f.Tape.First(f.Ticks()) {
			i := f.topic.ShardOf(f.Tape.Symbol(tick))
			places[i] = slices.AppendSeq(places[i], tick.Places())
		}
	}
	done := make([]atomic.Uint64, f.Shards)
	return shard.OnCommit(func(c shard.Commit) {
		var newly iter.Seq[ticker.Seq]
		if f.Paced() {
			from, to := done[c.Shard].Swap(c.Last.Minor), min(c.Last.Minor, uint64(len(places[c.Shard])))
			newly = slices.Values(places[c.Shard][min(from, to):to])
		}
		f.Committed(c.Handled, newly)
	})
}

// ready holds once all members have joined, and no shard is left to move.
func (f fleet) ready(ctx context.Context) (bool, error) {
	s, err := f.admin.Status(ctx, group)
	if errors.Is(err, shard.ErrNotFound) {
		return false, nil
	} else if err != nil || len(s.Members) < f.Members {
		return false, err
	}
	owned := map[string]int{}
	for _, one := range s.Shards {
		owned[one.Owner]++
	}
	fair := len(s.Shards) / f.Members
	uneven := func(m admin.Member) bool { return owned[m.Name] < fair || owned[m.Name] > fair+1 }
	return owned[""] == 0 && !slices.ContainsFunc(s.Members, uneven), nil
}

func (f fleet) Verify(ctx context.Context, pass *live.Pass) ([]live.Mismatch, error) {
	return pass.Verify(ctx, f.topic, group)
}

func (f fleet) Quotes(ctx context.Context) ([]ticker.Quote, error) {
	return live.Quotes(ctx, f.topic, group)
}

// trim sets a retention of no age, which applies it at once, to the outputs too.
func (f fleet) trim(ctx context.Context) error {
	_, err := f.admin.TrimPlain(ctx)
	return errors.Join(err, f.admin.Retain(ctx, control.Retention{Bytes: keepAll.Bytes}))
}

func (f fleet) delete(ctx context.Context) error { return f.admin.DeleteTopic(ctx, true) }
