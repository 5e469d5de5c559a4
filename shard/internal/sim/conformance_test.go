package sim

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/ticklane/ticklane/integration/localredis/redistest"
	"github.com/ticklane/ticklane/shard/internal/topology"
)

// TestModelConformsToRedis repeats every request of some runs on a real server,
// which must give the same replies and end with the same keys.
func TestModelConformsToRedis(t *testing.T) {
	t.Parallel()
	ctx, lua := t.Context(), newInterpreter()
	rdb := redis.NewClient(&redis.Options{Addr: redistest.RealAddr(t), Protocol: 2})
	defer rdb.Close()
	for seed := range uint64(6) {
		w := newWorld(seed, lua)
		w.faults = slices.DeleteFunc(w.faults, func(f mishap) bool { return strings.HasPrefix(f.name, "fail over") })
		w.server.deployment, w.server.masters = oneServer, w.server.masters[:1]
		m := &mirror{t: t, rdb: rdb, server: w.server}
		m.do("FLUSHALL")
		w.server.observe = m.compare
		if err := w.run(); err != nil {
			t.Fatal(err)
		}
		w.server.full, w.server.deniesXADD = false, false
		m.configure()
		want := slices.Concat(slices.Collect(maps.Keys(w.server.db.hashes)), slices.Collect(maps.Keys(w.server.db.streams)))
		if got := rdb.Keys(ctx, "*").Val(); !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
			t.Fatalf("seed %d: Redis has the keys %q, and the model %q", seed, got, want)
		}
	}
}

// A mirror keeps a real server in step with the model.
type mirror struct {
	t                *testing.T
	rdb              *redis.Client
	server           *server
	full, deniesXADD bool
}

func (m *mirror) do(args ...string) any {
	reply, err := m.rdb.Do(m.t.Context(), list(args)...).Result()
	if err != nil && !errors.Is(err, redis.Nil) {
		return serverError(err.Error())
	}
	return reply
}

func (m *mirror) configure() {
	if s := m.server; s.full != m.full || s.deniesXADD != m.deniesXADD {
		m.full, m.deniesXADD = s.full, s.deniesXADD
		m.do("CONFIG", "SET", "maxmemory", fmt.Sprint(count(m.full)))
		m.do("ACL", "SETUSER", "default", []string{"+xadd", "-xadd"}[count(m.deniesXADD)])
	}
}

func (m *mirror) compare(q request, want any) {
	m.configure()
	args := slices.Clone(q.args)
	switch {
	case q.script != nil:
		// The script gets the model's clock and memory, and its ID for any news.
		now := m.server.db.exec(m.server.Now().Add(q.to.skew), "TIME", nil).([]any)
		source := strings.ReplaceAll(q.script.Source, "redis.call('TIME')", fmt.Sprintf("({%q, %q})", now...))
		source = strings.ReplaceAll(source, "redis.pcall('INFO', 'memory')", fmt.Sprintf("%q", m.server.memory()))
		source = strings.ReplaceAll(source, "redis.pcall('MEMORY', 'USAGE', stream)", "0")
		news := m.server.db.streams[topology.Prefix+"{"+tagOf(q.keys[0])+"}:"+rootOf(q.keys[0])+":news"]
		source = strings.ReplaceAll(source, "1, '*', 'news'", fmt.Sprintf("1, %q, 'news'", news.last))
		args = slices.Concat([]string{"EVAL", source, fmt.Sprint(len(q.keys))}, q.keys, args)
	case args[0] == "TIME":
		return
	case args[0] == "XREAD" && args[3] == "BLOCK":
		args = slices.Delete(args, 3, 5)
	case args[0] == "XADD" && args[2] == "*":
		args[2], _ = want.(string)
		args[2] = cmp.Or(args[2], "*")
	}
	if got := m.do(args...); normal(q, got) != normal(q, want) && !m.t.Failed() {
		m.t.Errorf("%s %q: Redis replies %q, and the model %q", q.name(), q.args, got, want)
	}
}

// rootOf returns the name of a key's topic.
func rootOf(key string) string {
	if strings.Contains(key, "}:"+otherName) {
		return otherName
	}
	return topicName
}

// normal spells a reply without the wording of an error, or the order of a hash's fields.
func normal(q request, reply any) string {
	if err, failed := reply.(serverError); failed {
		return fmt.Sprint("an error; out of memory: ", strings.Contains(string(err), "OOM"))
	}
	text := fmt.Sprintf("%q", reply)
	if slices.Contains([]string{"HGETALL", "measure", "survey", "survey_plain"}, q.name()) {
		text = fmt.Sprint(slices.Sorted(strings.FieldsSeq(strings.NewReplacer("[", " ", "]", " ").Replace(text))))
	}
	return text
}
