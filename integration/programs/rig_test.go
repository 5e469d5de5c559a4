//go:build unix

// Package programs_test runs five ordinary programs in processes that are killed,
// on topics that are resharded, and compares their results with one sequential pass.
package programs_test

import (
	"context"
	"encoding/json"
	"log"
	"maps"
	"os"
	"os/exec"
	"slices"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"github.com/ticklane/ticklane/integration/internal/fleet"
	"github.com/ticklane/ticklane/integration/localredis/redistest"
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/admin"
	"github.com/ticklane/ticklane/shard/control"
)

const (
	// memberEnv holds a spec as JSON, and makes the test binary that member.
	memberEnv = "TICKLANE_TEST_PROGRAM"
	group     = "program"
	// rounds is how often records are published, and a member is killed.
	rounds = 6
)

// A stage is a group's work on one topic.
type stage func(ctx context.Context, topic *shard.Topic, file string, opts ...shard.Option) error

func stageOf[S any](handler shard.Handler[S]) stage {
	return func(ctx context.Context, topic *shard.Topic, _ string, opts ...shard.Option) error {
		return shard.Consume(ctx, topic, group, handler, opts...)
	}
}

// stages are those of all programs, by topic.
var stages = map[string]stage{
	"unpaid": stageOf(expire), "clicks": stageOf(closeVisit),
	"trades": stageOf(byAccount), "exposure": stageOf(sumUp),
	"orders": stageOf(byOrder), "payments": stageOf(byOrder), "both": stageOf(join),
	"ledger": sink,
}

type spec struct {
	Redis  fleet.Address
	Topics []string
	File   string
}

func TestMain(m *testing.M) {
	var s spec
	if json.Unmarshal([]byte(os.Getenv(memberEnv)), &s) != nil {
		fleet.Main(m)
		return
	}
	members, ctx := errgroup.WithContext(context.Background())
	for _, name := range s.Topics {
		members.Go(func() error {
			topic, err := shard.Open(ctx, s.Redis.Client(), name, shard.WithLogger(zap.Must(zap.NewDevelopment(zap.AddStacktrace(zap.FatalLevel)))))
			if err != nil {
				return err
			}
			return stages[name](ctx, topic, s.File, shard.WithLease(time.Second), shard.WithBackoff(5*time.Millisecond, 100*time.Millisecond))
		})
	}
	log.Fatal(members.Wait())
}

// A rig is one program's topics, in the order in which records flow through them.
type rig struct {
	*testing.T
	spec
	rdb    redis.UniversalClient
	topics map[string]*shard.Topic
	// backlog are the plain entries of the present round.
	backlog redis.Pipeliner
	pubs    map[string]*shard.Publisher
}

// onBoth runs a test on one server and on a Cluster.
func onBoth(t *testing.T, topics []string, test func(*rig)) {
	t.Parallel()
	for name, start := range map[string]func(*testing.T) fleet.Address{
		"standalone": func(t *testing.T) fleet.Address { return fleet.At(redistest.RealAddr(t)) },
		"cluster": func(t *testing.T) fleet.Address {
			return fleet.Address{Addrs: redistest.NewCluster(t).Addrs(), Cluster: true}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := &rig{T: t, spec: spec{Redis: start(t), Topics: topics}, topics: map[string]*shard.Topic{}, pubs: map[string]*shard.Publisher{}}
			r.rdb = r.Redis.Client()
			t.Cleanup(func() { _ = r.rdb.Close() })
			r.backlog = r.rdb.Pipeline()
			for _, name := range topics {
				topic, err := shard.Open(t.Context(), r.rdb, name, shard.WithShards(3))
				r.must(err)
				r.keep(topic)
				r.topics[name], r.pubs[name] = topic, topic.NewPublisher()
				t.Cleanup(func() { _ = r.pubs[name].Close(context.Background()) })
			}
			test(r)
		})
	}
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// keep gives a topic a group that never reads, so that all of its records stay.
func (r *rig) keep(topic *shard.Topic) {
	r.must(shard.Consume(r.Context(), topic, "keepers", func(context.Context, *shard.Record, *struct{}) error { return nil }, shard.Drain()))
}

// send publishes a record in a frame, or else as a plain entry.
func (r *rig) send(topic, key, value string, framed bool) {
	if framed {
		r.must(r.pubs[topic].Enqueue(r.Context(), key, []byte(value)))
	} else {
		r.backlog.XAdd(r.Context(), &redis.XAddArgs{Stream: topic, Values: []string{"key", key, "value", value}})
	}
}

func (r *rig) member() *fleet.Process {
	text, err := json.Marshal(r.spec)
	r.must(err)
	self, err := os.Executable()
	r.must(err)
	cmd := exec.Command(self, r.Topics...) // only a label
	cmd.Env = []string{memberEnv + "=" + string(text), "PATH=" + os.Getenv("PATH"), "GORACE=halt_on_error=1"}
	return fleet.Start(r, cmd)
}

// torment publishes some rounds. In each it kills one of two members that has begun
// to work, or both, and twice it reshards every topic. It returns when all is handled.
func (r *rig) torment(publish func(round int)) {
	members := []*fleet.Process{r.member(), r.member()}
	first := fleet.Watch(r, r.rdb, r.Topics[0], group)
	for round := range rounds {
		before := first.Status().Handled
		publish(round)
		_, err := r.backlog.Exec(r.Context())
		r.must(err)
		for _, name := range r.Topics {
			r.must(r.pubs[name].Flush(r.Context()))
			if round%3 == 1 {
				ops, err := control.Open(r.Context(), r.rdb, name)
				r.must(err)
				r.must(ops.Reshard(r.Context(), []int{5, 2}[round/3]))
			}
		}
		first.Await("the round is begun", func(s admin.Status) bool { return s.Handled > before })
		for i := range members {
			if i == round%2 || round == 3 {
				members[i].Kill()
				members[i] = r.member()
			}
		}
	}
	for _, name := range r.Topics {
		for range 2 { // a status is no snapshot
			s := fleet.Watch(r, r.rdb, name, group).Await("all is handled", func(s admin.Status) bool { return s.Lag == 0 && s.Timers == 0 && s.Reshard == nil })
			if s.Dead+s.Lost > 0 {
				r.Errorf("the status of %s is %+v", name, s.Figures)
			}
		}
	}
}

// An event is a record as it was stored.
type event struct {
	value string
	at    time.Time
}

// events returns all records of a topic, by key.
func (r *rig) events(topic *shard.Topic) map[string][]event {
	all := map[string][]event{}
	r.must(shard.Scan(r.Context(), topic, time.Time{}, false, func(rec *shard.Record) error {
		all[rec.Key()] = append(all[rec.Key()], event{string(rec.Value()), rec.Time()})
		return nil
	}))
	return all
}

// wantOutput compares what a topic's group has emitted to "results" with what it should have, by key.
func (r *rig) wantOutput(topic string, want map[string][]string) {
	r.Helper()
	output, err := r.topics[topic].Output(r.Context(), group, "results")
	r.must(err)
	got := map[string][]string{}
	for key, events := range r.events(output) {
		for _, e := range events {
			got[key] = append(got[key], e.value)
		}
	}
	if len(got) != len(want) || len(want) == 0 {
		r.Errorf("%d keys have results, want %d", len(got), len(want))
	}
	for _, key := range slices.Sorted(maps.Keys(want)) {
		if !slices.Equal(got[key], want[key]) {
			r.Fatalf("%s has the results %q, want %q", key, got[key], want[key])
		}
	}
}
