package sim

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/ticklane/ticklane/coordinator/resp"
	"github.com/ticklane/ticklane/shard/internal/sched"
	"github.com/ticklane/ticklane/shard/internal/topology"
)

// A deployment says how many masters there are, and whether clients know that.
type deployment int

const (
	oneServer deployment = iota
	cluster
	// A proxy hides a cluster, and refuses a call that spans slots.
	proxy
)

// The clocks of any two servers differ by less than maxSkew, and a failover lasts longer.
const maxSkew = 30 * time.Millisecond

// A server is a deployment of Redis.
type server struct {
	*process
	deployment deployment
	masters    []*master
	db         database
	lua        *interpreter
	checker    *checker
	// observe is told of each request and its reply, and wrote of each that has changed something.
	observe func(request, any)
	wrote   func(request)

	full, deniesXADD bool
	// overshoot is by how many bytes it is past its maxmemory, while it is full.
	overshoot int64
	// lossy is the share of requests that meet a mishap.
	lossy    float64
	appended sched.Cond
}

type master struct {
	name string
	skew time.Duration
	// epoch rises when all connections are lost, and there are none again until back.
	epoch int
	back  time.Time
	// It cannot go back past this moment.
	floor int
}

type request struct {
	to         *master
	script     *resp.Script
	keys, args []string
	block      time.Duration
}

var (
	growing = []string{"HSET", "HSETNX", "HINCRBY", "XADD", "ZADD"}
	writing = append([]string{"HDEL", "UNLINK", "XDEL", "XTRIM", "ZREM", "ZREMRANGEBYLEX", "ZREMRANGEBYSCORE"}, growing...)
	// plainTags are those of the slots of the plain streams.
	plainTags = map[string]string{topicName: topology.Tags(topicName, 1)[0], otherName: topology.Tags(otherName, 1)[0]}
)

func tagOf(key string) string {
	if rest, ours := strings.CutPrefix(key, topology.Prefix+"{"); ours {
		tag, _, _ := strings.Cut(rest, "}")
		return tag
	}
	return plainTags[key]
}

func (s *server) masterOf(key string) *master {
	return s.masters[xxhash.Sum64String(tagOf(key))%uint64(len(s.masters))]
}

// skew returns by how much two clocks that are compared may differ.
func (s *server) skew() time.Duration {
	return maxSkew * time.Duration(count(s.deployment != oneServer))
}

func (s *server) allowed(command string) bool { return command != "XADD" || !s.deniesXADD }

func (s *server) memory() string {
	return fmt.Sprintf("# Memory\r\nused_memory:%d\r\nmaxmemory:%d\r\n", 1+s.overshoot, count(s.full))
}

// execute runs a command or a script at once.
func (s *server) execute(q request) (reply any) {
	wrote := false // after which a script may go on although the server is full
	call := func(args []string) any {
		switch name := args[0]; {
		case name == "INFO":
			return s.memory()
		case name == "MEMORY":
			return nil
		case q.script != nil && name != "TIME" && name != "XINFO" && !slices.Contains(q.keys, args[1]):
			s.checker.fail("%s has not declared the key %s", q.script.Name, args[1])
		case !s.allowed(name):
			return serverError("ERR The user executing the script can't run this command or subcommand")
		case s.full && !wrote && slices.Contains(growing, name):
			return serverError("OOM command not allowed when used memory > 'maxmemory'.")
		case slices.Contains(writing, name):
			wrote = true
			if name == "XADD" {
				s.appended.Broadcast()
			}
			s.checker.beforeWrite(q, args)
		}
		return s.db.exec(s.Now().Add(q.to.skew), args[0], args[1:])
	}
	s.db.now++
	changes := len(s.db.changes)
	switch {
	case s.spansSlots(q):
		reply = serverError("CROSSSLOT Keys in request don't hash to the same slot")
	case q.script == nil:
		reply = call(q.args)
	default:
		s.lua.call, s.lua.allowed = call, s.allowed
		reply = s.lua.run(q.script, q.keys, q.args)
	}
	if failure, ok := reply.(scriptError); ok {
		s.checker.fail("%s", failure)
	}
	s.checker.afterRequest()
	s.observe(q, reply)
	if len(s.db.changes) > changes {
		s.wrote(q)
	}
	return reply
}

// spansSlots reports whether a request is to be refused for that. Only a mover's witness may lie in another slot, and not on a Cluster.
func (s *server) spansSlots(q request) bool {
	keys := q.keys
	if q.script == nil {
		keys = slices.Concat(keys, q.args)
	}
	for _, key := range keys {
		if tag := tagOf(key); tag != "" && tag != tagOf(keys[0]) {
			if s.deployment == cluster || !strings.HasSuffix(key, ":producers") && !strings.HasSuffix(key, ":progress") {
				s.checker.fail("a call spans slots: %s and %s", keys[0], key)
			}
			return s.deployment != oneServer
		}
	}
	return false
}

func (s *server) do(args ...string) any {
	return s.execute(request{to: s.masterOf(args[1]), keys: args[1:2], args: args})
}

func (s *server) reachable(m *master, epoch int) bool {
	return m.epoch == epoch && !s.Now().Before(m.back)
}

// serve runs a pipeline, between whose requests other clients get a turn.
func (s *server) serve(requests []request, epoch int) (replies []any) {
	for _, q := range requests {
		s.Yield()
		var reply any
		for deadline := s.Now().Add(q.block); s.reachable(q.to, epoch); sched.Sleep(context.Background(), s, deadline.Sub(s.Now()), s.appended.Next()) {
			if reply = s.execute(q); reply != nil || !s.Now().Before(deadline) {
				break
			}
		}
		if !s.reachable(q.to, epoch) {
			break
		}
		replies = append(replies, reply)
	}
	return replies
}

// failOver replaces a master with a replica that has heard nothing from a moment on.
func (s *server) failOver(m *master, from int) {
	s.db.undo(m.name, from)
	m.epoch, m.back, m.skew = m.epoch+1, s.Now().Add(maxSkew+s.s.upTo(300*time.Millisecond)), -s.s.upTo(maxSkew-time.Millisecond)
	s.appended.Broadcast()
}
