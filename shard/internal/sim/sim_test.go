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

var (
	firstSeed = flag.Uint64("sim.seed", 1, "the first seed")
	seeds     = flag.Uint64("sim.seeds", 50, "how many seeds to run")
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

func TestPlantedBugsAreFound(t *testing.T) {
	t.Parallel()
	for name, bug := range map[string]struct {
		promise string
		// from is the first seed to try. Some bugs take hundreds to find, and any change
		// in the requests that a member sends moves their seeds.
		from  uint64
		edits []string
	}{
		"the receipt is written before effects that are not checked": {"P2", 0, []string{
			"local status, detail = each_write(check_write, commit)",
			`if KEYS[4] == progress then redis.call('HSET', progress, 'commit', ARGV[4]) end
			 local status, detail = each_write(check_write, commit)
			 if status == 'refused' then each_write(function(c, command, ...) if command == 'HSET' then write(c, command, ...) end end, commit) end`,
		}},
		"a takeover counts as a death":             {"no process has died", 451, []string{"if first then", "if false then"}},
		"a commit is not fenced":                   {"P3", 0, []string{"if redis.call('HGET', KEYS[3], 'token') ~= token then\n", "if false then\n", "if stored ~= before then", "if false then"}},
		"a repeated append is not noticed":         {"P1, P2", 0, []string{"if mark.stored == mark.after then", "if mark.stored == mark.after then return end if false then"}},
		"trimming overtakes the group":             {"P4", 24, []string{"bytes = math.min(handled, math.max(old,", "bytes = math.min(log.bytes, math.max(old,"}},
		"a watermark overlooks the router":         {"passed a record", 24, []string{"'length', int(length), 'last', last, 'now'", "'length', '0', 'last', last, 'now'"}},
		"a mover appends what was rolled back":     {"P4", 221, []string{"if holder ~= token or tonumber(commits) < tonumber(number) then", "if false then"}},
		"a mover's checkpoint passes lost appends": {"moved", 94, []string{"< sortable(ARGV[last]) then return 'rewound'", "< '' then return 'rewound'"}},
		"a seal wakes nobody, and no probe sees it": {"after 45s", 0, []string{
			"if not log.sealed then redis.call('XADD'", "if false then redis.call('XADD'", "log.sealed or '0'}", "'0'}",
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			lua := newInterpreter(bug.edits...)
			for seed := range uint64(500) {
				seed += bug.from
				if err := newWorld(seed, lua).run(); err != nil && strings.Contains(err.Error(), bug.promise) {
					t.Logf("seed %d: %v", seed, err)
					return
				}
			}
			t.Error("no seed has found it")
		})
	}
}
