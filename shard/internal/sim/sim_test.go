package sim

import (
	"flag"
	"fmt"
	"strings"
	"testing"

	"github.com/cespare/xxhash/v2"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest"
)

const usualSeeds = 150

var (
	firstSeed = flag.Uint64("sim.seed", 1, "the first seed")
	seeds     = flag.Uint64("sim.seeds", usualSeeds, "how many seeds to run")
	trace     = flag.Bool("sim.trace", false, "log every fault, warning and request")
)

func TestSimulation(t *testing.T) {
	t.Parallel()
	lua := newInterpreter()
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		w := newWorld(seed, lua)
		if *trace {
			w.trace(t)
		}
		if err := w.run(); err != nil {
			t.Errorf("-sim.seed %d -sim.seeds 1 -sim.trace: %v", seed, err)
		}
	}
}

func (w *world) trace(t *testing.T) {
	w.log = zaptest.NewLogger(t, zaptest.WrapOptions(zap.WithCaller(false)))
	t.Logf("deployment %d with %d masters, a parked budget of %d", w.server.deployment, len(w.server.masters), w.parkedBytes)
	w.server.observe = func(q request, reply any) {
		t.Logf("%s %s %s %.60q %.60q", w.s.now.Format("04:05.000"), q.name(), q.keys[0], q.args, reply)
	}
}

func (q request) name() string {
	if q.script == nil {
		return q.args[0]
	}
	return q.script.Name
}

func TestASeedReplaysExactly(t *testing.T) {
	t.Parallel()
	lua := newInterpreter()
	history := func(seed uint64) uint64 {
		w, digest := newWorld(seed, lua), xxhash.New()
		w.server.observe = func(q request, _ any) { fmt.Fprintln(digest, w.s.now, q.name(), len(q.args)) }
		fmt.Fprintln(digest, w.run())
		return digest.Sum64()
	}
	for seed := range uint64(8) {
		if first := history(seed); first != history(seed) || first == history(seed+100) {
			t.Errorf("seed %d has two histories, or that of another", seed)
		}
	}
}

func TestAnUnknownErrorEndsAMember(t *testing.T) {
	t.Parallel()
	w := newWorld(1, newInterpreter("local reply = {'ok', now[1], now[2]}", "local reply = {err = 'ERR the proxy dislikes this'} at = #ARGV"))
	w.faults, w.misbehave = nil, nil
	if err := w.run(); err == nil || !strings.Contains(err.Error(), "not known to pass, for 30s") || !strings.Contains(err.Error(), "dislikes this") {
		t.Errorf("the run ends with %v", err)
	}
}
