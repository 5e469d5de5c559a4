package sim

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"time"

	"go.uber.org/zap"

	"github.com/ticklane/ticklane/coordinator/resp"
	"github.com/ticklane/ticklane/shard/internal/engine"
	"github.com/ticklane/ticklane/shard/internal/fault"
	"github.com/ticklane/ticklane/shard/internal/member"
	"github.com/ticklane/ticklane/shard/internal/produce"
	"github.com/ticklane/ticklane/shard/internal/round"
	"github.com/ticklane/ticklane/shard/internal/scan"
	"github.com/ticklane/ticklane/shard/internal/sched"
	"github.com/ticklane/ticklane/shard/internal/topology"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

const (
	topicName, groupName = "topic", "group"
	// otherName is the topic that the group emits to.
	otherName = "other"
	// The publisher sends perKey records of each of framedKeys, and a client adds as many plain ones.
	perKey = 8
	// The third record of badKey fails, hangs or kills its process, until it is mended.
	badKey = "f0"
)

var framedKeys, plainKeys = keysOf("f", 10), keysOf("p", 6)

func keysOf(prefix string, n int) (keys []string) {
	for i := range n {
		keys = append(keys, fmt.Sprint(prefix, i))
	}
	return keys
}

// supervise runs a program in one process after another, until the run ends or it says that it is done.
func (w *world) supervise(program func(*process) (done bool)) {
	w.server.Go(func() {
		for done := false; !done && w.server.sleep(w.s.upTo(300*time.Millisecond)); {
			p, ended := w.s.newProcess(), make(chan struct{})
			w.processes = append(w.processes, p)
			p.Go(func() {
				done = program(p)
				close(ended)
			})
			w.server.Wait(ended, p.crashed)
			p.crash()
		}
	})
}

func (w *world) open(p *process, name string) (*topology.Topic, error) {
	return topology.Open(p.ctx, w.server.connect(p), name, nil)
}

// policy has budgets that so few records can reach.
func (w *world) policy() engine.Policy {
	p, random := engine.DefaultPolicy, w.s.random
	p.Attempts, p.MinBackoff, p.MaxBackoff, p.Timeout = 3, 50*time.Millisecond, time.Second, 3*time.Second
	p.Concurrency, p.BatchSize, p.BatchLinger = 1+random.IntN(2), 1+random.IntN(8), w.linger
	p.Queued, p.Loaded, p.Dirty = 1<<random.IntN(6), 1<<random.IntN(4), 1<<random.IntN(6)
	p.CacheBytes = pick(w.s, 0, p.CacheBytes) // since any other would evict in the order of a map
	p.ParkedBytes = cmp.Or(w.parkedBytes, p.ParkedBytes)
	return p
}

func (w *world) runMember(p *process) bool {
	topic, err := w.open(p, topicName)
	if err != nil {
		return false
	}
	policy, batched := w.policy(), w.s.random.IntN(2) == 0
	codec, err := engine.NewCodec[state]()
	if err != nil {
		panic(err)
	}
	err = member.Run(p.ctx, topic, groupName, member.Config{
		Name: strconv.Itoa(len(w.processes)), Lease: leaseTTL, Grace: 4 * time.Second, Linger: w.linger, Policy: policy, Scheduler: p, Log: w.log,
		Engines: &engine.Config[state]{
			Topic: topicName, Group: groupName, Handler: w.handler(p, batched), Batched: batched, Codec: codec, Policy: policy, Scheduler: p, Alone: &sched.Mutex{},
		},
		OnLease: func(int, bool) {},
		Report:  func(wire.Report) {},
		Connect: func() member.Connection {
			c := w.server.connect(p)
			return member.Connection{Client: c, Close: c.close, Hold: w.leases.holdFor(p)}
		},
	})
	if p.ctx.Err() == nil && fault.Classify(err) >= fault.Corrupt {
		w.checker.fail("a member has ended: %v", err)
	}
	return false
}

func (w *world) newPublisher(p *process, topic *topology.Topic, cfg produce.Config) *produce.Publisher {
	cfg.Patience, cfg.Linger, cfg.Retrier = produce.DefaultPatience, w.linger, &round.Retrier{Scheduler: p, Log: w.log}
	return &produce.Publisher{Topic: topic, Config: cfg}
}

// runPublisher publishes one source from its start, whatever has become of earlier attempts.
func (w *world) runPublisher(p *process) bool {
	topic, err := w.open(p, topicName)
	if err != nil {
		return false
	}
	pub, failovers, wasCalm := w.newPublisher(p, topic, produce.Config{}), w.failovers, !w.troubled
	pub.Source = &produce.Source{Name: "source"}
	for i := 0; i < perKey*len(framedKeys) && err == nil; i++ {
		key, n := framedKeys[i%len(framedKeys)], 1+i/len(framedKeys)
		err = pub.Publish(p.ctx, key, fmt.Append(nil, n), nil, false)
		if n > w.checker.appended[key] && w.s.random.IntN(4) == 0 {
			p.sleep(w.s.upTo(w.pace))
		}
	}
	if err = cmp.Or(err, pub.Close(p.ctx)); err != nil {
		w.log.Info("the publisher has failed", zap.Error(err))
		return false
	}
	for _, key := range framedKeys {
		// What goes back after its last check, nobody reports.
		if w.checker.appended[key] != perKey && failovers == w.failovers {
			w.checker.fail("P4: the publisher is closed, and key %s has %d records", key, w.checker.appended[key])
		}
	}
	return wasCalm
}

// addedKey is a hash beside the plain stream, which goes back with that and is never trimmed.
var addedKey = topology.Prefix + "{" + topology.Tags(topicName, 1)[0] + "}:added"

// added returns how many records a key has had in the plain stream.
func (w *world) added(key string) int {
	n := int(resp.Number(w.server.db.hashes[addedKey][key]))
	for _, e := range w.server.db.streams[topicName].entries {
		if e.fields[1] == key {
			n = max(n, int(resp.Number(e.fields[3])))
		}
	}
	return n
}

// addEntries is a client that uses XADD. It adds again what a failover has taken, and now and then what it has not.
func (w *world) addEntries() {
	for s := w.server; s.sleep(w.s.upTo(w.pace)); {
		for range w.s.random.IntN(6) {
			key := plainKeys[w.s.random.IntN(len(plainKeys))]
			n := w.added(key) + 1
			if w.troubled && w.s.random.IntN(8) == 0 {
				n = 1 + w.s.random.IntN(n)
			}
			if home := s.masterOf(topicName); n <= perKey && s.reachable(home, home.epoch) {
				s.do("XADD", topicName, "*", "key", key, "value", strconv.Itoa(n), "event_id", strconv.Itoa(n))
				s.do("HSET", addedKey, key, strconv.Itoa(w.added(key)))
			}
		}
	}
}

// createOther makes the topic that the group emits to, which may be missing for a while.
func (w *world) createOther(p *process) bool {
	p.sleep(w.s.upTo(faultTime) * time.Duration(w.s.random.IntN(3)/2))
	return w.create(p, otherName) == nil
}

// create makes a topic.
func (w *world) create(p *process, name string) error {
	_, err := topology.Open(p.ctx, w.server.connect(p), name, &topology.Shape{Shards: 1 + w.s.random.IntN(6), Slots: w.someSlots()})
	return err
}

// tail reads the group's output from a cursor, again and again. It must be told of any gap.
func (w *world) tail() func(*process) bool {
	var cursor scan.Cursor
	seen := map[string]int{}
	return func(p *process) bool {
		topic, err := w.open(p, topicName)
		if err != nil || len(topic.Outputs(groupName)) == 0 {
			return false
		}
		output := topic.OutputOf(groupName, wire.Output{Name: "output"})
		err = scan.Scan(p.ctx, output, func() {}, &cursor, false, func(_ wire.ID, _ wire.Serial, r wire.Record, _ time.Time) error {
			key, n := string(r.Key), int(resp.Number(string(r.Value)))
			if last, known := seen[key]; n != last+1 && known {
				w.checker.fail("cursors: record %d of key %s is shown after record %d, with no gap", n, key, last)
			}
			seen[key] = n
			return nil
		})
		if errors.Is(err, scan.ErrGap) {
			clear(seen)
		}
		return false
	}
}
