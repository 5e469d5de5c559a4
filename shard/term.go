package shard

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/ticklane/ticklane/shard/internal/store"
)

const (
	// A member looks at its group every watchEvery, and every hurryEvery while it waits to cross.
	watchEvery = 500 * time.Millisecond
	hurryEvery = 5 * time.Millisecond
)

// A term is a member's time in a group that stays in one generation, and stays
// running or paused.
type term struct {
	*member
	group *store.Group
	// waiting counts the shards that are ready to cross, and nudge tells of a new one.
	waiting atomic.Int64
	nudge   chan struct{}
}

// serveTerms runs work for one term after another, until ctx ends.
func (m *member) serveTerms(ctx context.Context, work func(context.Context, *term) error) error {
	for g := m.group; ; {
		m.latest = g
		t := &term{member: m, group: g, nudge: make(chan struct{}, 1)}
		if g.Paused {
			m.log.Info("the group is paused")
		}
		during, end := context.WithCancel(ctx)
		m.background.Go(func() {
			defer end()
			t.watch(during)
		})
		failure := work(during, t)
		if end(); ctx.Err() != nil {
			return failure
		}

		var err error
		if g, err = t.look(ctx); err != nil {
			return cmp.Or(failure, err)
		}
		// What the group has left behind is deleted under whoever is still there.
		if g.Topic.Generation() > t.group.Topic.Generation() {
			m.log.Info("the group has crossed to the new shards", zap.Int("shards", g.Topic.Shards()))
			m.background.Go(func() { t.tidy(ctx) })
		} else if failure != nil {
			return failure
		}
	}
}

// watch returns when the term is over.
func (t *term) watch(ctx context.Context) {
	for pause := watchEvery; ; {
		select {
		case <-ctx.Done():
			return
		case <-t.nudge:
			pause = hurryEvery
		case <-time.After(pause):
		}
		// What has become of a group that cannot be read is for its work to find out.
		g, err := t.look(ctx)
		if err == nil && (g.Paused != t.group.Paused || g.Topic.Generation() != t.group.Topic.Generation()) || t.group.Paused && store.Fatal(err) {
			return
		}
		if pause += pause / 8; pause > watchEvery || t.waiting.Load() == 0 {
			pause = watchEvery
		}
	}
}

// look returns the group as it is now.
func (t *term) look(ctx context.Context) (g *store.Group, err error) {
	err = t.persist(ctx, func() (err error) {
		if g, err = t.group.Topic.Group(ctx, t.group.Name); !errors.Is(err, ErrNotFound) {
			return err
		}
		if _, err = t.topic.Reload(ctx); err == nil {
			err = store.ErrDeleted
		}
		return err
	})
	return g, err
}

// awaitCrossing has the member look out for the next term, until ctx ends.
func (t *term) awaitCrossing(ctx context.Context) {
	t.waiting.Add(1)
	defer t.waiting.Add(-1)
	select {
	case t.nudge <- struct{}{}:
	default:
	}
	<-ctx.Done()
}

// tidy deletes the term's generation, as far as no group needs it. If it fails,
// a later trim does that.
func (t *term) tidy(ctx context.Context) {
	if t.group.Leave(ctx) == nil {
		_ = t.topic.Trim(ctx, false)
	}
}
