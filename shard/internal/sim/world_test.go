package sim

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/ticklane/ticklane/shard/internal/sched"
	"github.com/ticklane/ticklane/shard/internal/store"
)

const (
	// Faults strike for faultTime. After that, everything must catch up within catchUpTime.
	faultTime, catchUpTime = 6 * time.Second, 45 * time.Second
	// maxSteps is many times what a run takes, unless something spins.
	maxSteps = 2_000_000
)

// A world is one run.
type world struct {
	s       *scheduler
	server  *server
	leases  *leases
	checker *checker
	log     *zap.Logger

	processes []*process
	linger    time.Duration
	faults    []fault
	troubled  bool
	// misbehave is what the bad record does before it fails, until it is mended.
	misbehave func(context.Context, *process)
}

type fault struct {
	name string
	// graceful ones never make a process look dead.
	graceful bool
	strike   func(*world)
}

var faults = []fault{
	{"terminate", true, func(w *world) { w.somebody().terminate() }},
	{"hand over", true, func(w *world) { w.someLease((*grant).handOver) }},
	{"reshard", true, func(w *world) { w.operate(w.reshard) }},
	{"address", true, func(w *world) { w.operate(w.addressRecord) }},
	{"fill", true, func(w *world) { setFor(w, &w.server.full, true) }},
	{"deny", true, func(w *world) { setFor(w, &w.server.deniesXADD, true) }},
	{"crash", false, func(w *world) { w.somebody().crash() }},
	{"freeze", false, func(w *world) { w.somebody().freeze(w.s.upTo(2 * leaseTTL)) }},
	{"take a lease", false, func(w *world) { w.someLease(w.leases.take) }},
	{"lose packets", false, func(w *world) { setFor(w, &w.server.lossy, 0.3) }},
	{"roll back", false, (*world).rollBack},
}

func newWorld(seed uint64, lua *interpreter) *world {
	s := &scheduler{random: rand.New(rand.NewPCG(seed, 0)), now: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)}
	w := &world{s: s, log: zap.NewNop(), checker: &checker{
		tallies: tallies{map[string]int{}, map[string]int{}, map[string]int{}, map[string]int{}, map[string]int64{}}, stored: map[string]int64{}, clock: s,
	}}
	w.server = &server{process: s.newProcess(), db: newDatabase(), lua: lua, checker: w.checker, observe: func(request, any) {}}
	w.leases = &leases{server: w.server}
	w.server.cluster, w.checker.mayDie = s.random.IntN(3) == 0, s.random.IntN(5) > 0
	w.linger = time.Duration(s.random.IntN(3)/2) * 20 * time.Millisecond

	// Each run has some of the faults, so that those few meet each other often.
	for _, f := range faults {
		if (f.graceful || w.checker.mayDie) && s.random.IntN(3) > 0 {
			w.faults = append(w.faults, f)
		}
	}
	// One master of a Cluster cannot go back alone here, and entries that are rolled back are named in vain.
	if w.server.cluster {
		w.without("roll back")
	} else if w.has("roll back") {
		w.without("address")
	}
	switch luck := s.random.IntN(8); {
	case luck == 0 && w.checker.mayDie:
		w.misbehave = func(_ context.Context, p *process) { p.crash() }
	case luck == 1:
		w.misbehave = func(ctx context.Context, p *process) { p.Wait(ctx.Done()) }
	case luck < 4:
		w.misbehave = func(context.Context, *process) {}
	}
	return w
}

func (w *world) has(name string) bool {
	return slices.ContainsFunc(w.faults, func(f fault) bool { return f.name == name })
}

func (w *world) without(name string) {
	w.faults = slices.DeleteFunc(w.faults, func(f fault) bool { return f.name == name })
}

// run returns the first broken promise.
func (w *world) run() error {
	w.server.Go(w.story)
	for steps := 0; w.s.step(); steps++ {
		if w.checker.failure != nil || w.server.ctx.Err() != nil {
			w.server.crash()
			for _, p := range w.processes {
				p.crash()
			}
			w.leases.tend()
		}
		if steps == maxSteps {
			return fmt.Errorf("something spins at %v; before that: %w", w.s.now, w.checker.failure)
		}
	}
	if len(w.s.waiting) > 0 {
		w.checker.fail("%d goroutines have outlived their processes", len(w.s.waiting))
	}
	return w.checker.failure
}

func (w *world) story() {
	s := w.server
	defer s.terminate()
	topic, err := store.Open(s.ctx, s.connect(s.process), topicName, 1+w.s.random.IntN(4))
	if err == nil {
		_, err = topic.Register(s.ctx, groupName, false, store.Start{})
	}
	if err == nil {
		err = topic.Retain(s.ctx, store.Retention{Age: time.Second, Bytes: 256 << w.s.random.IntN(12)})
	}
	if err != nil {
		panic(err)
	}
	w.troubled = true
	for range 1 + w.s.random.IntN(3) {
		w.supervise(w.runMember)
	}
	w.supervise(w.runPublisher)
	w.supervise(w.createOther)
	s.Go(w.addEntries)
	w.every(40*time.Millisecond, w.leases.tend)
	w.every(3*time.Second, func() { w.operate(w.retryDead) })

	for end := s.Now().Add(faultTime); s.Now().Before(end) && len(w.faults) > 0 && s.sleep(w.s.upTo(400*time.Millisecond)); {
		f := w.faults[w.s.random.IntN(len(w.faults))]
		w.log.Info(f.name)
		f.strike(w)
	}
	s.sleep(time.Second) // by when the last fault is over
	w.troubled = false
	w.awaitCaughtUp("P5", slices.Concat(framedKeys[1:], plainKeys))
	w.misbehave = nil
	w.awaitCaughtUp("stall", []string{badKey})
}

func (w *world) every(d time.Duration, f func()) {
	w.server.Go(func() {
		for w.server.sleep(d) {
			f()
		}
	})
}

func (w *world) awaitCaughtUp(promise string, keys []string) {
	behind := func(key string) bool { return w.checker.moved[key] < perKey || w.checker.armed[key] > 0 }
	for end := w.s.now.Add(catchUpTime); slices.ContainsFunc(keys, behind) && w.server.sleep(100*time.Millisecond); {
		if w.s.now.After(end) {
			w.checker.fail("%s: after %v, the keys have come to %+v of %d records", promise, catchUpTime, w.checker.tallies, perKey)
		}
	}
}

func (w *world) somebody() *process {
	alive := slices.DeleteFunc(slices.Clone(w.processes), func(p *process) bool { return sched.Closed(p.crashed) })
	if len(alive) == 0 {
		return w.s.newProcess()
	}
	return alive[w.s.random.IntN(len(alive))]
}

func (w *world) someLease(strike func(*grant)) {
	if held := w.leases.held; len(held) > 0 {
		strike(held[w.s.random.IntN(len(held))])
	}
}

func setFor[T any](w *world, setting *T, value T) {
	*setting = value
	w.s.after(w.s.upTo(time.Second), func() { *setting = *new(T) })
}

// rollBack is a failover to a replica that has stopped listening now.
func (w *world) rollBack() {
	db, tallies, epoch := w.server.db.clone(), w.checker.clone(), w.server.epoch
	w.s.after(w.s.upTo(time.Second), func() {
		if w.server.epoch == epoch && sameLayout(db, w.server.db) {
			w.log.Info("the server goes back")
			w.server.db, w.checker.tallies, w.server.epoch = db, tallies, epoch+1
			w.server.appended.Broadcast()
		}
	})
}

// sameLayout reports whether no part of a reshard and no new output lies between two moments:
// the promises do not cover a rollback of those. The plain stream must exist, or the entries
// that its client adds again under their old IDs would be counted as lost.
func sameLayout(before, after database) bool {
	for key, hash := range after.hashes {
		switch home, isTopic := strings.CutSuffix(key, ":"+topicName+":meta"); {
		case (strings.HasSuffix(key, ":meta") || strings.HasSuffix(key, ":groups")) && !maps.Equal(hash, before.hashes[key]):
			return false
		case hash["generation"] != "" && hash[fmt.Sprint("tags:", integer(hash["generation"])+1)] != "":
			return false
		case isTopic && !strings.HasPrefix(after.hashes[home+":"+topicName+":groups"][groupName], "ordered "+hash["generation"]+" "):
			return false
		}
	}
	return before.streams[topicName].added > 0
}
