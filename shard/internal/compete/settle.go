package compete

import (
	"context"
	"errors"
	"slices"

	"go.uber.org/zap"

	"github.com/ticklane/ticklane/shard/internal/plain"
	"github.com/ticklane/ticklane/shard/internal/redisgroup"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

// settle commits the finished jobs. Those of a key that another consumer has
// changed meanwhile become unfinished again, and the rest is committed.
func (c *consumer) settle(ctx context.Context, from *source, jobs []job, s *redisgroup.Settlement) error {
	for {
		report := c.describe(jobs, s)
		if len(s.Entries) == 0 {
			c.cfg.Report(report) // the calls that failed
			return nil
		}
		err := c.cfg.Retrier.Do(ctx, func() error { return from.Settle(ctx, s) })
		report.Landed = s.Committed
		if err == nil {
			c.cfg.Report(report)
			return nil
		}
		stale, taken := map[string]bool{}, map[wire.ID]bool{}
		if conflict, ok := errors.AsType[redisgroup.ConflictError](err); ok {
			for _, key := range conflict.Stale {
				stale[key] = true
			}
			for _, text := range conflict.Gone {
				id, _ := wire.ParseID(text) // it is one of ours
				taken[id] = true
			}
		} else if acked, ok := errors.AsType[redisgroup.AckedError](err); !ok {
			return err
		} else if err := c.acknowledgeAgain(ctx, from, jobs, acked, taken); err != nil {
			return err
		}
		for i, j := range jobs {
			if taken[j.entry.At] {
				jobs[i].outcome, stale[j.key] = gone, true
			}
		}
		for i, j := range jobs {
			if j.outcome == finished && stale[j.key] {
				jobs[i].outcome = unfinished
			}
		}
		s.Discard(stale)
	}
}

// describe gives s the finished jobs' entries, and returns the report of its commit.
func (c *consumer) describe(jobs []job, s *redisgroup.Settlement) wire.Report {
	r := wire.Report{Shard: wire.Plain, Duplicates: len(s.Repeats), Dead: s.Dead, Activity: s.Activity}
	s.Entries, s.Handled, r.Arrivals = make([]*plain.Entry, 0, len(jobs)), -len(s.Dead)-len(s.Repeats), nil
	s.Unpacked = nil
	if c.cfg.Policy.Timed {
		r.Entries = make([]wire.ID, 0, len(jobs))
	}
	for i := range jobs {
		j := &jobs[i]
		if j.outcome != finished {
			continue
		}
		s.Entries = append(s.Entries, j.entry)
		if j.unpacked != nil {
			s.Unpacked, s.Handled = append(s.Unpacked, j.unpacked.records...), s.Handled+len(j.unpacked.dead)
			continue
		}
		if j.refused == nil || !errors.Is(j.refused, plain.ErrFiltered) {
			s.Handled++
		}
		if !c.cfg.Policy.Timed {
			continue
		}
		r.Entries = append(r.Entries, j.entry.ID)
		if j.refused == nil {
			if at := wire.TimeOf(j.entry.ID); len(r.Arrivals) == 0 || !r.Arrivals[len(r.Arrivals)-1].At.Equal(at) {
				r.Arrivals = append(r.Arrivals, wire.Arrival{At: at})
			}
			r.Arrivals[len(r.Arrivals)-1].Records++
		}
	}
	r.Handled = s.Handled
	return r
}

// acknowledgeAgain gets rid of the entries that Redis has delivered once more after their commit.
func (c *consumer) acknowledgeAgain(ctx context.Context, from *source, jobs []job, acked redisgroup.AckedError, taken map[wire.ID]bool) error {
	again := &redisgroup.Settlement{Again: true}
	for j := range slices.Values(jobs) {
		if at := j.entry.At; at.Compare(acked.First) >= 0 && at.Compare(acked.Last) <= 0 {
			again.Entries, taken[at] = append(again.Entries, j.entry), true
		}
	}
	c.cfg.Retrier.Warn("entries that are committed were delivered again, as after XGROUP SETID, and their effects are dropped",
		zap.Stringer("first", acked.First), zap.Stringer("last", acked.Last))
	return c.cfg.Retrier.Do(ctx, func() error { return from.Settle(ctx, again) })
}
