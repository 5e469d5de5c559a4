// Package member is the life of one process in a group: it joins, serves the shards that its leases
// give it, takes its turn as the router and as the outboxes' mover, carries wishes between the slots, and leaves.
package member

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/cespare/xxhash/v2"
	"go.uber.org/zap"

	"github.com/ticklane/ticklane/coordinator"
	"github.com/ticklane/ticklane/coordinator/resp"
	"github.com/ticklane/ticklane/shard/internal/engine"
	"github.com/ticklane/ticklane/shard/internal/fault"
	"github.com/ticklane/ticklane/shard/internal/follow"
	"github.com/ticklane/ticklane/shard/internal/move"
	"github.com/ticklane/ticklane/shard/internal/owner"
	"github.com/ticklane/ticklane/shard/internal/plain"
	"github.com/ticklane/ticklane/shard/internal/room"
	"github.com/ticklane/ticklane/shard/internal/round"
	"github.com/ticklane/ticklane/shard/internal/sched"
	"github.com/ticklane/ticklane/shard/internal/task"
	"github.com/ticklane/ticklane/shard/internal/topology"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

// Config describes a member.
type Config struct {
	Name                 string
	Start                Start
	Drain                bool
	DrainDelay           time.Duration
	Lease, Grace, Linger time.Duration
	Engines              engine.Factory
	Policy               engine.Policy
	// OpenDecoder may be nil. It may store something, so a member that is refused does not call it.
	OpenDecoder func(context.Context) (decode plain.Decoder, stop func(), err error)
	// Stream is where the handler's entries go, if it emits any.
	Stream *move.Stream

	Competing, Adopt  bool
	Count             int
	Block, ClaimAfter time.Duration
	// FetchLinger spaces a competing consumer's reads.
	FetchLinger time.Duration

	// Connect returns a client of the member's own, and the leases that it can hold through that.
	Connect   func() Connection
	Scheduler sched.Scheduler
	Log       *zap.Logger
	Report    func(wire.Report)
	OnLease   func(shard int, held bool)
}

// A Connection is a member's way to Redis.
type Connection struct {
	Client resp.Client
	// Close interrupts the client's calls.
	Close func()
	// Hold is coordinator.Run.
	Hold func(ctx context.Context, roster string, pools func() ([]coordinator.Pool, <-chan struct{}), log *zap.Logger, work coordinator.Work) error
}

type member struct {
	cfg     Config
	conn    Connection
	retrier *round.Retrier
	// topic makes its calls in the rounds of the loop that reads, unless the group is a competing one.
	topic *topology.Topic
	group *topology.Group
	reads *round.Loop

	decode      plain.Decoder
	stopDecoder func()

	// These have one for each of the topic's slots. A competing member has followers only for its outboxes.
	bells     []bell
	followers []*follow.Follower
	owners    *owner.Config
	mover     *move.Config

	// life ends when the member hangs up, and background with it.
	life       context.Context
	background sched.Group
}

// Run is shard.Consume.
func Run(ctx context.Context, topic *topology.Topic, group string, cfg Config) error {
	s := cfg.Scheduler
	m := &member{cfg: cfg, conn: cfg.Connect(), retrier: &round.Retrier{Scheduler: s, Log: cfg.Log}, bells: make([]bell, len(topic.Slots()))}
	m.reads = round.NewLoop(m.conn.Client, s, cfg.Linger)
	defer m.reads.Close(context.Background())
	commits := round.NewLoop(m.conn.Client, s, cfg.Linger)
	defer commits.Close(context.Background())
	m.topic = topic.With(m.reads)
	if cfg.Competing {
		m.topic = topic.With(m.conn.Client)
	}

	// Whatever Redis does, no call to it outlasts the grace period.
	life, hangUp := sched.Outlast(ctx, s, cfg.Grace-cfg.Grace/10)
	m.life, m.retrier.HungUp = life, life.Done()
	m.inBackground(func(ctx context.Context) {
		s.Wait(ctx.Done())
		m.conn.Close()
	})
	defer func() {
		hangUp()
		m.background.Wait(context.Background(), s)
		for _, f := range m.followers {
			f.Close()
		}
		if m.stopDecoder != nil {
			m.stopDecoder()
		}
	}()

	if err := m.join(ctx, group); err != nil {
		if ctx.Err() != nil {
			return nil
		}
		return err
	}
	m.mover = &move.Config{Client: m.conn.Client, Linger: cfg.Linger, Retrier: m.retrier, Report: cfg.Report, Background: m.inBackground}
	m.owners = &owner.Config{
		Engines: cfg.Engines, Policy: cfg.Policy, Pending: m.group.Pending(), Phase: time.Duration(xxhash.Sum64String(cfg.Name) % uint64(time.Hour)),
		CallGrace: m.callGrace(), CommitGrace: m.commitGrace(), Commits: commits, Retrier: m.retrier, Report: cfg.Report,
	}
	return m.serve(ctx)
}

func (m *member) inBackground(f func(context.Context)) {
	m.background.Go(m.cfg.Scheduler, func() { f(m.life) })
}

// callGrace is how long running calls may go on once their work is to move, and commitGrace how long the last commit then may.
func (m *member) callGrace() time.Duration   { return m.cfg.Grace - m.cfg.Grace/4 }
func (m *member) commitGrace() time.Duration { return m.cfg.Grace / 8 }

// quiet is the log of the router's and the movers' leases. The group's own tell of outages.
func (m *member) quiet() *zap.Logger { return m.cfg.Log.WithOptions(zap.IncreaseLevel(zap.FatalLevel)) }

// follow starts to read in each slot, unless that is done.
func (m *member) follow() {
	if m.followers != nil {
		return
	}
	cfg := follow.Config{Reads: m.reads, Client: m.conn.Client, Linger: m.cfg.Linger, Retrier: m.retrier}
	for _, slot := range m.group.Slots() {
		m.followers = append(m.followers, follow.New(cfg, slot, m.bells[slot.Index].ring))
	}
	m.owners.Followers = m.followers
}

// serve runs the member's tasks until ctx ends, one fails, or the group is drained.
func (m *member) serve(ctx context.Context) (failure error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var tasks sched.Group
	var first sync.Once
	fail := func(err error) {
		// A task that fails after the end was asked for was merely cut short.
		if err != nil && (ctx.Err() == nil || errors.Is(err, fault.ErrLost) || fault.Classify(err) == fault.Corrupt) {
			first.Do(func() { failure = err })
			stop()
		}
	}
	start := func(task func(context.Context) error) { tasks.Go(m.cfg.Scheduler, func() { fail(task(ctx)) }) }
	m.retrier.GiveUp = fail
	if m.cfg.Competing {
		start(func(ctx context.Context) error { return m.eachPhase(ctx, m.compete) })
		m.inBackground(func(context.Context) { m.keepHouse(ctx) })
	} else {
		m.follow()
		start(func(ctx context.Context) error { return m.eachPhase(ctx, m.ownShards) })
	}
	if !m.cfg.Competing && !m.topic.IsOutput() {
		start(m.route)
	}
	for _, slot := range m.topic.Slots() {
		start(func(ctx context.Context) error { return m.watch(ctx, slot, &m.bells[slot.Index]) })
	}
	start(m.moveOutboxes)
	drained := false
	if m.cfg.Drain {
		start(func(ctx context.Context) error {
			err := m.drain(ctx)
			drained = err == nil && ctx.Err() == nil
			if drained {
				stop()
			}
			return err
		})
	}
	tasks.Wait(context.Background(), m.cfg.Scheduler)
	first.Do(func() {})
	if drained {
		_ = room.Retain(m.life, m.topic) // or the next member does
		_ = task.ExpireSeen(m.life, m.group, m.cfg.Policy.Window)
		_, _ = room.Relieve(m.life, m.topic)
	}
	return failure
}
