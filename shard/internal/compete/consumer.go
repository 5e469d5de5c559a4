package compete

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/ticklane/ticklane/coordinator/resp"
	"github.com/ticklane/ticklane/shard/internal/plain"
	"github.com/ticklane/ticklane/shard/internal/redisgroup"
	"github.com/ticklane/ticklane/shard/internal/sched"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

const (
	// claimEvery is how often a busy consumer looks for entries to claim.
	claimEvery = 100 * time.Millisecond
	// maxBlock bounds the wait for a read that cannot be interrupted.
	maxBlock = 2 * time.Second
	// After so many deliveries, an entry is suspected of killing its consumers.
	suspicious = 3
)

// A consumer reads the plain stream and the group's inbox, and works on a batch of one at a time.
type consumer struct {
	cfg     *Config
	group   redisgroup.Group
	sources [2]*source // the plain stream, then the inbox
	fetchAt time.Time
	pace    plain.Pace
	// batchesFail is set while the handler fails whole batches, which is no fault of their entries.
	batchesFail bool
	// These are of the present batch, and are used again.
	jobs    []job
	decoded plain.Decoded
}

func newConsumer(cfg *Config, group redisgroup.Group) *consumer {
	c := &consumer{cfg: cfg, group: group, pace: plain.Pace{Count: cfg.Count, Most: cfg.Count}}
	for i, s := range group.Sources() {
		c.sources[i] = &source{Consumer: redisgroup.Consumer{Group: group, Source: s, Name: cfg.Name}}
	}
	return c
}

func (c *consumer) run(fetching, calls, commits context.Context) (err error) {
	reads, stopReads := c.cfg.Connect()
	defer stopReads()
	defer context.AfterFunc(fetching, stopReads)()
	// What an earlier process of this name left is the first to be claimed.
	for i := 0; i < len(c.sources) && err == nil; i++ {
		err = c.cfg.Retrier.Do(fetching, func() error { return c.sources[i].handBackAll(fetching, false) })
	}
	for err == nil && fetching.Err() == nil {
		if err = c.cfg.Retrier.Do(fetching, func() error { return c.fill(fetching, reads) }); err == nil {
			from, entries := c.take()
			if err := c.work(calls, commits, from, entries); err != nil && calls.Err() == nil {
				return err
			}
		}
	}
	if fetching.Err() != nil {
		return nil
	}
	return err
}

// fill claims or fetches entries for each source that has none left.
func (c *consumer) fill(ctx context.Context, reads resp.Client) error {
	var empty []*source
	var consumers []redisgroup.Consumer
	for _, s := range c.sources {
		if now := time.Now(); len(s.buffer) == 0 && now.After(s.claimAt) {
			entries, err := s.Claim(ctx, c.cfg.ClaimAfter, c.cfg.Count, c.suspectAfter())
			if err != nil {
				return err
			}
			s.receive(entries)
			if len(entries) == 0 {
				s.claimAt = now.Add(claimEvery)
			}
		}
		if len(s.buffer) == 0 {
			empty, consumers = append(empty, s), append(consumers, s.Consumer)
		}
	}
	var block time.Duration
	switch len(empty) {
	case 0:
		return nil
	case len(c.sources):
		block = min(c.cfg.Block, maxBlock)
		if time.Now().Before(c.fetchAt) {
			sched.Sleep(ctx, c.cfg.Retrier.Scheduler, time.Until(c.fetchAt))
		}
	}
	asked := c.pace.Count
	fetched, err := redisgroup.Fetch(ctx, reads, consumers, &c.pace, block)
	if errors.Is(err, redisgroup.ErrCut) {
		return claimAgain(ctx, empty)
	}
	for i, s := range empty {
		s.receive(fetched[i])
	}
	c.fetchAt = time.Time{}
	if len(fetched[0]) < asked {
		c.fetchAt = time.Now().Add(c.cfg.Linger)
	}
	return err
}

// claimAgain has entries that were too large for one read come by claims, which go by bytes.
func claimAgain(ctx context.Context, sources []*source) error {
	for _, s := range sources {
		s.claimAt = time.Time{}
		if err := s.handBackAll(ctx, true); err != nil {
			return err
		}
	}
	return nil
}

// take merges the sources: an addressed entry comes after the plain one that it
// names, and before the next. An empty buffer has just been found to stay so.
func (c *consumer) take() (*source, []plain.Entry) {
	stream, inbox := c.sources[0], c.sources[1]
	if len(inbox.buffer) == 0 {
		return stream, stream.take(func(*plain.Entry) bool { return true })
	}
	if first := inbox.buffer[0].Follows(); len(stream.buffer) > 0 && stream.buffer[0].At.Compare(first) <= 0 {
		return stream, stream.take(func(e *plain.Entry) bool { return e.At.Compare(first) <= 0 })
	}
	return inbox, inbox.take(func(e *plain.Entry) bool {
		return len(stream.buffer) == 0 || e.Follows().Compare(stream.buffer[0].At) < 0
	})
}

// suspectAfter returns after how many deliveries an entry comes alone. Its last
// one always does, so that a record which kills the process takes no other with it.
func (c *consumer) suspectAfter() int { return max(1, min(c.cfg.Policy.Attempts-1, suspicious)) }

// A source knows which of its pending entries the consumer has yet to finish.
type source struct {
	redisgroup.Consumer
	buffer  []plain.Entry // delivered, and not yet taken
	claimAt time.Time

	mu   sync.Mutex
	held []wire.ID
	// fresh is when their idle time was last reset.
	fresh time.Time
}

func (s *source) receive(entries []plain.Entry) {
	s.buffer = entries
	s.hold(nil)
}

// take removes the first entries of the buffer, for as long as they are due, and at most a step.
func (s *source) take(due func(*plain.Entry) bool) []plain.Entry {
	n := 0
	for most, _ := plain.Step(s.buffer); n < most && due(&s.buffer[n]); {
		n++
	}
	entries := s.buffer[:n]
	s.buffer = s.buffer[n:]
	return entries
}

// hold keeps the buffer and the unfinished ones of some jobs from being claimed.
func (s *source) hold(jobs []job) {
	held := slices.Grow(idsOf(jobs, unfinished), len(s.buffer))
	for i := range s.buffer {
		held = append(held, s.buffer[i].At)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.held) == 0 {
		s.fresh = time.Now()
	}
	s.held = held
}

// keep resets the entries' idle time once it has reached this much, which most
// batches never do. It holds s.mu, so that none is touched after it was let go.
func (s *source) keep(ctx context.Context, idle time.Duration) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	if now.Sub(s.fresh) < idle {
		return nil
	}
	err := s.Touch(ctx, 0, s.held)
	if err == nil {
		s.fresh = now
	}
	return err
}

// handBackAll makes all entries that are pending under the name claimable at once.
func (s *source) handBackAll(ctx context.Context, untried bool) error {
	var ids []wire.ID
	for p, err := range s.Pending(ctx) {
		if err != nil {
			return err
		}
		ids = append(ids, p.ID)
	}
	if untried {
		return s.Release(ctx, ids)
	}
	return s.Touch(ctx, redisgroup.Forever, ids)
}
