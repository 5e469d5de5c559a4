package demo

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/board"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/feed/pace"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/report"
	"github.com/ticklane/ticklane/shard/admin"
)

const (
	// flowTime is how long the ticks take to publish, so that a pod dies in their midst.
	flowTime    = 2 * time.Second
	quotesShown = 5
)

// failover runs three ordered pods, and kills one while ticks flow.
func (d *Demo) failover(ctx context.Context) error {
	defer d.killPods()
	g, err := d.newGroup(ctx, "evaluators")
	if err != nil {
		return err
	}
	d.say("\n1. An ordered fleet loses a member\n")
	fleet, err := d.startPods(g, 3)
	if err != nil {
		return err
	}
	before, err := g.await(ctx, "three pods share the shards", sharedBy(fleet...))
	if err != nil {
		return err
	}
	d.say("Three processes share %d shards:    %s", shards, ownership(before))

	work, working := errgroup.WithContext(ctx)
	work.Go(func() error {
		return publish(working, g.topic, slices.Values(d.Ticks), pace.New(pace.Rate(float64(len(d.Ticks))/flowTime.Seconds())))
	})
	work.Go(func() error { return d.killMidway(working, g, fleet) })
	if err := work.Wait(); err != nil {
		return err
	}

	_, quotes, err := g.settle(ctx)
	if err != nil {
		return err
	}
	d.say("")
	if err := board.Write(d.Out, board.Busiest(quotes, quotesShown), time.UTC); err != nil {
		return err
	}
	pass, err := passOver(d.Ticks)
	if err != nil {
		return err
	}
	wrong, err := pass.Verify(ctx, g.topic, g.name)
	if err != nil {
		return err
	}
	if len(wrong) > 0 {
		return fmt.Errorf("the fleet got %s wrong, such as %v", report.Of(len(wrong), "symbol"), wrong[0])
	}
	d.say("\nVerified: the quotes and candles of %s equal one sequential pass over %s.", report.Of(len(quotes), "symbol"), report.Of(len(d.Ticks), "tick"))
	return nil
}

func (d *Demo) killMidway(ctx context.Context, g group, fleet []*pod) error {
	status, err := g.await(ctx, "a third of the ticks are handled", func(s admin.Status) bool { return 3*s.Handled >= int64(len(d.Ticks)) })
	if err != nil {
		return err
	}
	fleet[1].kill()
	killed := time.Now()
	d.say("After %s, %s is killed with SIGKILL.", report.Of(status.Handled, "tick"), fleet[1].name)
	after, err := g.await(ctx, "the others have taken its shards", sharedBy(fleet[0], fleet[2]))
	if err != nil {
		return err
	}
	d.say("%.1f s later its shards have moved: %s", time.Since(killed).Seconds(), ownership(after))
	return nil
}

// sharedBy holds once these pods own every shard, as evenly as can be.
func sharedBy(pods ...*pod) func(admin.Status) bool {
	return func(s admin.Status) bool {
		owned := owners(s)
		counts := report.Rows(pods, func(p *pod) int { return len(owned[p.name]) })
		return len(owned) == len(pods) && slices.Min(counts) > 0 && slices.Max(counts)-slices.Min(counts) <= 1
	}
}

// owners returns the shards of each owner, and under "" those without one.
func owners(s admin.Status) map[string][]int {
	owned := map[string][]int{}
	for _, sh := range s.Shards {
		owned[sh.Owner] = append(owned[sh.Owner], sh.Shard)
	}
	return owned
}

func ownership(s admin.Status) string {
	owned := owners(s)
	return strings.Join(report.Rows(slices.Sorted(maps.Keys(owned)), func(name string) string {
		return name + " [" + strings.Join(report.Rows(owned[name], strconv.Itoa), " ") + "]"
	}), "  ")
}
