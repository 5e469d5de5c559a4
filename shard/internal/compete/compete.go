// Package compete runs a handler in an ordinary Redis consumer group, which
// hands each entry to whoever asks first.
package compete

import (
	"cmp"
	"context"
	"strings"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/ticklane/ticklane/coordinator/resp"
	"github.com/ticklane/ticklane/shard/internal/engine"
	"github.com/ticklane/ticklane/shard/internal/plain"
	"github.com/ticklane/ticklane/shard/internal/redisgroup"
	"github.com/ticklane/ticklane/shard/internal/round"
	"github.com/ticklane/ticklane/shard/internal/sched"
	"github.com/ticklane/ticklane/shard/internal/topology"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

// earlyEvery is how often a member looks for records that were addressed to the shards.
const earlyEvery = time.Second

// Config is what a member gives its consumer.
type Config struct {
	Name    string
	Engines engine.Factory
	Policy  engine.Policy
	Decode  plain.Decoder
	// Paused has it only stay listed.
	Paused bool

	Count                            int
	Block, ClaimAfter, Lease, Linger time.Duration
	// At the end, running calls get CallGrace, and the last commit CommitGrace more.
	CallGrace, CommitGrace time.Duration

	// Connect returns a client that can be closed to interrupt a read.
	Connect func() (client resp.Client, closeClient func())
	Retrier *round.Retrier
	Report  func(wire.Report)
}

// Run consumes a group's sources until ctx ends. The end comes in steps: fetching
// stops at once, calls are cancelled after their grace, and the heartbeat goes on
// until the last commit.
func Run(ctx context.Context, cfg *Config, group *topology.Group) error {
	s := cfg.Retrier.Scheduler
	fetching, stopFetching := context.WithCancel(ctx)
	defer stopFetching()
	calls, stopCalls := sched.Outlast(fetching, s, cfg.CallGrace)
	defer stopCalls()
	commits, stopCommits := sched.Outlast(fetching, s, cfg.CallGrace+cfg.CommitGrace)
	defer stopCommits()

	// A member that is stopped at once, as one that drains an empty topic is,
	// must still leave a whole group behind.
	c := newConsumer(cfg, redisgroup.Of(group))
	if err := c.group.Create(commits); err != nil {
		return err
	}
	if err := c.tend(commits, cfg.Lease); err != nil {
		return err
	}
	defer func() { _ = c.tend(commits, 0) }() // or it is taken for gone a little later
	if cfg.Paused {
		return c.beat(ctx)
	}

	var heart sync.WaitGroup
	var heartErr error
	beating, stopBeating := context.WithCancel(commits)
	heart.Go(func() {
		if heartErr = c.beat(beating); heartErr != nil { // no commit can succeed either
			stopFetching()
			stopCalls()
			stopCommits()
		}
	})
	heart.Go(func() {
		// A publisher that began before the group did goes on sending to the shards.
		for sched.Sleep(beating, s, earlyEvery) {
			_ = TakeEarly(beating, group, cfg.Retrier) // or the next time
		}
	})
	err := c.run(fetching, calls, commits)
	stopBeating()
	heart.Wait()
	for _, source := range c.sources {
		_ = source.handBackAll(commits, c.batchesFail) // what stays pending is claimed in time all the same
	}
	return cmp.Or(heartErr, err)
}

func (c *consumer) tend(ctx context.Context, ttl time.Duration) error {
	lost, strangers, err := c.group.Tend(ctx, c.cfg.Name, ttl, c.cfg.ClaimAfter)
	if lost > 0 {
		c.cfg.Report(wire.Report{Shard: wire.Plain, Housekeeping: true, Lost: int(lost)})
	}
	if len(strangers) > 0 {
		c.cfg.Retrier.Warn("the Redis group has consumers that are not ticklane's, and the entries that they get are not handled here",
			zap.String("consumers", strings.Join(strangers[:min(len(strangers), 5)], ", ")))
	}
	return err
}

// beat keeps the member listed, and its entries from being claimed, until ctx ends.
func (c *consumer) beat(ctx context.Context) error {
	for sched.Sleep(ctx, c.cfg.Retrier.Scheduler, min(c.cfg.ClaimAfter, c.cfg.Lease)/4) {
		err := c.cfg.Retrier.Do(ctx, func() error {
			for _, source := range c.sources {
				if err := source.keep(ctx, c.cfg.ClaimAfter/8); err != nil {
					return cmp.Or(c.tend(ctx, c.cfg.Lease), err) // tend can tell why
				}
			}
			return c.tend(ctx, c.cfg.Lease)
		})
		if err != nil && ctx.Err() == nil {
			return err
		}
	}
	return nil
}
