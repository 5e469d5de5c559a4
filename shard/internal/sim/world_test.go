package sim

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/ticklane/ticklane/shard/internal/topology"
)

const (
	// Faults strike for faultTime. After that, everything must catch up within catchUpTime.
	faultTime, catchUpTime = 6 * time.Second, 45 * time.Second
	// maxSteps is many times what a run takes, unless something spins.
	maxSteps = 3_000_000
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
	// Producers pause for up to pace, and a key's timer is due quietTime after each record.
	pace, quietTime time.Duration
	parkedBytes     int
	// tags are those of the topic's slots.
	tags []string
	// While cramped is set, logs are so small that they are trimmed for their size.
	cramped           bool
	faults            []mishap
	troubled, wasFull bool
	// misbehave is what the bad record does before it fails, until it is mended.
	misbehave func(context.Context, *process)

	reshards, failovers int
	// ambush tells the write after which a master fails, if any.
	ambush func(request) bool
}

func newWorld(seed uint64, lua *interpreter) *world {
	s := &scheduler{random: rand.New(rand.NewPCG(seed, 0)), now: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)}
	w := &world{s: s, log: zap.NewNop()}
	db := newDatabase(&history{masterOf: func(key string) string { return w.server.masterOf(key).name }})
	w.checker = newChecker(db, w.mayLose)
	w.server = &server{process: s.newProcess(), db: db, lua: lua, checker: w.checker, observe: func(request, any) {}, wrote: w.afterWrite}
	w.leases = &leases{server: w.server}
	w.server.deployment = pick(s, oneServer, oneServer, cluster, cluster, cluster, proxy)
	for i := 0; i == 0 || w.server.deployment != oneServer && i < 2+int(seed%4); i++ {
		w.server.masters = append(w.server.masters, &master{name: fmt.Sprint("master ", i), skew: -s.upTo(maxSkew - time.Millisecond)})
	}
	w.checker.mayDie, w.cramped = s.random.IntN(6) > 0, s.random.IntN(2) == 0
	w.linger, w.parkedBytes = pick(s, 0, time.Millisecond, 20*time.Millisecond), pick(s, 0, 0, 300, 1000)

	w.pace, w.quietTime = pick(s, faultTime/10, faultTime/15, faultTime/40), pick(s, 300*time.Millisecond, 300*time.Millisecond, 4*time.Second)

	// Each run has some of the faults, so that those few meet each other often.
	share := pick(s, 0.7, 0.7, 0.3)
	w.faults = slices.DeleteFunc(slices.Clone(mishaps), func(f mishap) bool { return !f.graceful && !w.checker.mayDie || s.random.Float64() > share })
	if w.checker.mayDie && s.random.IntN(5) == 0 {
		w.faults = slices.DeleteFunc(slices.Clone(mishaps), func(f mishap) bool { return !strings.HasPrefix(f.name, "fail over after") })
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

func pick[T any](s *scheduler, from ...T) T { return from[s.random.IntN(len(from))] }

func (w *world) someSlots() int {
	if w.server.deployment == cluster {
		return pick(w.s, 1, 2, 2, 3)
	}
	return pick(w.s, 1, 1, 1, 2)
}

func (w *world) someSize() int64 {
	if w.cramped {
		return 256 << w.s.random.IntN(5)
	}
	return 1 << 20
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
	if errors.Is(w.checker.failure, errReported) {
		return nil
	}
	return w.checker.failure
}

func (w *world) story() {
	s := w.server
	defer s.terminate()
	if err := w.create(s.process, topicName); err != nil {
		panic(err)
	}
	topic, _ := w.open(s.process, topicName) // there is no fault yet
	w.tags = topology.Tags(topicName, len(topic.Slots()))
	w.retain(s.process, topic)
	w.troubled = true
	for range 1 + w.s.random.IntN(3) {
		w.supervise(w.runMember)
	}
	w.supervise(w.runPublisher)
	w.supervise(w.createOther)
	if len(w.tags) == 1 { // a scan of more has goroutines of its own
		w.supervise(w.tail())
	}
	s.Go(w.addEntries)
	w.every(40*time.Millisecond, w.leases.tend)
	w.every(3*time.Second, func() { w.operate(w.retryDead) })

	for end := s.Now().Add(faultTime); s.Now().Before(end) && len(w.faults) > 0 && s.sleep(w.s.upTo(400*time.Millisecond)); {
		f := pick(w.s, w.faults...)
		w.log.Info(f.name)
		f.strike(w)
	}
	w.ambush = nil
	s.sleep(time.Second) // by when the last fault is over
	w.troubled = false
	if w.parkedBytes == 0 { // or the bad key's records stop its shard
		w.awaitCaughtUp("P5", slices.Concat(framedKeys[1:], plainKeys))
	}
	w.misbehave = nil
	w.awaitCaughtUp("stall", slices.Concat(framedKeys, plainKeys))
	w.awaitSettled()
	w.checker.checkReports()
}

func (w *world) every(d time.Duration, f func()) {
	w.server.Go(func() {
		for w.server.sleep(d) {
			f()
		}
	})
}

// await fails unless something stops complaining in time.
func (w *world) await(complaint func() string) {
	for end := w.s.now.Add(catchUpTime); complaint() != "" && w.server.sleep(100*time.Millisecond); {
		if w.s.now.After(end) {
			w.checker.fail("%s, after %v", complaint(), catchUpTime)
		}
	}
}

func (w *world) awaitCaughtUp(promise string, keys []string) {
	c := w.checker
	w.await(func() string {
		for _, key := range keys {
			if !c.caughtUp(key) {
				return fmt.Sprintf("%s: key %s has counted %d of %d records and moved %d, and has the timer %d", promise, key, c.counted[key], perKey, c.moved[key], c.armed[key])
			}
		}
		return ""
	})
}

// awaitSettled returns once all slots have the same number of shards, and the group is in those.
func (w *world) awaitSettled() {
	w.await(func() string {
		var wanted string
		for _, tag := range w.tags {
			meta := w.server.db.hashes[topology.Prefix+"{"+tag+"}:"+topicName+":meta"]
			wish, place := meta[topicName+" shards"], meta[topicName+"/"+groupName+" at"]
			stamp, _, _ := strings.Cut(wish, " ")
			if wanted = cmp.Or(wanted, wish); wish != wanted || !strings.HasPrefix(place, stamp+" ") {
				return fmt.Sprintf("reshard: slot %s has the wish %q and the group at %q, where the home has %q", tag, wish, place, wanted)
			}
		}
		return ""
	})
}
