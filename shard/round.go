package shard

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/ticklane/ticklane/shard/internal/engine"
	"github.com/ticklane/ticklane/shard/internal/store"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

// roundTime is how long a competing consumer starts calls before it commits.
const roundTime = time.Second

// A job is a delivered entry, and what has become of it in the present round.
type job struct {
	*store.PlainEntry
	record
	outcome outcome
}

type outcome int

const (
	unfinished outcome = iota
	finished           // handled, a repeat or dead: to be acknowledged
	failed             // to be delivered again
	gone               // no longer ours
)

// work sees a batch through, in as many rounds as conflicts make it take.
func (c *consumer[S]) work(calls, commits context.Context, entries []store.PlainEntry) error {
	jobs, refusals := c.sort(entries)
	c.hold(refsOf(jobs, unfinished))
	defer c.hold(nil)
	if err := c.refuse(commits, refusals); err != nil {
		return err
	}

	for size, again := len(jobs), false; len(jobs) > 0 && calls.Err() == nil; again = true {
		round := jobs[:min(size, len(jobs))]
		s, err := c.handle(calls, round)
		if err == nil {
			err = c.settle(commits, round, s)
		}
		if err != nil {
			return err
		}
		// A shorter round is less likely to be overtaken yet again.
		if again && slices.ContainsFunc(round, func(j job) bool { return j.outcome == unfinished }) {
			size = (len(round) + 1) / 2
		}
		c.hold(refsOf(jobs, unfinished))
		if err := c.handBack(commits, round); err != nil {
			return err
		}
		jobs = slices.DeleteFunc(jobs, func(j job) bool { return j.outcome != unfinished })
	}
	return nil
}

// A refusal is an entry that the handler is not given: it is filtered, or dead.
type refusal struct {
	*store.PlainEntry
	key   string
	cause error
}

// sort parts the entries for the handler from the others.
func (c *consumer[S]) sort(entries []store.PlainEntry) (jobs []job, refusals []refusal) {
	jobs = make([]job, 0, len(entries))
	exts := make(wire.Ext, 0, 12*len(entries))
	for i := range entries {
		e := &entries[i]
		r, err := c.decoder().decode(e, exts)
		exts = r.ext[len(r.ext):]
		if earlier := e.Deliveries - 1; err == nil && earlier >= c.Attempts && earlier > c.suspectAfter() {
			e.Deliveries, err = earlier, fmt.Errorf("delivered %d times, and never acknowledged", earlier)
		}
		if err == nil {
			jobs = append(jobs, job{PlainEntry: e, record: r})
		} else {
			refusals = append(refusals, refusal{e, r.key, err})
		}
	}
	return jobs, refusals
}

// refuse acknowledges those of the entries that are still ours, and buries the dead.
func (c *consumer[S]) refuse(ctx context.Context, refusals []refusal) error {
	for len(refusals) > 0 {
		var s store.Settlement
		var ids []ID
		for _, r := range refusals {
			if s.Refs, ids = append(s.Refs, r.Ref), append(ids, r.Origin); !errors.Is(r.cause, ErrFiltered) {
				s.Dead = append(s.Dead, deadLetter(r.PlainEntry, r.key, r.cause))
			}
		}
		err := c.commit(ctx, &s, ids)
		conflict, ok := errors.AsType[store.ConflictError](err)
		if !ok {
			return err
		}
		taken := setOf(conflict.Gone)
		refusals = slices.DeleteFunc(refusals, func(r refusal) bool { return taken[r.Ref] })
	}
	return nil
}

// handle calls the handler on freshly loaded states, and sets the jobs' outcomes.
func (c *consumer[S]) handle(ctx context.Context, jobs []job) (*store.Settlement, error) {
	b := engine.Batch{Count: len(jobs), Tries: make([]engine.Try, len(jobs)), End: wire.Position{Count: uint64(len(jobs))}}
	for i, j := range jobs {
		b.Records = b.Records.Append(j.key, j.value, j.ext)
		b.Tries[i] = engine.Try{ID: j.Origin, Attempts: j.Deliveries - 1}
	}
	states := &witness{Lane: c.Lane, read: map[string]string{}}
	var changes wire.Changes
	err := c.persist(ctx, func() (err error) {
		changes, err = engine.Once(ctx, c.engines, states, b, roundTime)
		return err
	})
	if err != nil {
		return nil, err
	}

	// The engine parks what it did not get to finish, and buries whatever failed.
	open := map[wire.ID]error{}
	for _, l := range slices.Concat(changes.Park, changes.Dead) {
		open[l.ID] = l.Cause
	}
	s := &store.Settlement{Effects: changes.Effects, Activity: changes.Activity, Read: states.read, Window: c.Window}
	s.Dead = nil
	s.Seen = slices.DeleteFunc(s.Seen, func(seen wire.Seen) bool { _, ok := open[seen.ID]; return ok })
	for i := range changes.Checkpoint.Count {
		j := &jobs[i]
		switch cause, isOpen := open[j.Origin]; {
		case !isOpen:
			j.outcome = finished
		case cause == nil:
		case engine.IsPermanent(cause) || j.Deliveries >= c.Attempts:
			j.outcome, s.Dead = finished, append(s.Dead, deadLetter(j.PlainEntry, j.key, cause))
		default:
			j.outcome = failed
		}
	}
	return s, nil
}

// A witness remembers the states that it gave out.
type witness struct {
	store.Lane
	read map[string]string
}

func (w *witness) States(ctx context.Context, keys []string) ([]string, error) {
	states, err := w.Lane.States(ctx, keys)
	for i, state := range states {
		w.read[keys[i]] = state
	}
	return states, err
}

// settle commits the finished jobs. Those of a key that another consumer has
// changed meanwhile become unfinished again, and the rest is committed.
func (c *consumer[S]) settle(ctx context.Context, jobs []job, s *store.Settlement) error {
	for {
		var ids []ID
		ids, s.Arrivals = c.arrivals(jobs)
		if s.Refs = refsOf(jobs, finished); len(s.Refs) == 0 {
			c.observe(Commit{Shard: store.Plain}, s.Activity, time.Time{}) // the calls that failed
			return nil
		}
		s.Handled = len(s.Refs) - len(s.Dead) - len(s.Repeats)
		err := c.commit(ctx, s, ids)
		conflict, ok := errors.AsType[store.ConflictError](err)
		if !ok {
			return err
		}
		stale, taken := setOf(conflict.Stale), setOf(conflict.Gone)
		for i, j := range jobs {
			if taken[j.Ref] {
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

// arrivals says which jobs are finished and when they reached Redis, if anyone is to be told.
func (c *consumer[S]) arrivals(jobs []job) (ids []ID, all []wire.Arrival) {
	if !c.Timed {
		return nil, nil
	}
	ids = make([]ID, 0, len(jobs))
	for i := range jobs {
		if jobs[i].outcome != finished {
			continue
		}
		if at := time.UnixMilli(int64(jobs[i].Origin.Major)); len(all) == 0 || !all[len(all)-1].At.Equal(at) {
			all = append(all, wire.Arrival{At: at})
		}
		all[len(all)-1].Records++
		ids = append(ids, jobs[i].Origin)
	}
	return ids, all
}

func (c *consumer[S]) commit(ctx context.Context, s *store.Settlement, ids []ID) error {
	err := c.persist(ctx, func() error { return c.Settle(ctx, s) })
	if err == nil {
		c.mourn(s.Dead)
		c.observe(Commit{Shard: store.Plain, Entries: ids, Handled: s.Handled, Duplicates: len(s.Repeats), Dead: len(s.Dead)}, s.Activity, s.Committed)
	}
	return err
}

// handBack lets any consumer claim the failed jobs once their back-off is over.
func (c *consumer[S]) handBack(ctx context.Context, jobs []job) error {
	byPause := map[time.Duration][]string{}
	for _, j := range jobs {
		if j.outcome == failed {
			pause := min(c.Backoff(j.Deliveries), c.claimAfter)
			byPause[pause] = append(byPause[pause], j.Ref)
		}
	}
	for pause, refs := range byPause {
		if err := c.persist(ctx, func() error { return c.Touch(ctx, c.claimAfter-pause, refs) }); err != nil {
			return err
		}
	}
	return nil
}

func refsOf(jobs []job, o outcome) []string {
	refs := make([]string, 0, len(jobs))
	for i := range jobs {
		if jobs[i].outcome == o {
			refs = append(refs, jobs[i].Ref)
		}
	}
	return refs
}

func setOf(items []string) map[string]bool {
	set := make(map[string]bool, len(items))
	for _, item := range items {
		set[item] = true
	}
	return set
}
