// Package watch gives a process its Prometheus metrics and its probes. It serves package monitor
// and the ticklane command, and is not for users.
//
// Counters and histograms are of this process. Gauges are read from Redis at
// each scrape and describe the whole group, so every process has the same.
package watch

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/ticklane/ticklane/shard/admin"
	"github.com/ticklane/ticklane/shard/control"
)

const (
	// askTimeout is how long a scrape or a probe waits for Redis.
	askTimeout = 2 * time.Second
	maxScrapes = 8
)

// A Monitor watches one group.
type Monitor struct {
	// Held, if set, tells why the process can do no work although its group is in order.
	Held func() error

	group    string
	open     func(context.Context) (*control.Admin, error)
	registry *prometheus.Registry
	labelled prometheus.Registerer
	// owned says of each shard whether the process holds it. It is nil unless that is a member.
	owned *sync.Map
}

// New returns a Monitor of a group, whose topic open returns once that exists.
func New(topic, group string, open func(context.Context) (*control.Admin, error)) *Monitor {
	m := &Monitor{group: group, open: open, registry: prometheus.NewRegistry()}
	m.registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	m.labelled = m.under(topic)
	m.labelled.MustRegister(groupCollector{m})
	return m
}

// A Source is a topic that the group reads, which Open returns once it exists.
type Source struct {
	Topic string
	Open  func(context.Context) (*control.Admin, error)
}

// Add adds the gauges of the group of the same name on another topic.
func (m *Monitor) Add(s Source) {
	m.under(s.Topic).MustRegister(groupCollector{&Monitor{group: m.group, open: s.Open}})
}

func (m *Monitor) under(topic string) prometheus.Registerer {
	labels := prometheus.Labels{"topic": labelValue(topic), "group": labelValue(m.group)}
	return prometheus.WrapRegistererWith(labels, prometheus.WrapRegistererWithPrefix("ticklane_", m.registry))
}

// Counter adds a counter, and returns the function that counts one.
func (m *Monitor) Counter(name, help string) func() {
	return promauto.With(m.labelled).NewCounter(prometheus.CounterOpts{Name: name, Help: help}).Inc
}

// Route adds /metrics, /healthz and /readyz.
func (m *Monitor) Route(mux *http.ServeMux) {
	mux.Handle("GET /metrics", promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{MaxRequestsInFlight: maxScrapes}))
	// A restart would not mend Redis, so being alive does not depend on it.
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, r *http.Request) {
		if err := m.ready(r.Context()); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})
}

// ready asks for no shard: a spare member must not hold up a rolling deploy,
// nor may a new one wait for the mending of a shard that an old one has.
func (m *Monitor) ready(ctx context.Context) error {
	if m.Held != nil {
		if err := m.Held(); err != nil {
			return err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	ops, err := m.open(ctx)
	if err != nil {
		return err
	}
	groups, err := ops.Groups(ctx)
	if err == nil && !slices.Contains(groups, m.group) {
		err = fmt.Errorf("group %q does not exist yet", m.group)
	}
	if err != nil || m.owned == nil {
		return err
	}
	status, err := ops.Status(ctx, m.group)
	if err == nil && m.sharesInStall(status) {
		err = fmt.Errorf("the group is stalled: %s", status.Stalled)
	}
	return err
}

// sharesInStall reports whether the group is stalled, unless that is wanted or all in other members' shards.
func (m *Monitor) sharesInStall(s admin.Status) bool {
	held := func(one admin.Shard) bool {
		held, _ := m.owned.Load(one.Shard)
		return held == true
	}
	name := "" // under which the member owns shards, and so perhaps the router
	if i := slices.IndexFunc(s.Shards, held); i >= 0 {
		name = s.Shards[i].Owner
	}
	ours := func(one admin.Shard) bool {
		return one.Stalled != "" && (one.Owner == "" || held(one) || one.Shard < 0 && one.Owner == name)
	}
	return s.Stalled != "" && !s.Paused && (len(s.Shards) == 0 || ours(s.Router) || slices.ContainsFunc(s.Shards, ours))
}

func labelValue(name string) string { return strings.ToValidUTF8(name, "\ufffd") }
