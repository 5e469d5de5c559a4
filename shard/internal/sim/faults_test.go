package sim

import (
	"slices"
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
	{"fail over", false, func(w *world) { w.failOver(pick(w.s, w.server.masters...)) }},
	{"fail over after a script", false, func(w *world) { w.ambush = pick(w.s, "change", "finish", "commit", "append", "route", "open", "trim") }},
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
	w.wasFull = true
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
	if q.script.Name == w.ambush {
		w.ambush = ""
		w.s.after(w.s.upTo(pick(w.s, time.Millisecond, 5*time.Millisecond, 100*time.Millisecond)), func() { w.failOver(q.to) })
	}
}

// failOver takes a master back by a few writes, or by any number.
func (w *world) failOver(m *master) {
	moments := w.server.db.moments(m.name, m.floor)
	if len(moments) == 0 {
		return
	}
	lost := 1 + w.s.random.IntN(min(len(moments), pick(w.s, 2, 8, 40, len(moments))))
	w.log.Info("a master goes back", zap.String("name", m.name), zap.Int("writes", lost))
	w.server.failOver(m, moments[len(moments)-lost])
	w.failovers++
	if m == w.server.masterOf(topicName) {
		w.homeWentBack = w.s.now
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
