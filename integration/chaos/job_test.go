//go:build unix

package chaos_test

import (
	"fmt"
	"os/exec"
	"slices"
	"time"

	"github.com/ticklane/ticklane/integration/internal/fleet"
	"github.com/ticklane/ticklane/integration/localredis/redistest"
	"github.com/ticklane/ticklane/shard/control"
)

// A workload says what a job publishes, what handles it and what checks it.
type workload struct {
	topic, group string
	// emits is set if the group emits to another topic.
	emits   bool
	source  source
	command func(name string, redis fleet.Address) *exec.Cmd
	// settle, if set, returns when the later stages have handled so many records.
	settle func(records int64)
	// check compares what was committed with the source's first records.
	check func(records int)
}

// A job is a workload that is running: one producer and a group of processes.
type job struct {
	*run
	workload
	fleet.Group
	producer *producer
	ops      *control.Admin
	// healthy are the members that no fault holds.
	healthy []member
	joined  int
}

type member struct {
	*fleet.Process
	name string
	link *redistest.Link
}

// start needs the workload's topic to exist.
func (r *run) start(w workload) *job {
	j := &job{run: r, workload: w, Group: fleet.Watch(r, r.rdb, w.topic, w.group)}
	// So that trimming, too, goes on under the faults.
	ops, err := control.Open(r.Context(), r.rdb, w.topic)
	r.must(err)
	j.ops = ops
	r.must(ops.Retain(r.Context(), control.Retention{Age: time.Second, Bytes: 1 << 30}))
	for range members {
		j.join()
	}
	j.producer = r.startProducer(w.topic, w.source)
	return j
}

func (j *job) join() {
	j.joined++
	address, link := j.path()
	name := fmt.Sprint("pod-", j.joined)
	j.healthy = append(j.healthy, member{fleet.Start(j, j.command(name, address)), name, link})
	j.AwaitMember(name)
}

// victim takes a member from the healthy ones.
func (j *job) victim() member {
	j.wantAlive()
	i := j.rng.IntN(len(j.healthy))
	m := j.healthy[i]
	j.healthy = slices.Delete(j.healthy, i, i+1)
	return m
}

// wantAlive fails the test if the producer or a member has ended by itself.
func (j *job) wantAlive() {
	j.must(j.producer.failure())
	for _, m := range j.healthy {
		if m.Exited() {
			j.Fatalf("a member of %s has ended: %v", j.group, m)
		}
	}
}

func (j *job) wantsMore() bool { return int(j.producer.sent.Load()) < j.minRecords }

// finish lets the group catch up, and checks what it has committed.
func (j *job) finish() {
	j.must(j.producer.stop())
	sent, losses := j.producer.sent.Load(), j.producer.losses.Load()
	if j.settle != nil {
		j.settle(sent)
	}
	status := j.AwaitCaughtUp()
	for len(j.healthy) > 0 {
		j.victim().Stop()
	}
	mayReport := j.emits && cluster(j.deployment) && j.rollbacks > 0
	if status.Handled != sent || status.Lost != 0 && !mayReport || status.Dead != 0 {
		j.Errorf("%d records were sent, but the status of %s is %+v", sent, j.group, status.Figures)
	}
	if standalone(j.deployment) && losses > 0 {
		j.Errorf("a server that syncs every write was %d times reported to have lost some", losses)
	}
	j.check(int(sent))
	j.Logf("%s: %d records checked; %d processes, %d stale commits refused, %d losses reported and published again",
		j.group, sent, j.joined, status.Refused, losses)
}
