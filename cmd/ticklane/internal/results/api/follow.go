package api

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.uber.org/zap"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/results/events"
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/control"
)

const reopenAfter = 250 * time.Millisecond

// A Source is a topic as it was opened. One that is deleted and made anew is another.
type Source struct {
	Topic *shard.Topic
	Admin *control.Admin
}

// following is the service's present hub, or why it has none.
type following struct {
	Source
	hub *events.Hub
	err error
	// over is closed when another takes its place.
	over chan struct{}
}

// NewService returns one that begins with a source. It answers for the group only while Run runs.
func NewService(c Config, first Source) *Service {
	s := &Service{Config: c}
	s.present.Store(&following{Source: first, over: make(chan struct{})})
	return s
}

// Source returns the latest that was opened.
func (s *Service) Source() Source { return s.present.Load().Source }

func (s *Service) topic() *shard.Topic { return s.Source().Topic }

func (s *Service) follow(source Source, hub *events.Hub, err error) {
	close(s.present.Swap(&following{source, hub, err, make(chan struct{})}).over)
}

// Run follows the group until ctx ends. It outlives the group, the topic and Redis's data, and takes up their successors.
func (s *Service) Run(ctx context.Context) error {
	for source, warned := s.Source(), false; ctx.Err() == nil; events.Sleep(ctx, reopenAfter) {
		hub, err := events.Open(ctx, source.Topic, s.Group, s.Logger)
		if err == nil {
			s.follow(source, hub, nil)
			err, warned = hub.Run(ctx), false
		}
		if fresh, failure := s.Reopen(ctx); failure == nil {
			source = fresh
			if errors.Is(err, shard.ErrLost) { // the topic is there, so it is the group's outputs that have gone
				err = fmt.Errorf("group %q was deleted, or its topic was made anew", s.Group)
			}
		} else {
			err = failure
		}
		s.follow(source, nil, err)
		if !warned && ctx.Err() == nil {
			warned = true
			s.Logger.Warn("cannot follow the group; waiting for it", zap.Error(err))
		}
	}
	return nil
}

// hub returns the present one, or else the outcome of the next attempt to open one.
func (s *Service) hub(ctx context.Context) (*events.Hub, error) {
	for {
		f := s.present.Load()
		if f.hub != nil {
			return f.hub, nil
		}
		// The group may have come since that error, so it is the next attempt that counts.
		select {
		case <-f.over:
		case <-ctx.Done():
			return nil, errors.Join(f.err, ctx.Err())
		}
		if next := s.present.Load(); next.err != nil && f.err != nil {
			return nil, next.err
		}
	}
}
