// Package member is the life of one process in a group: it joins, serves the
// shards that its leases give it, takes its turn as the router and the outboxes' mover, follows the group
// through reshards and pauses, and leaves.
package member

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/ticklane/ticklane/shard/internal/compete"
	"github.com/ticklane/ticklane/shard/internal/engine"
	"github.com/ticklane/ticklane/shard/internal/follow"
	"github.com/ticklane/ticklane/shard/internal/move"
	"github.com/ticklane/ticklane/shard/internal/owner"
	"github.com/ticklane/ticklane/shard/internal/plain"
	"github.com/ticklane/ticklane/shard/internal/round"
	"github.com/ticklane/ticklane/shard/internal/sched"
	"github.com/ticklane/ticklane/shard/internal/store"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

// step spaces a member's rounds: see [round.Pace].
const step = 500 * time.Microsecond

// ErrForeignConsumers is what package shard documents.
var ErrForeignConsumers = errors.New("the Redis group has consumers that are not ticklane's")

// Config describes a member.
type Config struct {
	Name                 string
	Start                store.Start
	Drain                bool
	DrainDelay           time.Duration
	Lease, Grace, Linger time.Duration
	Engines              engine.Factory
	Policy               engine.Policy
	Decode               plain.Decoder
	// Stream, if set, gets the records in place of a handler.
	Stream *move.Stream

	Competing, Adopt  bool
	Count             int
	Block, ClaimAfter time.Duration

	// Connect returns a client of the member's own, and the leases that it can hold through that.
	Connect   func() Connection
	Scheduler sched.Scheduler
	Log       *zap.Logger
	Report    func(wire.Report)
	OnLease   func(shard int, held bool)
}

// A Connection is a member's way to Redis.
type Connection struct {
	Client store.Client
	// Close interrupts the client's calls.
	Close func()
	// Hold is coordinator.Run.
	Hold func(ctx context.Context, roster string, leases []string, log *zap.Logger, work func(context.Context, owner.Lease) error) error
}

type member struct {
	cfg     Config
	conn    Connection
	retrier *round.Retrier
	// topic makes its calls in the rounds of the loop that reads.
	topic  *store.Topic
	group  *store.Group // as it was when the member joined
	latest *store.Group // as it was in the last assignment
	// serveShard is the work of a lease: an owner's, or in an outbox a mover's.
	serveShard func(context.Context, *store.Group, owner.Lease) (finished bool, err error)

	// life ends when the member hangs up, and background with it.
	life       context.Context
	background sched.Group
}

// Run is shard.Consume.
func Run(ctx context.Context, topic *store.Topic, group string, cfg Config) error {
	s := cfg.Scheduler
	m := &member{cfg: cfg, conn: cfg.Connect(), retrier: &round.Retrier{Scheduler: s, Log: cfg.Log}}
	pace := round.Pace{Step: step, Linger: cfg.Linger, Burst: true}
	reads, commits := round.NewLoop(m.conn.Client, s, pace), round.NewLoop(m.conn.Client, s, pace)
	m.topic = topic.With(reads)
	if cfg.Competing {
		m.topic = topic.With(m.conn.Client)
	}
	defer reads.Close(context.Background())
	defer commits.Close(context.Background())

	// Whatever Redis does, no call to it outlasts the grace period.
	life, hangUp := sched.Outlast(ctx, s, cfg.Grace-cfg.Grace/10)
	m.life = life
	m.inBackground(func(ctx context.Context) {
		s.Wait(ctx.Done())
		m.conn.Close()
	})
	var logs *follow.Follower
	defer func() {
		hangUp()
		m.background.Wait(context.Background(), s)
		if logs != nil {
			logs.Close()
		}
	}()

	if err := m.join(ctx, group); err != nil {
		if ctx.Err() != nil {
			return nil
		}
		return err
	}
	if !topic.IsOutput {
		m.inBackground(m.trimPlain)
	}
	if !cfg.Competing {
		logs = follow.New(m.topic, m.conn.Client, reads, m.retrier, pace)
		owners := &owner.Config{
			Engines: cfg.Engines, Window: cfg.Policy.Window, CallGrace: m.callGrace(), CommitGrace: cfg.Grace / 8,
			Commits: commits, Logs: logs, Retrier: m.retrier, Background: m.inBackground, Report: cfg.Report,
		}
		m.serveShard = owners.Serve
		if topic.Destination() != "" || cfg.Stream != nil {
			m.serveShard = m.mover(owners).Serve
		}
	}
	return m.serve(ctx)
}

func (m *member) inBackground(f func(context.Context)) {
	m.background.Go(m.cfg.Scheduler, func() { f(m.life) })
}

// callGrace is how long running calls may go on once their work is to move.
func (m *member) callGrace() time.Duration { return m.cfg.Grace - m.cfg.Grace/4 }

func (m *member) join(ctx context.Context, group string) (err error) {
	// This first call goes past the loop, which could not give up on a Cluster's slot map.
	if err := m.topic.With(m.conn.Client).Preflight(ctx); err != nil {
		return err
	}
	if _, err := m.topic.Reload(ctx); err != nil {
		return err
	}
	if m.cfg.Competing {
		err = m.mayCompete(ctx, group)
	} else if m.cfg.Decode != nil && !m.topic.IsOutput {
		_, err = m.topic.Settings("").Init(ctx, decoderSetting, "custom")
	}
	if err == nil {
		m.group, err = m.topic.Register(ctx, group, m.cfg.Competing, m.cfg.Start)
	}
	if err == nil {
		err = m.group.Reserve(ctx)
	}
	if err == nil && m.group.Truncated {
		m.cfg.Log.Warn("the group starts at a time whose records are no longer retained, so its results may be partial", zap.Time("from", m.cfg.Start.Time))
	}
	return err
}

func (m *member) mayCompete(ctx context.Context, group string) error {
	if m.topic.IsOutput {
		return errors.New("an output has no plain stream; consume it in ordered mode")
	}
	strangers, err := m.topic.Strangers(ctx, group)
	if len(strangers) > 0 && !m.cfg.Adopt {
		return fmt.Errorf("%w: %q", ErrForeignConsumers, strings.Join(strangers[:min(len(strangers), 5)], ", "))
	}
	return err
}

// serve runs the member's tasks until ctx ends, one fails, or the group is drained.
func (m *member) serve(ctx context.Context) (failure error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var tasks sched.Group
	var first sync.Once
	start := func(task func(context.Context) error) {
		tasks.Go(m.cfg.Scheduler, func() {
			// A task that fails after the end was asked for was merely cut short.
			if err := task(ctx); err != nil && (ctx.Err() == nil || errors.Is(err, store.ErrLost) || store.Classify(err) == store.Corrupt) {
				first.Do(func() { failure = err })
				stop()
			}
		})
	}
	start(m.serveAssignments)
	if m.cfg.Competing {
		start(m.keepHouse)
	} else {
		start(m.route)
	}
	if m.topic.Destination() == "" {
		start(m.moveOutboxes)
	}
	drained := false
	if m.cfg.Drain {
		start(func(ctx context.Context) error {
			err := m.awaitDrained(ctx)
			drained = err == nil && ctx.Err() == nil
			if drained {
				stop()
			}
			return err
		})
	}
	tasks.Wait(context.Background(), m.cfg.Scheduler)
	if errors.Is(failure, store.ErrDeleted) || errors.Is(failure, store.ErrLost) {
		_ = cmp.Or(m.latest, m.group).Vacate(m.life) // the failure says all that matters
	} else if drained {
		_ = m.topic.Trim(m.life, false) // or the next member does
	}
	return failure
}

func (m *member) compete(ctx context.Context, group *store.Group) error {
	c := m.cfg
	return compete.Run(ctx, &compete.Config{
		Name: c.Name, Engines: c.Engines, Policy: c.Policy, Decode: c.Decode,
		Count: c.Count, Block: c.Block, ClaimAfter: c.ClaimAfter, Lease: c.Lease, Linger: c.Linger,
		CallGrace: m.callGrace(), CommitGrace: c.Grace / 8, Retrier: m.retrier, Report: c.Report,
		Connect: func() (store.Client, func()) {
			conn := c.Connect()
			return conn.Client, conn.Close
		},
	}, group)
}
