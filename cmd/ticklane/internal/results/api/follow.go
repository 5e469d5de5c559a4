package api

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/cli"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/results/events"
	"github.com/ticklane/ticklane/shard"
)

const (
	reopenAfter = 250 * time.Millisecond
	// Beside the home group, maxFollowed markets are followed, each until nobody has wanted it for followedFor.
	maxFollowed = 32
	followedFor = 5 * time.Minute
)

// following is a group's present hub, or why it has none.
type following struct {
	Source
	hub *events.Hub
	err error
	// over is closed when another takes its place.
	over chan struct{}
}

// A follower keeps a hub for one name. It outlives the group, the topic and Redis's data, and takes up their successors.
type follower struct {
	present atomic.Pointer[following]
	// The mutex of the followers guards these. The timer ends it, unless it has holders by then.
	holders int
	idle    *time.Timer
}

func (f *follower) set(source Source, hub *events.Hub, err error) {
	close(f.present.Swap(&following{source, hub, err, make(chan struct{})}).over)
}

func (f *follower) run(ctx context.Context, c *Config, name Name) {
	log := c.Logger.With(zap.String("topic", name.Topic), zap.String("group", name.Group))
	for warned := false; ctx.Err() == nil; cli.Sleep(ctx, reopenAfter) {
		source, hub, err := openHub(ctx, c, name)
		if err == nil {
			f.set(source, hub, nil)
			if err, warned = hub.Run(ctx), false; errors.Is(err, shard.ErrLost) {
				err = fmt.Errorf("the group was deleted, or its topic was made anew: %w", shard.ErrNotFound)
			}
		}
		f.set(Source{}, nil, err)
		if !warned && ctx.Err() == nil && !errors.Is(err, errNoMarket) {
			warned = true
			log.Warn("cannot follow the group; waiting for it", zap.Error(err))
		}
	}
}

func openHub(ctx context.Context, c *Config, name Name) (source Source, hub *events.Hub, err error) {
	if source, err = c.Open(ctx, name.Topic); err != nil {
		return source, nil, err
	}
	if err := checkMarket(ctx, source, name.Group); err != nil { // or a hub would give it a market's outputs
		return source, nil, err
	}
	hub, err = events.Open(ctx, source.Topic, name.Group, c.Logger)
	return source, hub, err
}

// hub returns the present one, or else the outcome of the next attempt to open one.
func (f *follower) hub(ctx context.Context) (*events.Hub, error) {
	for {
		now := f.present.Load()
		if now.hub != nil {
			return now.hub, nil
		}
		// The group may have come since that error, so it is the next attempt that counts.
		select {
		case <-now.over:
		case <-ctx.Done():
			return nil, errors.Join(now.err, ctx.Err())
		}
		if next := f.present.Load(); next.err != nil && now.err != nil {
			return nil, next.err
		}
	}
}

// followers has one for each group whose events or quotes are wanted.
type followers struct {
	config *Config
	ctx    context.Context
	cancel context.CancelFunc

	mu      sync.Mutex
	all     map[Name]*follower
	running sync.WaitGroup
}

// start follows the home group for good.
func (fs *followers) start(c *Config) {
	fs.config, fs.all = c, map[Name]*follower{}
	fs.ctx, fs.cancel = context.WithCancel(context.Background())
	_, _, _ = fs.hold(c.Home) // there is room for the first
}

func (fs *followers) stop() {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	fs.cancel()
	fs.running.Wait()
}

// present has no hub unless the group is followed.
func (fs *followers) present(name Name) *following {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	if f := fs.all[name]; f != nil {
		return f.present.Load()
	}
	return new(following)
}

// hold returns a follower that goes on at least until release is called.
func (fs *followers) hold(name Name) (f *follower, release func(), err error) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	if f = fs.all[name]; f == nil {
		if len(fs.all) > maxFollowed {
			return nil, nil, refuse(http.StatusServiceUnavailable, "this server follows the events of %d other groups already", maxFollowed)
		}
		f = fs.add(name)
	}
	f.holders++
	return f, func() {
		fs.mu.Lock()
		defer fs.mu.Unlock()
		f.holders--
		if f.holders == 0 {
			f.idle.Reset(followedFor)
		}
	}, nil
}

func (fs *followers) add(name Name) *follower {
	f := new(follower)
	f.present.Store(&following{over: make(chan struct{})})
	ctx, stop := context.WithCancel(fs.ctx)
	f.idle = time.AfterFunc(followedFor, func() {
		fs.mu.Lock()
		defer fs.mu.Unlock()
		if f.holders == 0 && fs.all[name] == f {
			delete(fs.all, name)
			stop()
		}
	})
	fs.all[name] = f
	fs.running.Go(func() { f.run(ctx, fs.config, name) })
	return f
}
