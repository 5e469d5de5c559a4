package api

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/live"
)

const (
	// Of the alerts since firedSince before the start, the latest firedKept are kept.
	firedSince = time.Hour
	firedKept  = 100
	retryAfter = time.Second
)

// Run follows the group's alerts until ctx ends. It rides out an outage of
// Redis, and fails once the topic is gone.
func (s *Service) Run(ctx context.Context) error {
	for {
		err := live.Fired(ctx, s.Topic, s.Group, time.Now().Add(-firedSince), true, s.fired.add)
		if ctx.Err() != nil {
			return nil
		}
		// That may be the loss of the group alone, which can come back.
		if _, err := s.Admin.Traffic(ctx); errors.Is(err, shard.ErrLost) {
			return err
		}
		s.Logger.Warn("cannot follow the alerts; trying again", zap.Error(err))
		select {
		case <-time.After(retryAfter):
		case <-ctx.Done():
		}
	}
}

// recentAlerts keeps the alerts with the latest ticks, newest first.
type recentAlerts struct {
	mu     sync.Mutex
	alerts []ticker.Alert
}

func (r *recentAlerts) add(a ticker.Alert) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !slices.ContainsFunc(r.alerts, func(b ticker.Alert) bool { return b.EventID == a.EventID }) {
		at, _ := slices.BinarySearchFunc(r.alerts, a, func(b, a ticker.Alert) int { return a.Time.Compare(b.Time) })
		r.alerts = slices.Insert(r.alerts, at, a)
		r.alerts = r.alerts[:min(firedKept, len(r.alerts))]
	}
	return nil
}

func (r *recentAlerts) list() []ticker.Alert {
	r.mu.Lock()
	defer r.mu.Unlock()
	return list(r.alerts)
}
