package member

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/ticklane/ticklane/shard/internal/fault"
	"github.com/ticklane/ticklane/shard/internal/room"
	"github.com/ticklane/ticklane/shard/internal/sched"
	"github.com/ticklane/ticklane/shard/internal/task"
)

// houseEvery is how often the retention is applied, and the group checked for a stall.
// A server that is nearly full is relieved more often, but at least reliefEvery apart.
const houseEvery, reliefEvery = 5 * time.Second, 100 * time.Millisecond

// keepHouse does what a group needs of one member, until ctx ends. All of a competing
// group's do, since it has no leader, and a trim with nothing to remove is cheap.
func (m *member) keepHouse(ctx context.Context) {
	s := m.cfg.Scheduler
	if m.cfg.Policy.StateTTL > 0 {
		m.inBackground(func(context.Context) { m.findUntimed(ctx) })
	}
	for due, pause := s.Now().Add(houseEvery), reliefEvery; sched.Sleep(ctx, s, pause); {
		if !s.Now().Before(due) {
			m.tellOfStall(ctx)
			m.tellOfOldConsumers(ctx)
			m.warnOf(ctx, "cannot trim the topic", room.Retain(ctx, m.topic))
			m.warnOf(ctx, "cannot remove old idempotency keys", task.ExpireSeen(ctx, m.group, m.cfg.Policy.Window))
			due = s.Now().Add(houseEvery)
		}
		soon, err := room.Relieve(ctx, m.topic)
		m.warnOf(ctx, "cannot make room on the server", err)
		pause = max(reliefEvery, min(cmp.Or(soon, houseEvery), due.Sub(s.Now())))
	}
}

// untimedEvery is how often all states are looked through.
const untimedEvery = time.Hour

// findUntimed lets those states expire too that were stored without a time to live, until ctx ends.
func (m *member) findUntimed(ctx context.Context) {
	for more := true; more; more = sched.Sleep(ctx, m.cfg.Scheduler, untimedEvery) {
		for _, k := range task.All(m.group) {
			m.warnOf(ctx, "cannot look for states that are to expire", m.retrier.Do(ctx, func() error { return k.IndexUntimed(ctx) }))
		}
	}
}

func (m *member) warnOf(ctx context.Context, what string, err error) {
	if err != nil && ctx.Err() == nil && m.group.Check() == nil && !errors.Is(err, fault.ErrStale) {
		m.retrier.Warn(what, zap.Error(err))
	}
}

// tellOfStall leaves it to the group's work to report a failure to ask.
func (m *member) tellOfStall(ctx context.Context) {
	if m.group.Paused() {
		return
	}
	var all []task.Progress
	if reader, ok := task.PlainReader(m.group); ok {
		p, _ := reader.SurveyPlain(ctx, false)
		all = append(all, p)
	}
	if !m.group.Competing() {
		s, _ := task.SurveyShards(ctx, m.group, false)
		if slices.ContainsFunc(s.Shards, func(p task.Progress) bool { return p.Unread > 0 && p.Quiet >= task.StallAfter }) {
			s, _ = task.SurveyShards(ctx, m.group, true)
		}
		all = append(all, s.Shards...)
	}
	for _, p := range all {
		if reason := p.Stall(); reason != "" {
			m.retrier.Warn("the group is stalled", zap.Int("shard", p.Shard), zap.String("reason", reason))
			return
		}
	}
}
