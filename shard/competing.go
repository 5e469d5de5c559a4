package shard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/ticklane/ticklane/shard/internal/engine"
	"github.com/ticklane/ticklane/shard/internal/store"
)

// claimEvery is how often a busy consumer looks for entries to claim.
const claimEvery = 100 * time.Millisecond

func (m *member) mayCompete(ctx context.Context, group string) error {
	if m.topic.IsOutput {
		return errors.New("an output has no plain stream; consume it in ordered mode")
	}
	strangers, err := m.topic.Strangers(ctx, group)
	if len(strangers) > 0 && !m.adopt {
		return fmt.Errorf("%w: %q", ErrForeignConsumers, strings.Join(strangers[:min(len(strangers), 5)], ", "))
	}
	return err
}

// ErrForeignConsumers is wrapped by the error of a competing member that would
// take entries away from another program: see [Adopt].
var ErrForeignConsumers = errors.New("the Redis group has consumers that are not ticklane's")

// compete runs a consumer on each of the group's sources until ctx ends.
func compete[S any](ctx context.Context, t *term, engines engine.Config[S]) error {
	m := t.member
	// The end comes in steps: fetching stops at once, calls are cancelled after
	// their grace, and the heartbeat goes on until the last commit.
	tasks, fetching := errgroup.WithContext(ctx)
	reads, stopReads := privately(m.topic)
	defer stopReads()
	defer context.AfterFunc(fetching, stopReads)()
	calls, stopCalls := context.WithCancel(context.WithoutCancel(ctx))
	defer stopCalls()
	defer afterGrace(fetching, m.callGrace(), stopCalls)()
	commits, stopCommits := context.WithCancel(context.WithoutCancel(ctx))
	defer stopCommits()
	defer afterGrace(fetching, m.callGrace()+m.grace/8, stopCommits)()

	// A member that is stopped at once, as one that drains an empty topic is,
	// must still leave a whole group behind.
	if err := m.group.CreateRedisGroups(commits); err != nil {
		return err
	}
	if err := m.tend(commits, m.lease); err != nil {
		return err
	}

	if t.group.Paused {
		defer func() { _ = m.tend(commits, 0) }() // or it is taken for gone a little later
		return m.beat(ctx, nil)
	}

	var running sync.WaitGroup
	var holders []*holder
	briefed := make(chan struct{})
	for _, source := range m.group.Lane(store.Plain).Sources() {
		c := &consumer[S]{member: m, engines: engines, briefed: briefed, holder: holder{Consumer: store.Consumer{Source: source, Name: m.name}}}
		holders = append(holders, &c.holder)
		running.Add(1)
		tasks.Go(func() error {
			defer running.Done()
			return c.run(fetching, calls, commits, reads)
		})
	}
	beating, stopBeating := context.WithCancel(commits)
	tasks.Go(func() error {
		err := m.beat(beating, holders)
		if err != nil { // no commit can succeed either
			stopCalls()
			stopCommits()
		}
		return err
	})
	running.Wait()
	stopBeating()
	err := tasks.Wait()

	// What a failure here leaves pending is claimed in time all the same.
	for _, h := range holders {
		_ = h.handBackAll(commits)
	}
	_ = m.tend(commits, 0)
	return err
}

func (m *member) tend(ctx context.Context, ttl time.Duration) error {
	lost, err := m.group.Tend(ctx, m.name, ttl, m.claimAfter)
	m.reportLoss(lost, "the plain stream")
	return err
}

// beat keeps the member listed, and its entries from being claimed, until ctx ends.
func (m *member) beat(ctx context.Context, holders []*holder) error {
	for sleep(ctx, min(m.claimAfter, m.lease)/4) {
		err := m.persist(ctx, func() error {
			for _, h := range holders {
				if err := h.keep(ctx, m.claimAfter/8); err != nil {
					return cmp.Or(m.tend(ctx, m.lease), err) // tend can tell why
				}
			}
			return m.tend(ctx, m.lease)
		})
		if err != nil && ctx.Err() == nil {
			return err
		}
	}
	return nil
}

// A holder knows which of its pending entries a consumer is working on.
type holder struct {
	store.Consumer
	mu   sync.Mutex
	refs []string
	// fresh is when their idle time was last reset.
	fresh time.Time
}

func (h *holder) hold(refs []string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.refs) == 0 {
		h.fresh = time.Now()
	}
	h.refs = refs
}

// keep resets the entries' idle time once it has reached this much, which most
// batches never do. It holds h.mu, so that none is touched after it was let go.
func (h *holder) keep(ctx context.Context, idle time.Duration) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	now := time.Now()
	if now.Sub(h.fresh) < idle {
		return nil
	}
	err := h.Touch(ctx, 0, h.refs)
	if err == nil {
		h.fresh = now
	}
	return err
}

// handBackAll makes all entries that are pending under the name claimable at once.
func (h *holder) handBackAll(ctx context.Context) error {
	var refs []string
	for p, err := range h.Pending(ctx) {
		if err != nil {
			return err
		}
		refs = append(refs, p.ID.String())
	}
	return h.Touch(ctx, store.Forever, refs)
}

// A consumer reads one source, a batch at a time.
type consumer[S any] struct {
	*member
	holder
	engines   engine.Config[S]
	nextClaim time.Time
	// briefed is closed once the inbox was first found empty. The plain stream
	// waits for that, so what was addressed to the group before it ran comes first.
	briefed chan struct{}
}

func (c *consumer[S]) run(fetching, calls, commits context.Context, reads *store.Topic) error {
	// What an earlier process of this name left is the first to be claimed.
	err := c.persist(fetching, func() error { return c.handBackAll(fetching) })
	block := c.block
	if c.Inbox {
		block = time.Millisecond
	} else {
		select {
		case <-c.briefed:
		case <-fetching.Done():
		}
	}
	brief := sync.OnceFunc(func() { close(c.briefed) })
	for err == nil && fetching.Err() == nil {
		var entries []store.PlainEntry
		err = c.persist(fetching, func() (err error) {
			entries, err = c.next(fetching, reads, block)
			return err
		})
		if c.Inbox && len(entries) == 0 {
			block = c.block
			brief()
		}
		if len(entries) > 0 {
			if err := c.work(calls, commits, entries); err != nil && calls.Err() == nil {
				return err
			}
		}
	}
	if fetching.Err() != nil {
		return nil
	}
	return err
}

func (c *consumer[S]) next(ctx context.Context, reads *store.Topic, block time.Duration) ([]store.PlainEntry, error) {
	if now := time.Now(); now.After(c.nextClaim) {
		if entries, err := c.Claim(ctx, c.claimAfter, c.count, c.suspectAfter()); len(entries) > 0 || err != nil {
			return entries, err
		}
		c.nextClaim = now.Add(claimEvery)
	}
	reader := c.Consumer
	reader.Topic = reads
	return reader.Fetch(ctx, c.count, block)
}

// suspectAfter returns after how many deliveries an entry comes alone. Its last
// one always does, so that a record which kills the process takes no other with it.
func (c *consumer[S]) suspectAfter() int { return max(1, min(c.Attempts-1, suspicious)) }
