package watch

import (
	"context"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/ticklane/ticklane/shard/admin"
	"github.com/ticklane/ticklane/shard/control"
)

// A groupCollector asks Redis about the whole group. While that fails, it has only redis_up.
type groupCollector struct{ *Monitor }

// Describe tells nothing, since what there is depends on the answer.
func (groupCollector) Describe(chan<- *prometheus.Desc) {}

func (c groupCollector) Collect(metrics chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), askTimeout)
	defer cancel()
	err := c.collect(ctx, metrics)
	emitter{metrics: metrics}.gauge("redis_up", "Whether Redis described the group in time for this scrape.", truth(err == nil))
}

func (c groupCollector) collect(ctx context.Context, metrics chan<- prometheus.Metric) error {
	ops, err := c.open(ctx)
	if err != nil {
		return err
	}
	status, err := ops.Status(ctx, c.group)
	if err != nil {
		return err
	}
	traffic, err := ops.Traffic(ctx)
	if err != nil {
		return err
	}
	e := emitter{metrics: metrics}
	e.group(status)
	for _, s := range status.Shards {
		e.of(strconv.Itoa(s.Shard)).gauge("shard_lag_records", "Records of a shard that the group has yet to finish.", float64(s.Lag))
	}
	e.of("plain").flow(traffic.Plain)
	for i, f := range traffic.Shards {
		e.of(strconv.Itoa(i)).flow(f)
	}
	return nil
}

type emitter struct {
	metrics chan<- prometheus.Metric
	labels  prometheus.Labels
}

func (e emitter) of(shard string) emitter {
	return emitter{e.metrics, prometheus.Labels{"shard": shard}}
}

func (e emitter) gauge(name, help string, value float64) {
	e.metrics <- prometheus.MustNewConstMetric(prometheus.NewDesc(name, help, nil, e.labels), prometheus.GaugeValue, value)
}

func (e emitter) counter(name, help string, value int64) {
	e.metrics <- prometheus.MustNewConstMetric(prometheus.NewDesc(name, help, nil, e.labels), prometheus.CounterValue, float64(value))
}

func (e emitter) flow(f control.Flow) {
	e.counter("published_total", "Records that reached a shard, or entries the plain stream.", f.Added)
	e.gauge("retained_records", "Records that a shard retains, or entries the plain stream.", float64(f.Length))
}

func (e emitter) group(s admin.Status) {
	var oldest time.Duration
	for _, m := range s.Members {
		oldest = max(oldest, m.Oldest)
	}
	e.gauge("members", "Live members of the group.", float64(s.Live()))
	e.gauge("lag_records", "Records that the group has yet to finish, unrouted ones included.", float64(s.Lag))
	e.gauge("lag_seconds", "Age of the oldest record that the group has yet to finish.", s.Age.Seconds())
	e.gauge("silence_seconds", "Time since a record was last published to the topic, or else since it was created.", s.Silence.Seconds())
	e.gauge("router_lag_records", "Plain entries that have yet to be moved into the shards.", float64(s.Router.Lag))
	e.gauge("pending_records", "Entries that competing consumers have yet to acknowledge.", float64(s.Pending))
	e.gauge("pending_oldest_seconds", "Age of the oldest pending entry.", oldest.Seconds())
	e.gauge("parked_records", "Records that wait behind a failing or slow one of their key.", float64(s.Parked))
	e.gauge("dead_letters", "Dead letters that are stored.", float64(s.Dead))
	e.gauge("held_keys", "Keys that wait for a dead letter.", float64(s.Held))
	e.gauge("timers", "Timers that wait, due or not.", float64(s.Timers))
	e.gauge("timers_overdue_seconds", "How long the oldest timer has been due.", s.Overdue.Seconds())
	e.gauge("halted", "Whether reading has stopped somewhere until someone mends it.", truth(s.Halted != ""))
	e.gauge("stalled", "Whether records wait somewhere and none is committed. Status and the log say why.", truth(s.Stalled != ""))
	e.gauge("paused", "Whether the group is paused.", truth(s.Paused))
	e.gauge("publishers_paused", "Whether the topic's publishers are paused.", truth(s.PublishersPaused))
	e.counter("group_lost_total", "Records that were removed before the group or the router read them.", s.Lost)
	e.counter("refused_commits_total", "Commits of the group that came from a former owner.", s.Refused)
}

func truth(b bool) float64 {
	if b {
		return 1
	}
	return 0
}
