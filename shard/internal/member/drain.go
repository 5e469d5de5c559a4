package member

import (
	"context"
	"slices"
	"time"

	"github.com/ticklane/ticklane/shard/internal/engine"
	"github.com/ticklane/ticklane/shard/internal/plain"
	"github.com/ticklane/ticklane/shard/internal/sched"
	"github.com/ticklane/ticklane/shard/internal/task"
	"github.com/ticklane/ticklane/shard/internal/topology"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

// drain returns once the group has finished what was stored at the call, and what follows from that. It goes the
// way that records do: through the plain stream, the shards, the timers and the outboxes. Each stage ends at what it had when its turn came.
func (m *member) drain(ctx context.Context) error {
	err := m.retrier.Do(ctx, func() error { return m.retryHeld(ctx) })
	for hops, returned := 0, int64(0); err == nil && hops <= engine.MaxHops; hops++ {
		before := returned
		if returned, err = m.drainOnce(ctx); returned == before {
			break
		}
	}
	return err
}

// drainOnce returns how many records the group has ever sent back to its own topic.
func (m *member) drainOnce(ctx context.Context) (returned int64, err error) {
	if reader, ok := task.PlainReader(m.group); ok {
		err = m.drainPlain(ctx, reader)
	}
	if err == nil && !m.group.Competing() {
		err = m.drainShards(ctx)
	}
	if err == nil {
		err = m.retrier.Do(ctx, func() error { return m.topic.Look(ctx, m.topic.Home()) })
	}
	for _, g := range m.movers() {
		var s task.Survey
		if err == nil {
			s, err = m.awaitRead(ctx, g)
		}
		for i := 0; i < len(s.Shards) && g.Topic.Destination() == m.topic.Name; i++ {
			returned += s.Shards[i].Handled
		}
	}
	return returned, err
}

func (m *member) drainPlain(ctx context.Context, reader task.Task) error {
	var goal plain.Measure
	var read wire.Micros
	err := m.retrier.Do(ctx, func() (err error) {
		goal, err = plain.TakeMeasure(ctx, m.topic)
		return err
	})
	if err != nil {
		return err
	}
	return m.poll(ctx, func() (bool, error) {
		p, err := reader.SurveyPlain(ctx, false)
		if err != nil || p.Unread > 0 && p.First.Compare(goal.Last) <= 0 {
			return false, err
		}
		if read == 0 { // by now the inbox has the records of those entries
			read = p.Now
		}
		return p.Inbox == 0 || p.InboxSince > read, nil
	})
}

func (m *member) drainShards(ctx context.Context) error {
	s, err := m.awaitRead(ctx, m.group)
	if err != nil {
		return err
	}
	read := s.Now()
	s, err = m.awaitShards(ctx, m.group, func(p task.Progress) bool { return p.Settled(read) })
	if err != nil {
		return err
	}
	cutoff := s.Now() + wire.Micros(m.cfg.DrainDelay.Microseconds())
	_, err = m.awaitShards(ctx, m.group, func(p task.Progress) bool { return p.Due > cutoff && p.Settled(cutoff) })
	return err
}

// awaitRead returns once a group has read what its shards have now.
func (m *member) awaitRead(ctx context.Context, g *topology.Group) (task.Survey, error) {
	goals := map[string]int64{}
	return m.awaitShards(ctx, g, func(p task.Progress) bool {
		if _, known := goals[p.Stream]; !known {
			goals[p.Stream] = p.Read + p.Unread
		}
		return p.Read >= goals[p.Stream]
	})
}

// awaitShards returns once a group has crossed any reshard, and each of its shards is done or cannot go on for its held records.
func (m *member) awaitShards(ctx context.Context, g *topology.Group, done func(task.Progress) bool) (s task.Survey, err error) {
	err = m.poll(ctx, func() (bool, error) {
		if s, err = task.SurveyShards(ctx, g, false); err != nil {
			return false, err
		}
		jammed := func(p task.Progress) bool { return p.Jammed && p.Inbox == 0 }
		left := slices.DeleteFunc(slices.Clone(s.Shards), func(p task.Progress) bool { return done(p) || jammed(p) })
		return len(left) == 0 && (len(s.Later) == 0 || slices.ContainsFunc(s.Shards, jammed)), nil
	})
	return s, err
}

func (m *member) poll(ctx context.Context, ask func() (bool, error)) error {
	for s := m.cfg.Scheduler; ; {
		began, done := s.Now(), false
		err := m.retrier.Do(ctx, func() (err error) {
			done, err = ask()
			return err
		})
		if err != nil || done {
			return err
		}
		// Asking takes a tenth of the time. A busy process is slow to ask, and must still end promptly.
		if !sched.Sleep(ctx, s, min(max(20*time.Millisecond, 10*s.Now().Sub(began)), 200*time.Millisecond)) {
			return ctx.Err()
		}
	}
}

// retryHeld gives the held records fresh attempts, whoever owns them, but for one that kills the process.
func (m *member) retryHeld(ctx context.Context) error {
	for _, k := range task.All(m.group) {
		for letter, err := range k.Held(ctx) {
			if err == nil && letter.Reason != engine.ErrFatalRecord.Error() {
				err = letter.Retry(ctx)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}
