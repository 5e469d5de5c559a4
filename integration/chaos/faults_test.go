//go:build unix

package chaos_test

import (
	"syscall"

	"github.com/ticklane/ticklane/integration/internal/audit"
	"github.com/ticklane/ticklane/integration/internal/fleet"
	"github.com/ticklane/ticklane/integration/localredis/redistest"
	"github.com/ticklane/ticklane/shard/admin"
)

// A fault strikes a job or the servers under it, and returns what mends it.
// Another fault may come in between, so one of the servers mends itself.
type fault struct {
	name string
	// weight is how often a long run draws it.
	weight int
	// needs says which deployments can have it. Nil means all.
	needs  func(deployment) bool
	strike func(*job) (mend func())
}

var faults = []fault{
	{"SIGKILL", 12, nil, kill},
	{"SIGTERM", 6, nil, terminate},
	{"join", 6, nil, join},
	{"short SIGSTOP", 6, nil, pause},
	{"SIGSTOP past the lease", 6, nil, freeze},
	{"dropped connections", 6, nil, dropConnections},
	{"reshard", 4, nil, reshard},
	{"cut link", 6, standalone, breakLink((*redistest.Link).Cut)},
	{"silent link", 4, standalone, breakLink((*redistest.Link).Stall)},
	{"lost reply to a commit", 8, standalone, loseCommitReply},
	{"lost reply to an append", 6, standalone, loseAppendReply},
	{"restart with AOF", 2, standalone, restart},
	{"failover", 1, replicated, failOver(func(*job) {})},
	{"failover that undoes the start of a reshard", 1, replicated, failOver(func(j *job) { reshard(j) })},
	{"failover that undoes a whole reshard", 1, replicated, failOver(func(j *job) { reshard(j)() })},
	{"failover that undoes the end of a reshard", 1, replicated, reshardAndFailOver},
	{"slot migration", 4, cluster, migrateSlot},
}

func nothing() {}

func kill(j *job) func() {
	j.victim().Kill()
	return j.join
}

func terminate(j *job) func() {
	j.victim().Stop()
	return j.join
}

func join(j *job) func() {
	j.join()
	return func() { j.victim().Stop() }
}

func pause(j *job) func() {
	m := j.victim()
	m.Signal(syscall.SIGSTOP)
	return j.wake(m)
}

func freeze(j *job) func() {
	m := j.victim()
	m.Signal(syscall.SIGSTOP)
	j.AwaitOusted(m.name)
	return j.wake(m)
}

func (j *job) wake(m member) func() {
	return func() {
		m.Signal(syscall.SIGCONT)
		j.healthy = append(j.healthy, m)
	}
}

func dropConnections(j *job) func() {
	master := redistest.Client(j, pick(j.rng, j.masters()).Addr)
	for _, kind := range []string{"normal", "pubsub"} {
		j.must(master.ClientKillByFilter(j.Context(), "TYPE", kind).Err())
	}
	return nothing
}

// reshard gives all jobs another number of shards. The next fault meets them as they cross.
func reshard(j *job) func() {
	// Every member must own a shard, or a fault that waits for its commit would not end.
	const least, choices = members + 2, 12
	was := len(j.Status().Shards)
	shards := was
	for max(shards-was, was-shards) < slots { // or it could be rounded to the same
		shards = least + j.rng.IntN(choices)
	}
	for _, each := range j.jobs {
		redistest.Eventually(j, "the topic is resharded", func() bool { return each.ops.Reshard(j.Context(), shards) == nil })
	}
	return func() {
		for _, each := range j.jobs {
			each.Await("the group has crossed", func(s admin.Status) bool { return s.Reshard == nil })
		}
	}
}

func breakLink(how func(*redistest.Link)) func(*job) func() {
	return func(j *job) func() {
		m := j.victim()
		how(m.link)
		j.AwaitOusted(m.name)
		return func() {
			m.link.Heal()
			j.healthy = append(j.healthy, m)
		}
	}
}

func loseCommitReply(j *job) func() {
	redistest.Await(j, "a reply is lost", pick(j.rng, j.healthy).link.SwallowReply(fleet.InCommit))
	return nothing
}

func loseAppendReply(j *job) func() {
	redistest.Await(j, "a reply is lost", j.producer.link.SwallowReply(":producers"))
	return nothing
}

func restart(j *job) func() {
	j.must(j.server.Restart(j.Context()))
	return nothing
}

func migrateSlot(j *job) func() {
	j.cluster.MoveSlot(j, pick(j.rng, j.heads()))
	return nothing
}

// heads returns a key in each of the job's slots.
func (j *job) heads() []string {
	heads, err := audit.Keys(j.Context(), j.rdb, j.topic+":head")
	j.must(err)
	return heads
}
