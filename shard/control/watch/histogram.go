package watch

import (
	"slices"
	"sync"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/ticklane/ticklane/shard"
)

// bounds are the buckets' upper ends, in seconds: a quick handler takes under a
// microsecond, and a backlog minutes.
var bounds = [...]float64{1e-6, 1e-5, 1e-4, .00025, .0005, .001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30, 60, 300}

// A histogram takes one observation for many records, which Prometheus's own cannot.
type histogram struct {
	desc *prometheus.Desc

	mu     sync.Mutex
	counts [len(bounds) + 1]uint64
	sum    float64
}

func newHistogram(desc *prometheus.Desc) *histogram { return &histogram{desc: desc} }

func (h *histogram) observe(timings []shard.Timing) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, t := range timings {
		seconds := t.Duration.Seconds()
		bucket, _ := slices.BinarySearch(bounds[:], seconds)
		h.counts[bucket] += uint64(t.Count)
		h.sum += seconds * float64(t.Count)
	}
}

func (h *histogram) Describe(descs chan<- *prometheus.Desc) { descs <- h.desc }

func (h *histogram) Collect(metrics chan<- prometheus.Metric) {
	h.mu.Lock()
	counts, sum := h.counts, h.sum
	h.mu.Unlock()
	buckets, below := map[float64]uint64{}, uint64(0)
	for i, bound := range bounds {
		below += counts[i]
		buckets[bound] = below
	}
	metrics <- prometheus.MustNewConstHistogram(h.desc, below+counts[len(bounds)], sum, buckets)
}
