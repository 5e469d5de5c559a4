package api

import (
	"cmp"
	"context"
	"errors"
	"net/http"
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
	firedKept  = pageSize + 1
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

// recentAlerts keeps the latest to fire, the latest first.
type recentAlerts struct {
	mu     sync.Mutex
	alerts []ticker.Alert
}

func (r *recentAlerts) add(a ticker.Alert) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if at, found := slices.BinarySearchFunc(r.alerts, a, live.LatestFirst); !found {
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

func (s *Service) firedAlerts(r *http.Request) (any, error) {
	q := live.FiredQuery{Owner: r.URL.Query().Get("owner"), Limit: pageSize}
	if err := cmp.Or(
		checkOwner(r), param(r, "limit", &q.Limit, parseLimit), param(r, "since", &q.Since, parseTime), param(r, "cursor", &q.Before, live.ParseFiredCursor),
	); err != nil {
		return nil, err
	}
	if recent := s.fired.list(); q == (live.FiredQuery{Limit: q.Limit}) && len(recent) > q.Limit {
		return page[ticker.Alert]{recent[:q.Limit], live.FiredBefore(recent[q.Limit-1]).String()}, nil
	}
	alerts, next, err := live.FiredPage(r.Context(), s.Topic, s.Group, q)
	if next != (live.FiredCursor{}) {
		return page[ticker.Alert]{alerts, next.String()}, nil
	}
	if errors.Is(err, shard.ErrNotFound) {
		err = nil // the group has yet to start
	}
	return list(alerts), err
}
