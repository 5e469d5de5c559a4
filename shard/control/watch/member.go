package watch

import (
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/ticklane/ticklane/shard"
)

// Member returns the options that make a member count what it does. Kind names
// its records, such as "tick"; those addressed to its group are "rule". Call it once.
func (m *Monitor) Member(kind string) []shard.Option {
	m.owned = new(sync.Map)
	with := promauto.With(m.labelled)
	counter := func(name, help string) prometheus.Counter {
		return with.NewCounter(prometheus.CounterOpts{Name: name, Help: help})
	}
	histogram := func(name, help string, labels prometheus.Labels) *histogram {
		h := newHistogram(prometheus.NewDesc(name, help, nil, labels))
		m.labelled.MustRegister(h)
		return h
	}
	const handling = "How long the handler took for a record."
	var (
		commits    = counter("commits_total", "Commits that this member landed.")
		handled    = counter("handled_total", "Records that this member handled and committed.")
		failed     = counter("errors_total", "Calls of the handler that failed.")
		retried    = counter("retries_total", "Calls of the handler that came after a failure.")
		duplicates = counter("duplicates_total", "Records that this member dropped for their idempotency key.")
		lost       = counter("lost_total", "Records that this member found to be missing.")
		dead       = counter("dead_total", "Records that this member gave up on.")
		changes    = counter("lease_changes_total", "Shards that this member gained or lost.")
		owned      = with.NewGauge(prometheus.GaugeOpts{Name: "shards_owned", Help: "Shards that this member owns."})
		calls      = histogram("handle_seconds", handling, prometheus.Labels{"kind": kind})
		addressed  = histogram("handle_seconds", handling, prometheus.Labels{"kind": "rule"})
		latency    = histogram("latency_seconds", "How long a record took from reaching Redis to its commit.", nil)
	)
	return []shard.Option{
		shard.OnCommit(func(c shard.Commit) {
			commits.Inc()
			handled.Add(float64(c.Handled))
			failed.Add(float64(c.Failed))
			retried.Add(float64(c.Retried))
			duplicates.Add(float64(c.Duplicates))
			lost.Add(float64(c.Lost))
			dead.Add(float64(c.Dead))
			calls.observe(c.Calls)
			addressed.observe(c.AddressedCalls)
			latency.observe(c.Latencies)
		}),
		shard.OnLease(func(shard int, held bool) {
			m.owned.Store(shard, held)
			changes.Inc()
			if held {
				owned.Inc()
			} else {
				owned.Dec()
			}
		}),
	}
}
