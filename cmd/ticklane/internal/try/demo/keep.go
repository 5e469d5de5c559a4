package demo

import (
	"context"
	"errors"
	"iter"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/cli"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/feed/pace"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/report"
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/control"
	"github.com/ticklane/ticklane/ticker"
)

const (
	keepRate = 5000
	// The fleet is whole for wholeTime, and then short of a pod for shortTime.
	wholeTime, shortTime = 14 * time.Second, 6 * time.Second
)

// keepRetention stops a demo that is left running from filling Redis.
var keepRetention = control.Retention{Age: 30 * time.Second, Bytes: 64 << 20}

// A Viewer shows a group until ctx ends.
type Viewer func(ctx context.Context, topic, group string) error

// Keep is in place of Run. It keeps three pods at work on ticks until ctx ends,
// and has one after another killed and replaced. The rules are made for d.Ticks.
func (d *Demo) Keep(ctx context.Context, ticks iter.Seq[ticker.Tick], view Viewer) error {
	ctx, d.fail = context.WithCancelCause(ctx)
	defer d.fail(nil)
	g, fleet, err := d.startKept(ctx)
	if err == nil {
		d.say("Three processes share %d shards and %s ticks a second. Two more ticks cannot be read, to show dead letters.", shards, report.Count(keepRate))
		work, working := errgroup.WithContext(ctx)
		work.Go(func() error { return view(working, g.topic.Name(), g.name) })
		work.Go(func() error { return publish(working, g.topic, ticks, pace.New(pace.Rate(keepRate))) })
		work.Go(func() error { return d.killInTurn(working, g, fleet) })
		err = work.Wait()
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

func (d *Demo) startKept(ctx context.Context) (g group, fleet []*pod, err error) {
	if g, err = d.newGroup(ctx, "evaluators"); err != nil {
		return g, nil, err
	}
	if err := g.admin.Retain(ctx, keepRetention); err != nil {
		return g, nil, err
	}
	if fleet, err = d.startPods(g, 3); err != nil {
		return g, nil, err
	}
	rules := rulesFor(d.Ticks)
	for _, crossing := range slices.Clone(rules) { // these fire anew each day, wherever the price has gone
		rules = append(rules, ticker.NewRule(crossing.Symbol, ticker.Moves, ticker.Int(2)))
	}
	if err := g.arm(ctx, rules); err != nil {
		return g, nil, err
	}
	return g, fleet, spoil(ctx, g.topic)
}

// spoil publishes a record and a plain entry that are no ticks.
func spoil(ctx context.Context, topic *shard.Topic) error {
	entry := func(fields []string, key string, value []byte) ([]string, error) {
		return append(fields, "symbol", key, "price", string(value)), nil
	}
	for _, pub := range []*shard.Publisher{topic.NewPublisher(), topic.NewPublisher(shard.AsEntries(entry))} {
		if err := errors.Join(pub.Enqueue(ctx, "DEMO", []byte("n/a")), pub.Close(ctx)); err != nil {
			return err
		}
	}
	return nil
}

func (d *Demo) killInTurn(ctx context.Context, g group, fleet []*pod) (err error) {
	for i := 0; err == nil && cli.Sleep(ctx, wholeTime); i = (i + 1) % len(fleet) {
		killed := fleet[i]
		killed.kill()
		d.pods = slices.DeleteFunc(d.pods, func(p *pod) bool { return p == killed })
		d.say("%s is killed with SIGKILL, and comes back in %v.", killed.name, shortTime)
		if cli.Sleep(ctx, shortTime) {
			fleet[i], err = d.startPod(g, killed.name)
		}
	}
	return err
}
