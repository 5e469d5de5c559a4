//go:build unix

package binary_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/ticklane/ticklane/integration/internal/fleet"
	"github.com/ticklane/ticklane/integration/localredis/redistest"
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/admin"
)

// runs returns the command that has program as its handler. Each of its processes logs its ID.
func (r *rig) runs(flags string, program *exec.Cmd) *exec.Cmd {
	cmd := r.command("run "+flags+" -- /bin/sh -c", slices.Concat([]string{`echo "pid $$" >&2; exec "$@"`, "sh", program.Path}, program.Args[1:])...)
	cmd.Dir, cmd.Env = program.Dir, append(cmd.Env, "PATH="+os.Getenv("PATH"))
	return cmd
}

var loggedPID = regexp.MustCompile(`program\tpid (\d+)`)

// awaitProgram returns the ID of the nth process that a member has started.
func (r *rig) awaitProgram(member *fleet.Process, n int) int {
	r.Helper()
	var logged [][]string
	redistest.Eventually(r, "the program has started", func() bool {
		logged = loggedPID.FindAllStringSubmatch(member.Stderr(), -1)
		return len(logged) >= n
	})
	pid, err := strconv.Atoi(logged[n-1][1])
	r.must(err)
	return pid
}

// states returns what state list prints, by key.
func (r *rig) states(flags string) map[string]string {
	states := map[string]string{}
	for line := range strings.Lines(r.run("state list " + flags)) {
		var row struct {
			Key   string
			State json.RawMessage
		}
		r.must(json.Unmarshal([]byte(line), &row))
		states[row.Key] = string(row.State)
	}
	return states
}

// disturb takes a group under load through kills of run and of its program, and a reshard.
func (r *rig) disturb(topic, group string, program *exec.Cmd) {
	join := func(name string) *fleet.Process {
		p := fleet.Start(r, r.runs(fmt.Sprintf("--topic %s --group %s --name %s --processes 2 --lease 500ms", topic, group, name), program))
		r.AwaitMember(name)
		return p
	}
	r.Group = fleet.Watch(r, r.rdb, topic, group)
	a, b := join("a"), join("b")
	r.AwaitShares(2, 2)
	for n := 1; n <= 2; n++ {
		r.AwaitProgress(100)
		r.must(syscall.Kill(r.awaitProgram(b, n), syscall.SIGKILL))
		r.awaitProgram(b, n+2)
	}
	reshard := r.start("reshard --shards 7 --topic", topic)
	r.Await("the reshard has begun", func(s admin.Status) bool { return s.Reshard != nil || len(s.Shards) == 7 })
	a.Kill()
	reshard.Wait(0)
	join("c")
	r.awaitCrossed(7)
	r.AwaitProgress(100)
	b.Kill()
	r.AwaitOusted("b")
	r.AwaitProgress(100)
}

// A record is one of a call, with the fields that the examples read.
type record struct {
	Time  time.Time `json:"time"`
	Price string    `json:"price,omitempty"`
	Value string    `json:"value,omitempty"`
	Timer string    `json:"timer,omitempty"`
}

// wantSequential compares a group's states and output with the replies of one process that gets all of each key's records in one call.
func (r *rig) wantSequential(topic, group, output string, program *exec.Cmd, records map[string][]record) {
	var calls bytes.Buffer
	for key, records := range records {
		r.must(json.NewEncoder(&calls).Encode(map[string]any{"key": key, "state": nil, "records": records}))
	}
	program.Stdin = &calls
	replies, err := program.Output()
	r.must(err)
	states, want := map[string]string{}, map[string][]string{}
	for line := range bytes.Lines(replies) {
		var compact bytes.Buffer
		var reply struct {
			Key   string
			State json.RawMessage
			Emit  []struct{ Value json.RawMessage }
		}
		r.must(json.Compact(&compact, line))
		r.must(json.Unmarshal(compact.Bytes(), &reply))
		if string(reply.State) != "null" {
			states[reply.Key] = string(reply.State)
		}
		for _, e := range reply.Emit {
			want[reply.Key] = append(want[reply.Key], strings.Trim(string(e.Value), `"`))
		}
	}
	if got := r.states("--topic " + topic + " --group " + group); !maps.Equal(got, states) {
		r.Errorf("the %d states are not the %d of the sequential pass", len(got), len(states))
	}

	opened, err := shard.Open(r.Context(), r.rdb, topic)
	r.must(err)
	emitted, err := opened.Output(r.Context(), group, output)
	r.must(err)
	got := map[string][]string{}
	r.must(shard.Scan(r.Context(), emitted, time.Time{}, false, func(e *shard.Record) error {
		got[e.Key()] = append(got[e.Key()], string(e.Value()))
		return nil
	}))
	if len(want) == 0 || !maps.EqualFunc(got, want, slices.Equal) {
		r.Errorf("the output of %d keys is not that of the sequential pass, of %d", len(got), len(want))
	}
	if dead := r.Status().Dead; dead > 0 {
		r.Errorf("there are %d dead letters", dead)
	}
}

func TestCrossingsInPythonEqualTheSequentialPass(t *testing.T) {
	t.Parallel()
	program, r := example(t, "crossing.py"), newServer(t)
	r.must(r.runs("--group signals --shards 4 --drain", program()).Run())
	load := r.start("generate --symbols 50 --rate 2000")
	r.disturb(topic, "signals", program())
	file, err := os.ReadFile(r.tickFile(r.published(load), "--symbols 50"))
	r.must(err)
	r.AwaitCaughtUp()

	ticks := map[string][]record{}
	for _, row := range strings.Fields(string(file))[1:] {
		cells := strings.Split(row, ",")
		at, err := time.Parse(time.RFC3339, cells[0])
		r.must(err)
		ticks[cells[1]] = append(ticks[cells[1]], record{Time: at.UTC(), Price: cells[2]})
	}
	r.wantSequential(topic, "signals", "crossings", program(), ticks)
}

func TestOrderTimeoutsInNodeEqualTheSequentialPass(t *testing.T) {
	t.Parallel()
	program, r := example(t, "orders.mjs"), newServer(t)
	r.must(r.runs("--topic orders --group expiry --shards 4 --drain", program()).Run())
	// An order is paid up to 100 orders later, which is about twice its limit, or never.
	events, ended := map[string][]record{}, make(chan error, 1)
	placing, stop := context.WithCancel(t.Context())
	defer stop()
	add := func(order int, value string) error {
		key := fmt.Sprint("order-", order)
		text, err := r.rdb.XAdd(t.Context(), &redis.XAddArgs{Stream: "orders", Values: []string{"key", key, "value", value}}).Result()
		id, _ := shard.ParseID(text) // unless there is an error
		events[key] = append(events[key], record{Time: time.UnixMilli(int64(id.Major)), Value: value})
		return err
	}
	go func() {
		var err error
		for order, pace := 0, time.Tick(4*time.Millisecond); placing.Err() == nil && err == nil; order++ {
			if err = add(order, "placed"); err == nil {
				err = add(max(0, order-rand.N(100)), "paid")
			}
			<-pace
		}
		ended <- err
	}()
	r.disturb("orders", "expiry", program("0.2"))
	stop()
	r.must(<-ended)
	r.AwaitCaughtUp()
	r.Await("the timers have fired", func(s admin.Status) bool { return s.Lag == 0 && s.Timers == 0 })

	for key := range events {
		events[key] = append(events[key], record{Timer: "unpaid"})
	}
	r.wantSequential("orders", "expiry", "outcomes", program("0.2"), events)
	r.wantText(r.run("tail --topic orders --group expiry --of outcomes"), "confirmed", "cancelled", "refunded")
}

func TestAProgramAndItsChildrenDieWithRun(t *testing.T) {
	t.Parallel()
	r, fifo := newServer(t), filepath.Join(t.TempDir(), "held")
	r.must(syscall.Mkfifo(fifo, 0o600))
	member := fleet.Start(r, r.runs("--group g", exec.Command("sh", "-c", `exec 3>"$0"; sleep 600 & echo pid $! >&2; wait`, fifo)))
	held, err := os.Open(fifo)
	r.must(err)
	defer held.Close()
	r.awaitProgram(member, 2)
	member.Kill()
	ended := make(chan struct{})
	go func() {
		_, _ = io.Copy(io.Discard, held) // which ends when no process has it open
		close(ended)
	}()
	redistest.Await(t, "the program and its child have ended", ended)
}

func TestCtrlCLetsTheProgramFinish(t *testing.T) {
	t.Parallel()
	r := newServer(t)
	cmd := r.runs("--group g --grace 1m", exec.Command("sh", "-c", "cat >/dev/null; echo goodbye >&2"))
	member := fleet.Start(r, cmd)
	r.awaitProgram(member, 1)
	if group, err := syscall.Getpgid(cmd.Process.Pid); err != nil || group != cmd.Process.Pid {
		t.Skip("the member leads no process group on this system")
	}
	r.must(syscall.Kill(-cmd.Process.Pid, syscall.SIGINT)) // as a terminal does
	member.Wait(0)
	r.wantText(member.Stderr(), "goodbye")
}

func TestThePageOfHandlersShowsWhatTheExampleDoes(t *testing.T) {
	r := &rig{TB: t}
	page, err := os.ReadFile("../../docs/handlers.md")
	r.must(err)
	source, err := os.ReadFile("../../examples/count.py")
	r.must(err)
	program := example(t, "count.py")()
	program.Stdin = bytes.NewReader(regexp.MustCompile(`(?m)^in   (.*\n)`).FindSubmatch(page)[1])
	reply, err := program.Output()
	r.must(err)
	r.wantText(string(page), "```python\n"+string(source)+"```", "\nout  "+string(reply)+"```")
}

func TestADrainFailsWhileKeysAreHeld(t *testing.T) {
	t.Parallel()
	r := newServer(t)
	r.addTicks(0, 6, func(n int) []string { return []string{"key", strconv.Itoa(n % 2), "value", ""} })
	const flags = "--group g --market=false --attempts 1 --drain"
	answering := func(reply string) *exec.Cmd {
		return r.runs(flags, exec.Command("/bin/sh", "-c", `while read line; do echo "${line%%,*}"'`+reply+`'; done`))
	}
	failing := fleet.Start(t, answering(`,"error":"not now"}`))
	failing.Wait(1)
	r.wantText(failing.Stderr(), "the drain has left 6 records unhandled, since dead letters hold 2 keys")
	fleet.Start(t, answering("}")).Wait(0)
	if s := fleet.Watch(t, r.rdb, topic, "g").Status(); s.Handled != 6 {
		t.Errorf("the status is %+v", s.Figures)
	}
}
