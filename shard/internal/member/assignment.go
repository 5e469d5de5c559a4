package member

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/ticklane/ticklane/shard/internal/sched"
	"github.com/ticklane/ticklane/shard/internal/store"
)

// A member looks at its group every watchEvery, and every hurryEvery while it waits for a reshard.
const watchEvery, hurryEvery = 500 * time.Millisecond, 5 * time.Millisecond

// copiedFor is how long an owner keeps a shard that it has copied, while others are not.
const copiedFor = 10 * time.Second

// An assignment is a member's time in a group that stays in one generation,
// and stays running or paused.
type assignment struct {
	member *member
	group  *store.Group

	mu sync.Mutex
	// copied counts the shards that wait for the others, and nudge tells of a new one.
	copied int
	nudge  sched.Cond
}

// serveAssignments works on one assignment after another, until ctx ends.
func (m *member) serveAssignments(ctx context.Context) error {
	for g := m.group; ; {
		m.latest = g
		a := &assignment{member: m, group: g}
		if g.Paused {
			m.cfg.Log.Info("the group is paused")
		}
		during, end := context.WithCancel(ctx)
		m.inBackground(func(context.Context) {
			defer end()
			a.watch(during)
		})
		failure := a.work(during)
		end()
		if ctx.Err() != nil {
			return failure
		}

		var err error
		if g, err = a.look(ctx); err != nil {
			return cmp.Or(failure, err)
		}
		// What the group has left behind is deleted under whoever is still there.
		if g.Topic.Generation() > a.group.Topic.Generation() {
			m.cfg.Log.Info("the group has crossed to the new shards", zap.Int("shards", g.Topic.Shards()))
			m.inBackground(func(context.Context) { a.tidy(ctx) })
		} else if failure != nil {
			return failure
		}
	}
}

func (a *assignment) work(ctx context.Context) error {
	m, g := a.member, a.group
	if m.cfg.Competing {
		return m.compete(ctx, g)
	}
	return m.conn.Hold(ctx, g.Roster(), g.Leases(), m.cfg.Log, a.own)
}

// watch returns when the assignment is over.
func (a *assignment) watch(ctx context.Context) {
	_, nudge := a.copiedShards(0)
	for pause := watchEvery; sched.Sleep(ctx, a.member.cfg.Scheduler, pause, nudge); {
		if sched.Closed(nudge) {
			pause = hurryEvery
		}
		var copied int
		copied, nudge = a.copiedShards(0)
		// What has become of a group that cannot be read is for its work to find out.
		g, err := a.look(ctx)
		if err == nil && (g.Paused != a.group.Paused || g.Topic.Generation() != a.group.Topic.Generation()) ||
			a.group.Paused && store.Classify(err) == store.Fatal {
			return
		}
		pause += pause / 8
		if pause > watchEvery || copied == 0 {
			pause = watchEvery
		}
	}
}

// copiedShards adds to their count. It returns that, and a channel that is closed when it next rises.
func (a *assignment) copiedShards(more int) (int, <-chan struct{}) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.copied += more
	if more > 0 {
		a.nudge.Broadcast()
	}
	return a.copied, a.nudge.Next()
}

// look returns the group as it is now.
func (a *assignment) look(ctx context.Context) (g *store.Group, err error) {
	err = a.member.retrier.Do(ctx, func() (err error) {
		if g, err = a.group.Topic.Group(ctx, a.group.Name); !errors.Is(err, store.ErrNotFound) {
			return err
		}
		if _, err = a.member.topic.Reload(ctx); err == nil {
			err = store.ErrDeleted
		}
		return err
	})
	return g, err
}

// tidy deletes the assignment's generation, as far as no group needs it. If it
// fails, a later trim does that.
func (a *assignment) tidy(ctx context.Context) {
	if a.group.Leave(ctx) == nil {
		_ = a.member.topic.Trim(ctx, false)
	}
}
