package sim

import (
	"math"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/ticklane/ticklane/shard/internal/sched"
	"github.com/ticklane/ticklane/shard/internal/topology"
)

type mishap struct {
	name string
	// graceful ones never make a process look dead.
	graceful bool
	strike   func(*world)
}

var mishaps = []mishap{
	{"terminate", true, func(w *world) { w.somebody().terminate() }},
	{"hand over", true, func(w *world) { w.someLease((*grant).handOver) }},
	{"reshard", true, func(w *world) { w.operate(w.reshard) }},
	{"retain", true, func(w *world) { w.operate(w.retain) }},
	{"address", true, func(w *world) { w.operate(w.addressRecord) }},
	{"fill", true, (*world).fill},
	{"deny", true, func(w *world) { setFor(w, &w.server.deniesXADD, true) }},
	{"crash", false, func(w *world) { w.somebody().crash() }},
	{"freeze", false, func(w *world) { w.somebody().freeze(w.s.upTo(2 * leaseTTL)) }},
	{"take a lease", false, func(w *world) { w.someLease(w.leases.take) }},
	{"lose packets", false, func(w *world) { setFor(w, &w.server.lossy, 0.3) }},
	{"fail over", false, (*world).failOver},
	{"fail over after a script", false, func(w *world) {
		w.ambush = runs(pick(w.s, "change", "finish", "commit", "append", "append", "route", "open", "trim"))
	}},
	{"fail over after a step of a mover", false, func(w *world) { w.ambush = pick(w.s, movesFrom, movesFrom, movesTo) }},
}

func runs(script string) func(request) bool {
	return func(q request) bool { return q.script.Name == script }
}

func movesFrom(q request) bool { return q.script.Name == "commit" && strings.Contains(q.keys[0], "/@") }

func movesTo(q request) bool {
	return q.script.Name == "append" && strings.Contains(q.keys[0], otherName)
}

func (w *world) somebody() *process {
	alive := slices.DeleteFunc(slices.Clone(w.processes), func(p *process) bool { return sched.Closed(p.crashed) })
	if len(alive) == 0 {
		return w.s.newProcess()
	}
	return pick(w.s, alive...)
}

func (w *world) someLease(strike func(*grant)) {
	if len(w.leases.held) > 0 {
		strike(pick(w.s, w.leases.held...))
	}
}

func (w *world) fill() {
	w.wasFull, w.server.overshoot = true, pick[int64](w.s, 1, 1, 14<<20)
	setFor(w, &w.server.full, true)
}

func setFor[T any](w *world, setting *T, value T) {
	*setting = value
	w.s.after(w.s.upTo(time.Second), func() { *setting = *new(T) })
}

func (w *world) afterWrite(q request) {
	if q.script == nil {
		return
	}
	// A topic that its home has forgotten, and nobody else remembers, is gone.
	if q.script.Name == "change" && q.args[0] == "" && (tagOf(q.keys[0]) == plainTags[topicName] || tagOf(q.keys[0]) == plainTags[otherName]) {
		q.to.floor = w.server.db.now
	}
	if moment, epoch := w.server.db.now, q.to.epoch; w.ambush != nil && w.ambush(q) {
		w.ambush = nil
		w.s.after(w.s.upTo(pick(w.s, time.Microsecond, time.Millisecond, 5*time.Millisecond, 100*time.Millisecond)), func() {
			if q.to.epoch == epoch {
				w.takeBack(q.to, pick(w.s, moment, moment, moment+1, w.someMoment(q.to, 6), w.someMoment(q.to, 12)))
			}
		})
	}
}

// failOver takes a master back by a few writes, or by any number.
func (w *world) failOver() {
	m := pick(w.s, w.server.masters...)
	w.takeBack(m, w.someMoment(m, pick(w.s, 4, 40, math.MaxInt)))
}

// someMoment returns that of one of a master's last writes.
func (w *world) someMoment(m *master, last int) int {
	moments := append([]int{m.floor}, w.server.db.moments(m.name, m.floor)...)
	return moments[len(moments)-1-w.s.random.IntN(min(len(moments), last))]
}

func (w *world) takeBack(m *master, from int) {
	from = max(from, m.floor+1)
	w.log.Info("a master goes back", zap.String("name", m.name), zap.Int("writes", len(w.server.db.moments(m.name, from-1))))
	w.server.failOver(m, from)
	w.failovers++
	if m == w.server.masterOf(topicName) {
		w.checker.homeWentBack = w.s.now
	}
}

// mayLose reports whether what has gone back excuses a mover, which then has to report it. Between two
// masters, only the destination can go back unharmed, and only while the outbox has room for what it has moved.
func (w *world) mayLose() bool {
	s := w.server
	if s.deployment == oneServer || w.failovers == 0 {
		return false
	}
	wentBack := func(tag string) bool { return s.masterOf(topology.Prefix+"{"+tag+"}").epoch > 0 }
	return s.deployment == proxy || w.cramped || w.wasFull || slices.ContainsFunc(w.tags, wentBack)
}
