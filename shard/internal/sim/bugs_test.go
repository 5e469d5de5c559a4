package sim

import (
	"strings"
	"testing"
)

// A bug is some edits of the scripts, and a part of the failure that it must lead to, if it has only one.
type bug struct {
	promise string
	edits   []string
}

func without(promise, condition string) bug { return bug{promise, []string{condition, "false"}} }

var bugs = map[string]bug{
	"a commit that is refused writes its states": {"P2", []string{
		"if not refusal then\n    local whole",
		"if refusal then each_write(writes, function(c, ...) if c == 'HSET' then write(c, ...) end end) else\n    local whole",
	}},
	"a takeover counts as a death":                {"no process has died", []string{"if first then", "if false then"}},
	"a commit is not fenced":                      {"P3", []string{"token_of(redis.call('HGET', leases, shard)) ~= token", "false", "if stored ~= before or stream and", "if stream and"}},
	"a commit rests on one that was undone":       {"", []string{"if stored ~= before or stream and", "if stream and"}},
	"a commit rests on an append that was undone": without("", "stream and not has_entry(stream, name, id, hash)"),
	"a repeated append is not noticed":            {"P1, P2", []string{"if found == mark.after then", "if found == mark.after then mark.before = found elseif false then"}},
	"an append overlooks a reshard":               {"", []string{"stored[1] ~= layout", "not stored[1]"}},
	"IDs count on from the last":                  {"IDs", []string{"math.max(now, (tonumber(stored[5]) or 0) + 1)", "(tonumber(stored[5]) or now) + 1"}},
	"trimming overtakes the group":                {"P4", []string{"for i = groups.first, groups.last do", "for i = 1, 0 do"}},
	"a watermark overlooks the router":            {"passed a record", []string{"'length', int(length), 'last', last, 'now'", "'length', '0', 'last', last, 'now'"}},
	"a mover appends what was undone":             without("", "holder ~= token or tonumber(commits) < tonumber(number)"),
	"a mover's checkpoint passes lost appends":    {"", []string{"< sortable(ARGV[last]) and {'rewound'}", "< '' and {'rewound'}"}},
	"a loss between slots is not counted":         {"unreported", []string{"counts .. now[1]", "string.gsub(counts, '^(%S+ %S+ %S+) %S+', '%1 0') .. now[1]"}},
	"a wish overwrites a later change":            without("wishes", "version ~= before"),
	"a group never crosses":                       {"after 45s", []string{"'finished', 1) < shards", "'finished', 1) <= shards"}},
	"a group crosses with its first shard":        without("", "redis.call('HINCRBY', progress, 'finished', 1) < shards"),
	"a group crosses without its timers":          {"after 45s", []string{"return commit_writes(writes, progress, shard .. ':torn', function()\n  redis", "return commit_writes({first = 1, last = 0}, progress, '', function()\n  redis"}},
	"idempotency keys are forgotten at once":      {"P1, P2", []string{"beyond or '(' .. horizon", "'+inf'"}},
	"rows are never deleted":                      {"rows", []string{"for i = first, last, 2 do call('ZREMRANGEBYLEX'", "for i = first, string.find(name, 'rows$') and 0 or last, 2 do call('ZREMRANGEBYLEX'"}},
}

// Only the seeds of an ordinary run may be needed.
func TestSimulationFindsPlantedBugs(t *testing.T) {
	t.Parallel()
	for name, bug := range bugs {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			lua := newInterpreter(bug.edits...)
			for seed := uint64(1); seed <= usualSeeds; seed++ {
				if err := newWorld(seed, lua).run(); err != nil && strings.Contains(err.Error(), bug.promise) {
					t.Logf("seed %d: %v", seed, err)
					return
				}
			}
			t.Error("no seed has found it")
		})
	}
}
