package rows

import (
	"context"
	"errors"
	"slices"
	"strconv"

	"go.uber.org/zap"

	"github.com/ticklane/ticklane/bench/internal/harness"
	"github.com/ticklane/ticklane/bench/internal/seam"
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/live"
)

// A fleet is a private topic, and a group on it.
type fleet struct {
	*harness.Run
	topic *shard.Topic
	admin seam.Admin
}

func openFleet(build func(fleet) harness.Pipe) opener {
	return func(ctx context.Context, r *harness.Run) (harness.Pipe, error) {
		options := []shard.TopicOption{shard.WithShards(r.Shards), shard.WithLinger(r.Linger), shard.WithLogger(zap.NewNop())}
		topic, err := shard.Open(ctx, r.Redis, r.Name, options...)
		if err != nil {
			return harness.Pipe{}, err
		}
		admin, err := seam.OpenAdmin(ctx, r.Redis, r.Name)
		if err != nil {
			return harness.Pipe{}, err
		}
		f := fleet{Run: r, topic: topic, admin: admin}
		if err := admin.KeepAll(ctx); err != nil {
			return harness.Pipe{}, errors.Join(err, admin.Delete(ctx))
		}
		p := build(f)
		p.Trim, p.Delete = admin.Trim, admin.Delete
		if p.Ready == nil {
			p.Ready = f.balanced
		}
		return p, nil
	}
}

var (
	openCompeting = openFleet(func(f fleet) harness.Pipe {
		return harness.Pipe{Publish: f.publishPlain, Consume: f.count(f.competing()...)}
	})
	openCompetingState = openFleet(func(f fleet) harness.Pipe {
		return harness.Pipe{Publish: f.publishPlain, Consume: f.evaluate(f.competing()...), Store: f}
	})
	openRouter         = openFleet(func(f fleet) harness.Pipe { return f.evaluators(f.publishPlain) })
	openRouterBulk     = openFleet(func(f fleet) harness.Pipe { return f.evaluators(f.publishCSV) })
	openUnframed       = openFleet(func(f fleet) harness.Pipe { return f.evaluators(f.publishEach) })
	openFrames         = openFleet(func(f fleet) harness.Pipe { return f.evaluators(f.publishFrames) })
	openFramesCounting = openFleet(func(f fleet) harness.Pipe {
		return harness.Pipe{Publish: f.publishFrames, Consume: f.countFrames(newLedger(f).option())}
	})
)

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
		tick, err := readText(f.Tape, make(harness.Raw, 0, harness.TickSize), field)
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
		f.Committed(c.Handled, func(yield func(harness.Place) bool) {
			for _, id := range c.Entries {
				if !yield(harness.Place(id)) {
					return
				}
			}
		})
	})}
}

// evaluators returns the pipe of an ordered group, which has its rules before the first tick.
func (f fleet) evaluators(publish func(context.Context) error) harness.Pipe {
	l := newLedger(f)
	return harness.Pipe{Publish: publish, Consume: f.evaluate(l.option()), Ready: l.ready, Store: l}
}

// countFrames has a handler that tells when it is called, which the evaluator cannot.
func (f fleet) countFrames(opts ...shard.Option) func(context.Context, int) error {
	handle := func(_ context.Context, r *shard.Record, count *int) error {
		t := ticker.Tick{Symbol: r.Key()}
		err := t.DecodeValue(r.Value())
		tick, strange := f.Tape.Encode(make(harness.Raw, 0, harness.TickSize), &t)
		if f.Paced() {
			f.Reached(tick.Places())
		}
		*count++
		return errors.Join(err, strange, f.Handle(tick))
	}
	return func(ctx context.Context, member int) error {
		return shard.Consume(ctx, f.topic, group, handle, named(member, opts)...)
	}
}

func (f fleet) balanced(ctx context.Context) (bool, error) {
	return f.admin.Balanced(ctx, group, f.Members)
}

func (f fleet) Quotes(ctx context.Context) ([]ticker.Quote, error) {
	return live.Quotes(ctx, f.topic, group)
}

func (f fleet) WrongCandles(ctx context.Context) ([]string, error) {
	return seam.WrongCandles(ctx, f.Pass(), f.topic, group)
}
