package sim

import (
	"cmp"
	"fmt"
	"strconv"
	"time"

	"go.uber.org/zap"

	"github.com/ticklane/ticklane/shard/internal/engine"
	"github.com/ticklane/ticklane/shard/internal/member"
	"github.com/ticklane/ticklane/shard/internal/produce"
	"github.com/ticklane/ticklane/shard/internal/round"
	"github.com/ticklane/ticklane/shard/internal/sched"
	"github.com/ticklane/ticklane/shard/internal/store"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

const (
	topicName, groupName = "topic", "group"
	// otherName is the topic that the group emits to.
	otherName = "other"
	// The publisher sends perKey records of each of framedKeys, and a client adds as many plain ones.
	perKey = 12
	// The third record of badKey fails, hangs or kills its process, until it is mended.
	badKey = "f0"
)

var framedKeys, plainKeys = []string{badKey, "f1", "f2", "f3", "f4"}, []string{"p0", "p1", "p2"}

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

func (w *world) open(p *process) (*store.Topic, error) {
	return store.Open(p.ctx, w.server.connect(p), topicName, 0)
}

func (w *world) runMember(p *process) bool {
	topic, err := w.open(p)
	if err != nil {
		return false
	}
	policy := engine.DefaultPolicy
	policy.Attempts, policy.MinBackoff, policy.MaxBackoff, policy.Timeout = 3, 50*time.Millisecond, time.Second, 3*time.Second
	policy.Concurrency, policy.BatchSize, policy.BatchLinger = 1+w.s.random.IntN(2), 1+w.s.random.IntN(8), w.linger
	batched := w.s.random.IntN(2) == 0
	codec, err := engine.NewCodec[state]()
	if err != nil {
		panic(err)
	}
	err = member.Run(p.ctx, topic, groupName, member.Config{
		Lease: leaseTTL, Grace: 4 * time.Second, Linger: w.linger, Policy: policy, Scheduler: p, Log: w.log,
		Engines: &engine.Config[state]{Handler: w.handler(p, batched), Batched: batched, Codec: codec, Policy: policy, Scheduler: p, Alone: &sched.Mutex{}},
		OnLease: func(int, bool) {},
		Report: func(r wire.Report) {
			if r.Lost > 0 {
				w.checker.fail("P4: %d records of shard %d are lost", r.Lost, r.Shard)
			}
		},
		Connect: func() member.Connection {
			c := w.server.connect(p)
			return member.Connection{Client: c, Close: c.close, Hold: w.leases.holdFor(p)}
		},
	})
	if class := store.Classify(err); p.ctx.Err() == nil && class >= store.Corrupt {
		w.checker.fail("a member has ended: %v", err)
	}
	return false
}

func (w *world) newPublisher(p *process, topic *store.Topic, cfg produce.Config) *produce.Publisher {
	cfg.Frames, cfg.Patience, cfg.Linger, cfg.Retrier = true, produce.DefaultPatience, w.linger, &round.Retrier{Scheduler: p, Log: w.log}
	return &produce.Publisher{Topic: topic, Config: cfg}
}

// runPublisher publishes one source from its start, whatever has become of earlier attempts.
func (w *world) runPublisher(p *process) bool {
	topic, err := w.open(p)
	if err != nil {
		return false
	}
	source, epoch := &produce.Source{Name: "source"}, w.server.epoch
	pub := w.newPublisher(p, topic, produce.Config{Producer: source.Producer()})
	pub.Source = source
	for i := 0; i < perKey*len(framedKeys) && err == nil; i++ {
		key, n := framedKeys[i%len(framedKeys)], 1+i/len(framedKeys)
		err = pub.Publish(p.ctx, key, fmt.Append(nil, n), nil, false)
		if n > w.checker.appended[key] && w.s.random.IntN(3) == 0 {
			p.sleep(w.s.upTo(faultTime / 10))
		}
	}
	if err = cmp.Or(err, pub.Close(p.ctx)); err != nil {
		w.log.Info("the publisher has failed", zap.Error(err))
		return false
	}
	for _, key := range framedKeys {
		if w.checker.appended[key] != perKey && epoch == w.server.epoch {
			w.checker.fail("P4: the publisher is closed, and key %s has %d records", key, w.checker.appended[key])
		}
	}
	// What is rolled back after Close, nobody reports.
	return epoch == w.server.epoch && !w.troubled
}

// added returns how many plain entries a key has.
func (w *world) added(key string) (n int) {
	for _, e := range w.server.db.streams[topicName].entries {
		n += int(count(e.fields[1] == key))
	}
	return n
}

// addEntries is a client that uses XADD. It adds again what a rollback has taken.
func (w *world) addEntries() {
	var entries [][]string
	numbers := map[string]int{}
	for s := w.server; s.sleep(w.s.upTo(faultTime / 10)); {
		for range w.s.random.IntN(6) {
			if key := plainKeys[w.s.random.IntN(len(plainKeys))]; numbers[key] < perKey {
				numbers[key]++
				id := wire.ID{Major: uint64(s.Now().UnixMilli()), Minor: uint64(len(entries))}
				entries = append(entries, []string{"XADD", topicName, id.String(), "key", key, "value", strconv.Itoa(numbers[key])})
			}
		}
		for _, entry := range entries[s.db.streams[topicName].added:] {
			s.do(entry...)
		}
	}
}

// addressRecord sends a record that is to follow its key's plain entries.
func (w *world) addressRecord(p *process, topic *store.Topic) {
	n := w.added(plainKeys[0])
	if after, err := topic.LastEntry(p.ctx); err == nil && n > 0 {
		pub := w.newPublisher(p, topic, produce.Config{Producer: fmt.Sprint("editor", len(w.processes)), Addressee: groupName})
		_ = pub.Publish(p.ctx, plainKeys[0], fmt.Append(nil, n), wire.Ext{}.WithAfter(after), true) // nothing depends on its arrival
		_ = pub.Close(p.ctx)
	}
}

func (w *world) reshard(p *process, topic *store.Topic) {
	if other, err := store.Open(p.ctx, topic.Client(), otherName, 0); err == nil && w.s.random.IntN(3) == 0 {
		topic = other
	}
	if topic.Intended() == nil && topic.BeginReshard(p.ctx, 1+w.s.random.IntN(4)) == nil && w.s.random.IntN(4) > 0 {
		_, _ = topic.FinishReshard(p.ctx) // or else a member or the publisher does
	}
}

// createOther makes the topic that the group emits to, which may be missing for a while.
func (w *world) createOther(p *process) bool {
	p.sleep(w.s.upTo(faultTime) * time.Duration(w.s.random.IntN(3)/2))
	_, err := store.Open(p.ctx, w.server.connect(p), otherName, 1+w.s.random.IntN(3))
	return err == nil
}

// retryDead is the operator, who has every held record tried again but one that is still bad.
func (w *world) retryDead(p *process, topic *store.Topic) {
	g, err := topic.Group(p.ctx, groupName)
	if err != nil {
		return
	}
	for _, task := range g.Tasks() {
		for letter, err := range task.Dead(p.ctx) {
			if err == nil && (string(letter.Key) != badKey || w.misbehave == nil) {
				_ = letter.Retry(p.ctx) // or the next time
			}
		}
	}
}

// operate runs a command once, in a process of its own.
func (w *world) operate(command func(*process, *store.Topic)) {
	w.supervise(func(p *process) bool {
		if topic, err := w.open(p); err == nil {
			command(p, topic)
		}
		return true
	})
}
