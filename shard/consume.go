package shard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"github.com/ticklane/ticklane/shard/internal/engine"
	"github.com/ticklane/ticklane/shard/internal/store"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

// trimEvery is how often the retention's age is applied.
const trimEvery = 5 * time.Second

// Consume makes this process a member of a group, which it creates if need be,
// and calls handler for its share of the topic's records.
//
// When ctx is cancelled, it finishes the running calls, commits, hands its work
// to the other members and returns nil. It rides out an outage of Redis, and
// returns an error only for what no retry can mend, such as [ErrLost].
//
// It opens connections of its own, about two a shard, with the options of the
// topic's client but without its hooks.
func Consume[S any](ctx context.Context, topic *Topic, group string, handler Handler[S], opts ...Option) error {
	if err := consume(ctx, topic, group, handler, opts); err != nil {
		return fmt.Errorf("consume topic %q as group %q: %w", topic.Name(), group, err)
	}
	return nil
}

func consume[S any](ctx context.Context, topic *Topic, group string, handler Handler[S], opts []Option) error {
	cfg, cfgErr := newConfig(opts)
	codec, codecErr := engine.NewCodec[S]()
	if err := errors.Join(engine.CheckName("group", group), cfgErr, codecErr); err != nil {
		return err
	}
	engines := engine.Config[S]{
		Handler: func(ctx context.Context, c *engine.Call, s *S) error { return handler(ctx, (*Record)(c), s) },
		Codec:   codec, Policy: cfg.Policy, Shared: new(engine.Shared),
	}

	m := &member{config: cfg, log: topic.log.With(zap.String("group", group), zap.String("member", cfg.name))}
	m.topic, m.hangUp = privately(topic.store)
	defer m.hangUp()
	// Whatever Redis does, no call to it outlasts the grace period.
	defer afterGrace(ctx, cfg.grace-cfg.grace/10, m.hangUp)()

	if err := m.join(ctx, group); err != nil {
		if ctx.Err() != nil {
			return nil
		}
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	tasks, ctx := errgroup.WithContext(ctx)
	// A task that fails after the end was asked for was merely cut short.
	start := func(task func(context.Context) error) {
		tasks.Go(func() error {
			if err := task(ctx); ctx.Err() == nil || errors.Is(err, ErrLost) || halts(err) {
				return err
			}
			return nil
		})
	}
	if cfg.competing {
		start(m.trim)
	} else {
		start(m.route)
	}
	start(func(ctx context.Context) error {
		return m.serveTerms(ctx, func(ctx context.Context, t *term) error {
			if cfg.competing {
				return compete(ctx, t, engines)
			}
			return ownShards(ctx, t, engines)
		})
	})
	drained := false
	if cfg.drain {
		start(func(ctx context.Context) error {
			err := m.awaitDrained(ctx)
			if drained = err == nil && ctx.Err() == nil; drained {
				stop()
			}
			return err
		})
	}
	err := tasks.Wait()
	if errors.Is(err, store.ErrDeleted) || errors.Is(err, ErrLost) {
		_ = m.latest.Vacate(context.WithoutCancel(ctx)) // err says all that matters
	} else if drained {
		_ = m.topic.Trim(context.WithoutCancel(ctx), false) // or the next member does
	}
	m.hangUp()
	m.background.Wait()
	return err
}

// member is what all parts of one call of Consume share.
type member struct {
	config
	topic   *store.Topic
	group   *store.Group // as it was when the member joined
	latest  *store.Group // as it was in the last term
	log     *zap.Logger
	trouble trouble

	// background goroutines may be blocked in a read until hangUp is called.
	background sync.WaitGroup
	hangUp     func()
}

func (m *member) join(ctx context.Context, group string) (err error) {
	if err := m.topic.Preflight(ctx); err != nil {
		return err
	}
	if m.competing {
		err = m.mayCompete(ctx, group)
	} else if m.decode != nil && !m.topic.IsOutput {
		_, err = m.topic.Settings("").Init(ctx, decoderSetting, "custom")
	}
	if err == nil {
		m.group, err = m.topic.Register(ctx, group, m.competing, m.start)
	}
	return err
}

// callGrace is how long running calls may go on once their work is to move.
func (m *member) callGrace() time.Duration { return m.grace - m.grace/4 }

// afterGrace calls f some time after ctx has ended, unless it is stopped first.
func afterGrace(ctx context.Context, grace time.Duration, f func()) (stop func()) {
	waiting, stop := context.WithCancel(context.Background())
	unhook := context.AfterFunc(ctx, func() {
		if sleep(waiting, grace) {
			f()
		}
	})
	context.AfterFunc(waiting, func() { unhook() })
	return stop
}

// trim applies the retention until ctx ends, and finishes a reshard that was left half done.
func (m *member) trim(ctx context.Context) error {
	for sleep(ctx, trimEvery) {
		err := m.persist(ctx, func() error {
			_, err := m.topic.FinishReshard(ctx)
			return cmp.Or(m.topic.Trim(ctx, false), err)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// A DeadLetter is a record that has used up its attempts, or an entry that
// could not be decoded.
type DeadLetter struct {
	ID       ID
	Key      string
	Attempts int
	// Err is the last failure.
	Err error
	// Held is set if the key waits for the record, rather than going on without it.
	Held bool
}

// mourn tells of letters whose death is committed.
func (m *member) mourn(letters []wire.Letter) {
	for _, l := range letters {
		m.log.Error("record is dead", zap.Stringer("id", l.ID), zap.ByteString("key", l.Key),
			zap.Int("attempts", l.Attempts), zap.Bool("key_held", l.Held), zap.String("reason", l.Reason))
		if m.onDead != nil {
			m.onDead(DeadLetter{ID: l.ID, Key: string(l.Key), Attempts: l.Attempts, Err: cmp.Or(l.Cause, errors.New(l.Reason)), Held: l.Held})
		}
	}
}

// reportLoss tells of records that went missing before the group could handle them.
func (m *member) reportLoss(count int64, from string) {
	if count > 0 {
		m.log.Error("data was lost: another client removed records before they were handled",
			zap.Int64("records", count), zap.String("from", from))
	}
}

// halts reports whether err is about something stored that cannot be used.
func halts(err error) bool {
	return errors.As(err, new(store.CorruptError)) || errors.As(err, new(engine.StateError))
}
