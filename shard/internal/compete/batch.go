package compete

import (
	"context"
	"errors"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/ticklane/ticklane/shard/internal/engine"
	"github.com/ticklane/ticklane/shard/internal/plain"
	"github.com/ticklane/ticklane/shard/internal/redisgroup"
	"github.com/ticklane/ticklane/shard/internal/task"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

// passTime is how long a consumer starts calls before it commits.
const passTime = time.Second

// A job is a delivered entry, and what has become of it in the present pass.
type job struct {
	entry *plain.Entry
	key   string
	value []byte
	ext   wire.Ext
	// refused is why the handler is not given it: it is filtered, or dead.
	refused error
	// unpacked is set in place of a record if the entry is only to be unpacked.
	unpacked *unpacked
	outcome  outcome
	pause    time.Duration // before it is delivered again
}

type outcome int

const (
	unfinished outcome = iota
	finished           // handled, a repeat, filtered or dead: to be acknowledged
	failed             // to be delivered again
	gone               // no longer ours
)

func idsOf(jobs []job, o outcome) []wire.ID {
	ids := make([]wire.ID, 0, len(jobs))
	for i := range jobs {
		if jobs[i].outcome == o {
			ids = append(ids, jobs[i].entry.At)
		}
	}
	return ids
}

// work sees a batch through, in as many passes as conflicts make it take.
func (c *consumer) work(calls, commits context.Context, from *source, entries []plain.Entry) error {
	jobs := c.decode(entries)
	defer from.hold(nil)
	for size, again := len(jobs), false; len(jobs) > 0 && calls.Err() == nil; again = true {
		pass := shorten(jobs[:min(size, len(jobs))])
		s, err := c.handle(calls, from, pass)
		if err == nil {
			err = c.settle(commits, from, pass, s)
		}
		if err != nil {
			return err
		}
		// A shorter pass is less likely to be overtaken yet again.
		if again && slices.ContainsFunc(pass, func(j job) bool { return j.outcome == unfinished }) {
			size = (len(pass) + 1) / 2
		}
		from.hold(jobs)
		if err := c.handBack(commits, from, pass); err != nil {
			return err
		}
		jobs = slices.DeleteFunc(jobs, func(j job) bool { return j.outcome != unfinished })
	}
	return nil
}

// handle calls the handler on freshly loaded states, and sets the jobs' outcomes.
func (c *consumer) handle(ctx context.Context, from *source, jobs []job) (*redisgroup.Settlement, error) {
	size := 0
	for i := range jobs {
		size += len(jobs[i].key) + len(jobs[i].value) + len(jobs[i].ext) + 4
	}
	chunk := engine.Chunk{Records: make(wire.Records, 0, size), Tries: make([]engine.Try, 0, len(jobs))}
	called := make([]*job, 0, len(jobs))
	var dead []wire.Message
	for i := range jobs {
		j := &jobs[i]
		switch {
		case j.unpacked != nil:
			j.outcome, dead = finished, append(dead, j.unpacked.dead...)
		case j.refused == nil:
			chunk.Records, called = chunk.Records.Append(j.key, j.value, j.ext), append(called, j)
			chunk.Tries = append(chunk.Tries, engine.Try{ID: j.entry.OwnID(), Attempts: j.entry.Deliveries - 1})
		case errors.Is(j.refused, plain.ErrFiltered):
			j.outcome = finished
		default:
			j.outcome, dead = finished, append(dead, plain.Dead(j.entry, j.key, j.refused, time.Now()))
		}
	}
	chunk.Count, chunk.End.Count = len(called), uint64(len(called))
	states := &stateReads{Task: from.Task, read: map[string]string{}}
	var changes wire.Changes
	err := c.cfg.Retrier.Do(ctx, func() (err error) {
		changes, err = c.cfg.Engines.Once(ctx, states, chunk, passTime)
		return err
	})
	if err != nil {
		return nil, err
	}
	c.batchesFail = changes.BatchFailure != ""
	if c.batchesFail {
		c.cfg.Retrier.Warn("the consumer has to wait", zap.String("reason", changes.BatchFailure))
	}

	// The engine parks what it did not get to finish, and buries whatever failed.
	open := map[wire.ID]error{}
	for _, m := range slices.Concat(changes.Park, changes.Dead) {
		open[m.ID] = m.Cause
	}
	for _, j := range called[:changes.Checkpoint.Count] {
		switch cause, isOpen := open[j.entry.OwnID()]; {
		case !isOpen:
			j.outcome = finished
		case cause == nil:
		case c.cfg.Policy.Judge(j.entry.Deliveries, cause) != engine.Retry:
			j.outcome, dead = finished, append(dead, plain.Dead(j.entry, j.key, cause, time.Now()))
		default:
			j.outcome, j.pause = failed, min(c.cfg.Policy.Pause(j.entry.Deliveries, cause), c.cfg.ClaimAfter)
		}
	}
	changes.Dead, changes.Growth = dead, changes.Growth+wire.SizeOf(dead)-wire.SizeOf(changes.Dead)
	changes.Seen = slices.DeleteFunc(changes.Seen, func(seen wire.Seen) bool { _, ok := open[seen.ID]; return ok })
	return &redisgroup.Settlement{Effects: changes.Effects, Activity: changes.Activity, Read: states.read, Window: c.cfg.Policy.Window}, nil
}

// stateReads remembers the states that it gave out.
type stateReads struct {
	task.Task
	read map[string]string
}

func (s *stateReads) Load(ctx context.Context, keys []string, withStates, withTimers bool, limit int) (states, timers []string, err error) {
	states, timers, err = s.Task.Load(ctx, keys, withStates, withTimers, limit)
	for i, state := range states {
		s.read[keys[i]] = state
	}
	return states, timers, err
}

// handBack lets any consumer claim the failed jobs once their back-off is over.
func (c *consumer) handBack(ctx context.Context, from *source, jobs []job) error {
	byPause := map[time.Duration][]wire.ID{}
	for _, j := range jobs {
		if j.outcome == failed {
			byPause[j.pause] = append(byPause[j.pause], j.entry.At)
		}
	}
	for pause, ids := range byPause {
		if err := c.cfg.Retrier.Do(ctx, func() error { return from.Touch(ctx, c.cfg.ClaimAfter-pause, ids) }); err != nil {
			return err
		}
	}
	return nil
}
