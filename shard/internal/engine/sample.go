package engine

import (
	"time"

	"github.com/ticklane/ticklane/shard/internal/wire"
)

// Two looks at the clock cost as much as a quick call. So after a call that
// took less than quickCall, only one in sampleEvery is timed.
const (
	quickCall   = 20 * time.Microsecond
	sampleEvery = 256
)

type sampler struct{ every, passed int }

// due reports whether to time a call. The few of one addressed record all are.
func (s *sampler) due(calls []Call) bool {
	if addressed(calls) {
		return true
	}
	s.passed += len(calls)
	return s.passed >= s.every
}

func addressed(calls []Call) bool {
	return len(calls) == 1 && len(calls[0].ext) > 0 && calls[0].ext.Addressee() != ""
}

// timed is invoke, with a sample of how long it took for each record.
func (e *engine[S]) timed(w *worker[S]) error {
	sample := wire.Sample{Calls: 1, Addressed: addressed(w.calls)}
	if !sample.Addressed {
		sample.Calls, e.pool.sampler.passed = e.pool.sampler.passed, 0
	}
	start := e.cfg.Scheduler.Now()
	err := e.invoke(w)
	sample.Took = e.cfg.Scheduler.Now().Sub(start) / time.Duration(len(w.calls))
	if e.pool.sampler.every = 1; sample.Took < quickCall {
		e.pool.sampler.every = sampleEvery
	}
	e.pending.changes.Calls = append(e.pending.changes.Calls, sample)
	return err
}
