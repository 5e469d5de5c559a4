//go:build unix

package library_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/ticklane/ticklane/integration/internal/audit"
	"github.com/ticklane/ticklane/integration/internal/fleet"
	"github.com/ticklane/ticklane/integration/internal/tally"
	"github.com/ticklane/ticklane/integration/localredis/redistest"
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/control"
)

func TestMain(m *testing.M) { fleet.Main(m) }

// A mode is how a group consumes, and what must be published for it.
type mode struct {
	name       string
	consuming  []shard.Option
	publishing []shard.PublisherOption
	unordered  bool
}

var (
	asEntries = []shard.PublisherOption{shard.AsEntries(nil)}

	ordered   = mode{name: "ordered"}
	routed    = mode{name: "routed", publishing: asEntries}
	competing = mode{name: "competing", publishing: asEntries, unordered: true,
		consuming: []shard.Option{shard.Competing(), shard.ClaimAfter(500 * time.Millisecond), shard.WithAttempts(100)}}
)

// inModes runs a test once for each mode.
func inModes(t *testing.T, modes []mode, test func(*testing.T, mode)) {
	t.Parallel()
	for _, m := range modes {
		t.Run(m.name, func(t *testing.T) {
			t.Parallel()
			test(t, m)
		})
	}
}

// A rig is one topic with its group, seen through a client that no fault touches.
type rig struct {
	*testing.T
	fleet.Group
	mode   mode
	series tally.Series
	rdb    redis.UniversalClient
	topic  *shard.Topic
	admin  *control.Admin
	log    *zap.Logger
	logs   *observer.ObservedLogs
}

func newRig(t *testing.T, rdb redis.UniversalClient, m mode, shards int, opts ...shard.TopicOption) *rig {
	t.Helper()
	core, logs := observer.New(zap.InfoLevel)
	r := &rig{T: t, mode: m, series: tally.Series{Prefix: "k", Keys: 50}, rdb: rdb, log: zap.New(core), logs: logs}
	t.Cleanup(func() {
		if t.Failed() {
			t.Log("the log:\n" + strings.Join(r.lines(), "\n"))
		}
	})
	r.topic = r.open(rdb, append(opts, shard.WithShards(shards))...)
	r.must(tally.Prepare(t.Context(), r.topic, m.consuming...))
	r.Group = fleet.Watch(t, rdb, tally.Topic, tally.Group)
	var err error
	r.admin, err = control.Open(t.Context(), rdb, tally.Topic)
	r.must(err)
	return r
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// open returns the topic on another client.
func (r *rig) open(rdb redis.UniversalClient, opts ...shard.TopicOption) *shard.Topic {
	r.Helper()
	topic, err := shard.Open(r.Context(), rdb, tally.Topic, append(opts, shard.WithLogger(r.log))...)
	r.must(err)
	return topic
}

func (r *rig) connect(o *redis.Options) *redis.Client {
	rdb := redis.NewClient(o)
	r.Cleanup(func() { _ = rdb.Close() })
	return rdb
}

// behindLink returns the topic on a path to addr that can be broken.
func (r *rig) behindLink(addr string) (*shard.Topic, *redistest.Link) {
	link := redistest.NewLink(r, addr)
	return r.open(redistest.Client(r, link.Addr)), link
}

func (r *rig) publisher(topic *shard.Topic) *shard.Publisher {
	return topic.NewPublisher(r.mode.publishing...)
}

// send returns once a part of the series is stored.
func (r *rig) send(pub *shard.Publisher, from, to int) error {
	if err := r.series.Enqueue(r.Context(), pub, from, to); err != nil {
		return err
	}
	return pub.Flush(r.Context())
}

// publish is send, by a new publisher that meets no fault.
func (r *rig) publish(from, to int) {
	r.Helper()
	r.must(r.send(r.publisher(r.topic), from, to))
}

// load publishes the series at a modest pace. Stop returns how many records that came to.
func (r *rig) load(topic *shard.Topic) (stop func() int) {
	const batch = 25
	pub, sent := r.publisher(topic), 0
	publishing := r.start(func(ctx context.Context) error {
		for pace := time.Tick(5 * time.Millisecond); ctx.Err() == nil; <-pace {
			if err := r.send(pub, sent, sent+batch); err != nil && r.Context().Err() == nil {
				return err
			}
			sent += batch
		}
		return nil
	})
	return func() int {
		r.Helper()
		r.must(publishing.stop())
		r.must(pub.Close(r.Context()))
		return sent
	}
}

// A task is a goroutine that ends with the test at the latest.
type task struct {
	rig    *rig
	cancel context.CancelFunc
	done   chan struct{}
	err    error
	asked  bool
}

func (r *rig) start(run func(context.Context) error) *task {
	ctx, cancel := context.WithCancel(r.Context())
	k := &task{rig: r, cancel: cancel, done: make(chan struct{})}
	go func() {
		defer close(k.done)
		k.err = run(ctx)
	}()
	r.Cleanup(func() {
		<-k.done
		if k.err != nil && !k.asked {
			r.Errorf("a task failed: %v", k.err)
		}
	})
	return k
}

func (k *task) wait() error {
	k.rig.Helper()
	redistest.Await(k.rig, "a task has ended", k.done)
	k.asked = true
	return k.err
}

func (k *task) stop() error {
	k.rig.Helper()
	k.cancel()
	return k.wait()
}

// join starts a member.
func (r *rig) join(topic *shard.Topic, handler shard.Handler[tally.State], opts ...shard.Option) *task {
	return r.start(func(ctx context.Context) error {
		return shard.Consume(ctx, topic, tally.Group, handler, slices.Concat(r.mode.consuming, opts)...)
	})
}

// drain runs a member until the group has caught up.
func (r *rig) drain() {
	r.Helper()
	r.must(r.join(r.topic, tally.Handle, shard.Drain()).wait())
}

func (r *rig) lines() (lines []string) {
	for _, e := range r.logs.All() {
		lines = append(lines, fmt.Sprint(e.Level, " ", e.Message, " ", e.ContextMap()))
	}
	return lines
}

// awaitLog returns once one line of the log has all of the parts.
func (r *rig) awaitLog(parts ...string) {
	r.Helper()
	redistest.Eventually(r, fmt.Sprintf("the log has %q", parts), func() bool {
		return slices.ContainsFunc(r.lines(), func(line string) bool {
			return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(line, part) })
		})
	})
}

// wantClean waits for the group, and checks that it committed the series' first
// n records once each, and in order if it is ordered, but for the exceptions.
func (r *rig) wantClean(n int, exceptions ...audit.Finding) {
	r.Helper()
	r.AwaitCaughtUp()
	found, err := audit.Check(r.Context(), r.rdb, tally.Topic, tally.Group, r.series.Sent(n))
	r.must(err)
	found = slices.DeleteFunc(found, func(f audit.Finding) bool { return r.mode.unordered && f.Kind == audit.Swap })
	if !slices.Equal(found, exceptions) {
		r.Errorf("the audit of %d records found %v, want %v", n, found, exceptions)
	}
}

func (r *rig) wantError(err error, parts ...string) {
	r.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			r.Errorf("error = %v, want %q in it", err, part)
		}
	}
}

// reasonToWait returns what Flush says to a caller who has no time.
func reasonToWait(ctx context.Context, pub *shard.Publisher) error {
	ctx, cancel := context.WithCancel(ctx)
	cancel()
	return pub.Flush(ctx)
}
