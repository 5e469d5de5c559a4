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

// due reports whether to time a call. The few with addressed records all are.
func (s *sampler) due(calls []Call) bool {
	n := addressed(calls)
	s.passed += len(calls) - n
	return n > 0 || s.passed >= s.every
}

func addressed(calls []Call) (n int) {
	for i := range calls {
		if len(calls[i].ext) > 0 && calls[i].ext.Addressed() {
			n++
		}
	}
	return n
}

// timed is invoke, with a sample of how long it took for each record.
func (e *engine[S]) timed(w *worker[S]) error {
	addressed, others := addressed(w.calls), 0
	if addressed < len(w.calls) {
		others, e.pool.sampler.passed = e.pool.sampler.passed, 0
	}
	start := e.cfg.Scheduler.Now()
	err := e.invoke(w)
	took := e.cfg.Scheduler.Now().Sub(start) / time.Duration(len(w.calls))
	e.pool.sampler.every = 1
	if took < quickCall {
		e.pool.sampler.every = sampleEvery
	}
	for _, sample := range []wire.Sample{{Took: took, Calls: others}, {Took: took, Calls: addressed, Addressed: true}} {
		if sample.Calls > 0 {
			e.pending.changes.Calls = append(e.pending.changes.Calls, sample)
		}
	}
	return err
}
