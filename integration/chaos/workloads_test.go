//go:build unix

package chaos_test

import (
	"errors"
	"io"
	"os/exec"
	"strings"
	"time"

	"github.com/ticklane/ticklane/integration/internal/audit"
	"github.com/ticklane/ticklane/integration/internal/fleet"
	"github.com/ticklane/ticklane/integration/internal/tally"
	"github.com/ticklane/ticklane/integration/localredis/redistest"
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/live"
	"github.com/ticklane/ticklane/ticker/sim"
	"github.com/ticklane/ticklane/ticker/tickfile"
)

const keys = 1000

var series = tally.Series{Prefix: "k", Keys: keys}

// relaying has the library pass numbered records through a stage of batches, timers and EmitTo, and then count
// them. It audits every commit of the count. One key keeps failing there, so that there are parked records to lose.
func (r *run) relaying() *job {
	r.create(tally.RelayTopic)
	relayed := r.create(tally.Relayed)
	r.must(tally.Prepare(r.Context(), relayed))
	return r.start(workload{
		topic: tally.RelayTopic, group: tally.RelayGroup, emits: true,
		source: func(topic *shard.Topic, opts []shard.PublisherOption) (*shard.Publisher, func(from, to int) error) {
			pub := topic.NewPublisher(opts...)
			return pub, func(from, to int) error { return series.Enqueue(r.Context(), pub, from, to) }
		},
		command: func(name string, redis fleet.Address) *exec.Cmd {
			return fleet.Counter{Redis: redis, Name: name, Lease: lease, Flaky: series.Key(7), Relay: true, SkipsRepeats: cluster(r.deployment)}.Command(r)
		},
		settle: func(records int64) {
			redistest.Eventually(r, "all is relayed", func() bool { return r.counted(relayed) >= records })
		},
		check: r.audit,
	})
}

func (r *run) counted(topic *shard.Topic) (records int64) {
	r.must(shard.States(r.Context(), topic, tally.Group, func(_ string, s *tally.State) error {
		records += int64(s.Count)
		return nil
	}))
	return records
}

func (r *run) audit(records int) {
	found, err := audit.Check(r.Context(), r.rdb, tally.Relayed, tally.Group, series.Sent(records))
	r.must(err)
	if len(found) > 0 {
		r.Errorf("the audit found %v", found)
	}
	relays, counters := fleet.Watch(r, r.rdb, tally.RelayTopic, tally.RelayGroup).Status(), fleet.Watch(r, r.rdb, tally.Relayed, tally.Group).Status()
	if repeats := counters.Handled - int64(records); repeats > 0 && relays.Lost == 0 {
		r.Errorf("%d records were relayed twice, and status says nothing", repeats)
	}
}

// evaluating has the binary keep the quotes of a simulated market, and verify them.
func (r *run) evaluating() *job {
	const name, group = "market-updates", "evaluators"
	r.create(name)
	return r.start(workload{
		topic: name, group: group,
		source: func(topic *shard.Topic, opts []shard.PublisherOption) (*shard.Publisher, func(from, to int) error) {
			pub, tick := live.NewPublisher(topic, opts...), new(ticker.Tick)
			next := r.market()
			return pub.Publisher, func(from, to int) (err error) {
				for i := from; i < to && err == nil; i++ {
					next(tick)
					err = pub.EnqueueTick(r.Context(), tick)
				}
				return err
			}
		},
		command: func(name string, redis fleet.Address) *exec.Cmd {
			return fleet.Ticklane(r, "evaluate", "--redis", redis.URL(), "--name", name, "--lease", lease.String())
		},
		check: r.verify,
	})
}

// market begins a simulated one, of whose ticks one in a hundred is minutes late.
func (r *run) market() (next func(*ticker.Tick)) {
	market, err := sim.New(sim.Config{Symbols: keys, Seed: *seed})
	r.must(err)
	n := int64(0)
	return func(t *ticker.Tick) {
		market.Next(t)
		n++
		if n > 1000 && n%100 == 0 {
			t.Time -= n % 7 * int64(time.Minute)
		}
	}
}

func (r *run) verify(ticks int) {
	from, to := io.Pipe()
	defer from.Close()
	next := r.market()
	go func() {
		var err error
		rows, tick := tickfile.NewWriter(to), new(ticker.Tick)
		for i := 0; i < ticks && err == nil; i++ {
			next(tick)
			err = rows.Write(tick)
		}
		to.CloseWithError(errors.Join(err, rows.Flush()))
	}()
	// Not a fleet.Process, whose patience a long run's ticks can outlast.
	verify := fleet.Ticklane(r, "verify", "-", "--redis", r.address.URL())
	verify.Stdin = from
	verdict, err := verify.CombinedOutput()
	r.Log(strings.TrimSpace(string(verdict)))
	if err != nil {
		r.Errorf("verify: %v", err)
	}
}

func (r *run) create(name string) *shard.Topic {
	opts := []shard.TopicOption{shard.WithShards(shards)}
	if cluster(r.deployment) {
		opts = append(opts, shard.WithSlots(slots))
	}
	topic, err := shard.Open(r.Context(), r.rdb, name, opts...)
	r.must(err)
	return topic
}
