package member

import (
	"cmp"
	"context"
	"time"

	"go.uber.org/zap"

	"github.com/ticklane/ticklane/shard/internal/sched"
	"github.com/ticklane/ticklane/shard/internal/store"
)

// houseEvery is how often the retention's age is applied, and the group checked for a stall.
const houseEvery = 5 * time.Second

// keepHouse does what a group needs of one member, until ctx ends: it trims,
// finishes a reshard that was left half done, and tells of a stall.
func (m *member) keepHouse(ctx context.Context) error {
	for sched.Sleep(ctx, m.cfg.Scheduler, houseEvery) {
		err := m.retrier.Do(ctx, func() error {
			m.tellOfStall(ctx)
			_, err := m.topic.FinishReshard(ctx)
			return cmp.Or(m.topic.Trim(ctx, false), err)
		})
		if store.Classify(err) == store.Fatal {
			return err
		}
	}
	return nil
}

// trimPlain keeps the plain stream short, if the topic asks for that. All members
// do, since a competing group has no leader, and a trim with nothing to remove is cheap.
func (m *member) trimPlain(ctx context.Context) {
	for sched.Sleep(ctx, m.cfg.Scheduler, houseEvery) {
		if on, _ := m.topic.TrimsPlain(ctx); !on { // a failure to ask is for the group's work to report
			continue
		}
		if _, err := m.topic.TrimPlain(ctx); err != nil && ctx.Err() == nil {
			m.retrier.Warn("cannot trim the plain stream", zap.Error(err))
		}
	}
}

// tellOfStall leaves it to the group's work to report a failure to ask.
func (m *member) tellOfStall(ctx context.Context) {
	g, err := m.topic.Group(ctx, m.group.Name)
	if err != nil || g.Paused {
		return
	}
	tasks := g.TasksAndRouter()
	progress, _ := g.Topic.Progress(ctx, true, tasks...)
	for i, p := range progress {
		if reason := p.Stall(); reason != "" {
			m.retrier.Warn("the group is stalled", zap.Int("shard", tasks[i].Shard), zap.String("reason", reason))
			return
		}
	}
}
