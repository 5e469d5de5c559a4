package shard_test

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
	"go.uber.org/goleak"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/ticklane/ticklane/integration/localredis/redistest"
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/admin"
	"github.com/ticklane/ticklane/shard/control"
	"github.com/ticklane/ticklane/shard/internal/topology"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m, goleak.IgnoreCurrent()) }

const (
	topicName = "orders"
	groupName = "billing"
)

// A fixture is a topic on a server of its own.
type fixture struct {
	testing.TB
	topic *shard.Topic
	rdb   redis.UniversalClient
	logs  *observer.ObservedLogs
}

func newFixture(t testing.TB, shards int) *fixture {
	t.Helper()
	return fixtureOn(t, redistest.Client(t, redistest.Addr(t)), shards)
}

func realFixture(t testing.TB, shards int) *fixture {
	t.Helper()
	return fixtureOn(t, redistest.Client(t, redistest.RealAddr(t)), shards)
}

// slottedFixture has each shard in a slot of its own, as on a Cluster.
func slottedFixture(t testing.TB, shards int) *fixture {
	t.Helper()
	return fixtureOn(t, redistest.Client(t, redistest.Addr(t)), shards, shard.WithSlots(shards))
}

func fixtureOn(t testing.TB, rdb redis.UniversalClient, shards int, opts ...shard.TopicOption) *fixture {
	t.Helper()
	core, logs := observer.New(zap.InfoLevel)
	topic, err := shard.Open(t.Context(), rdb, topicName, append(opts, shard.WithShards(shards), shard.WithLogger(zap.New(core)))...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if t.Failed() {
			all := logs.All()
			for _, e := range all[max(0, len(all)-30):] {
				t.Log(e.Message, e.ContextMap())
			}
		}
	})
	return &fixture{TB: t, topic: topic, rdb: rdb, logs: logs}
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func key(i int) string { return "key-" + strconv.Itoa(i) }

// publish gives each of so many keys the numbers from..to as records.
func (f *fixture) publish(keys, from, to int, opts ...shard.PublisherOption) {
	f.Helper()
	pub := f.topic.NewPublisher(opts...)
	for n := from; n <= to; n++ {
		for k := range keys {
			f.must(pub.Enqueue(f.Context(), key(k), strconv.AppendInt(nil, int64(n), 10)))
		}
	}
	f.must(pub.Close(f.Context()))
}

// A tally is the state of a key whose records are 1, 2, 3 and so on.
type tally struct{ Count, Sum, Last, Disorder int }

func number(r *shard.Record) int {
	n, _ := strconv.Atoi(string(r.Value()))
	return n
}

func count(_ context.Context, r *shard.Record, s *tally) error {
	n := number(r)
	if n != s.Last+1 {
		s.Disorder++
	}
	s.Count, s.Sum, s.Last = s.Count+1, s.Sum+n, n
	return nil
}

func clean(n int) tally { return tally{Count: n, Sum: n * (n + 1) / 2, Last: n} }

func (f *fixture) tallies(group string) map[string]tally {
	f.Helper()
	all := map[string]tally{}
	f.must(shard.States(f.Context(), f.topic, group, func(key string, s *tally) error {
		all[key] = *s
		return nil
	}))
	return all
}

// wantClean checks that each key has had the records 1 to n, once and in order.
func (f *fixture) wantClean(keys, n int) {
	f.Helper()
	f.wantTallies(keys, n, true)
}

func (f *fixture) wantTallies(keys, n int, ordered bool) {
	f.Helper()
	all := f.tallies(groupName)
	if len(all) != keys {
		f.Errorf("%d keys have a state, want %d", len(all), keys)
	}
	for key, got := range all {
		if !ordered {
			got.Last, got.Disorder = n, 0
		}
		if got != clean(n) {
			f.Fatalf("%s has %+v, want %+v", key, got, clean(n))
		}
	}
}

func (f *fixture) drain(handler shard.Handler[tally], opts ...shard.Option) {
	f.Helper()
	f.must(shard.Consume(f.Context(), f.topic, groupName, handler, append(opts, shard.Drain())...))
}

// A running is a member in the background.
type running struct {
	cancel context.CancelFunc
	done   chan struct{}
	err    error
}

func (f *fixture) start(handler shard.Handler[tally], opts ...shard.Option) *running {
	return f.inBackground(func(ctx context.Context) error { return shard.Consume(ctx, f.topic, groupName, handler, opts...) })
}

func (f *fixture) inBackground(member func(context.Context) error) *running {
	ctx, cancel := context.WithCancel(f.Context())
	r := &running{cancel: cancel, done: make(chan struct{})}
	go func() {
		defer close(r.done)
		r.err = member(ctx)
	}()
	f.Cleanup(func() { _ = r.stop() })
	return r
}

func (r *running) wait() error {
	<-r.done
	return r.err
}

func (r *running) stop() error {
	r.cancel()
	return r.wait()
}

func (f *fixture) admin() *control.Admin {
	f.Helper()
	a, err := control.Open(f.Context(), f.rdb, f.topic.Name())
	f.must(err)
	return a
}

// await returns the group's status once it satisfies a condition.
func (f *fixture) await(what string, holds func(admin.Status) bool) admin.Status {
	f.Helper()
	var s admin.Status
	var err error
	reached := false
	defer func() {
		if !reached {
			f.Logf("the last status was %+v, %v", s, err)
		}
	}()
	a := f.admin()
	redistest.Eventually(f, what, func() bool {
		s, err = a.Status(f.Context(), groupName)
		return err == nil && holds(s)
	})
	reached = true
	return s
}

func (f *fixture) status() admin.Status {
	f.Helper()
	return f.await("there is a status", func(admin.Status) bool { return true })
}

func (f *fixture) awaitHandled(n int) admin.Status {
	f.Helper()
	return f.await(fmt.Sprint(n, " records are handled"), func(s admin.Status) bool { return s.Handled >= int64(n) })
}

func (f *fixture) dead() []admin.DeadLetter {
	f.Helper()
	var all []admin.DeadLetter
	f.must(f.admin().Dead(f.Context(), groupName, func(d admin.DeadLetter) error {
		all = append(all, d)
		return nil
	}))
	return all
}

func (f *fixture) xadd(fields ...string) string {
	f.Helper()
	id, err := f.rdb.XAdd(f.Context(), &redis.XAddArgs{Stream: topicName, Values: fields}).Result()
	f.must(err)
	return id
}

// only returns the one Redis key that matches a pattern.
func (f *fixture) only(pattern string) string {
	f.Helper()
	keys, err := f.rdb.Keys(f.Context(), pattern).Result()
	if err != nil || len(keys) != 1 {
		f.Fatalf("keys like %s: %q, %v", pattern, keys, err)
	}
	return keys[0]
}

func (f *fixture) logged(snippet string) bool { return f.logs.FilterMessageSnippet(snippet).Len() > 0 }

// inSlot returns the start of the keys of one of so many slots.
func inSlot(slot, slots int) string {
	return "ticklane:{" + topology.Tags(topicName, slots)[slot] + "}:"
}

// generations returns how many of a topic or an output have streams.
func (f *fixture) generations(path string) int {
	f.Helper()
	stamps := map[string]bool{}
	for _, key := range f.keys("*}:" + path + ":log:*") {
		stamps[key[strings.LastIndex(key, ":"):strings.LastIndex(key, ".")]] = true
	}
	return len(stamps)
}
