package notify

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/records"
)

// consumeAlerts delivers those with an owner from the output that has them in order for each owner, and the rest from their own.
func (d delivery) consumeAlerts(ctx context.Context, alerts *shard.Topic, opts []shard.Option) error {
	owners, err := d.topic.Output(ctx, d.group, records.Owners)
	if err != nil {
		return err
	}
	byOwner, err := d.byOwner(ctx, alerts, owners)
	if err != nil {
		return err
	}
	both, ctx := errgroup.WithContext(ctx)
	d.running = ctx
	both.Go(func() error { return d.consume(ctx, alerts, func(a ticker.Alert) bool { return !byOwner(a) }, opts) })
	both.Go(func() error { return d.consume(ctx, owners, byOwner, opts) })
	return both.Wait()
}

// ownersSetting has, for a notifier that read the alerts before it read the owners, when it began to.
const ownersSetting = "ticker.owners_since"

// byOwner returns the test of which alerts are delivered from the owners' output. That has kept nothing for a notifier before it came.
func (d delivery) byOwner(ctx context.Context, alerts, owners *shard.Topic) (func(ticker.Alert) bool, error) {
	var since time.Time
	known := func(output *shard.Topic) bool {
		_, _, err := shard.State[tally](ctx, output, d.Name, "")
		return !errors.Is(err, shard.ErrNotFound)
	}
	if known(alerts) && !known(owners) {
		since = time.Now()
	}
	text, err := alerts.Settings(d.Name).Init(ctx, ownersSetting, since.UTC().Format(time.RFC3339Nano))
	if err == nil {
		since, err = time.Parse(time.RFC3339Nano, text)
	}
	return func(a ticker.Alert) bool { return a.Owner != "" && !a.FiredAt.Before(since) }, err
}
