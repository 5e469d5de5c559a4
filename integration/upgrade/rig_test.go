//go:build unix

package upgrade_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/ticklane/ticklane/integration/internal/fleet"
	"github.com/ticklane/ticklane/integration/localredis/redistest"
)

const (
	ordered   = "ordered"
	competing = "competing"

	// killedMember is the name under which work is left unfinished. A competing
	// member that comes back under it takes its pending entries first.
	killedMember = "pod-killed"
	// advice is what a command says of a topic that it cannot read yet.
	advice = "ticklane upgrade"
)

var withDebug = []string{"--enable-debug-command", "local"}

// A rig runs any build's programs against one deployment.
type rig struct {
	*testing.T
	mode    string
	present build
	address fleet.Address
	rdb     redis.UniversalClient
	masters []*redis.Client
	dir     string
}

func newRig(t *testing.T, mode string) *rig {
	builds(t)
	return newRigAt(t, mode, fleet.At(redistest.Process(t, withDebug...).Addr))
}

func newClusterRig(t *testing.T) *rig {
	builds(t)
	return newRigAt(t, ordered, fleet.Address{Addrs: redistest.NewCluster(t, withDebug...).Addrs(), Cluster: true})
}

func newRigAt(t *testing.T, mode string, address fleet.Address) *rig {
	_, present := builds(t)
	rdb := address.Client()
	t.Cleanup(func() { _ = rdb.Close() })
	r := &rig{T: t, mode: mode, present: present, address: address, rdb: rdb, dir: t.TempDir()}
	for _, addr := range address.Addrs {
		r.masters = append(r.masters, redistest.Client(t, addr))
	}
	return r
}

// in returns r for a subtest.
func (r *rig) in(t *testing.T) *rig {
	twin := *r
	twin.T = t
	return &twin
}

// start takes a line of words without quoting. One that begins with "orders" is for that program, and any other for ticklane.
func (r *rig) start(b build, line string) *fleet.Process {
	r.Helper()
	words := strings.Fields(line)
	cmd := exec.Command(b.ticklane, words...)
	if words[0] == "orders" {
		cmd = exec.Command(b.orders, append([]string{"-addrs", strings.Join(r.address.Addrs, ",")}, words[1:]...)...)
	}
	cmd.Dir = r.dir
	// A drain waits for candles to close.
	cmd.Env = []string{"TICKLANE_REDIS=" + r.address.URL(), "TICKLANE_CLOSE_AFTER=100ms"}
	return fleet.Start(r, cmd)
}

// run returns the stdout of a line that must succeed.
func (r *rig) run(b build, line string) string {
	r.Helper()
	return r.start(b, line).Wait(0)
}

// evaluate returns the line of a member of the market's group.
func (r *rig) evaluate(flags string) string {
	line := "evaluate --name " + killedMember + " --mode " + r.mode
	if r.mode == competing {
		line += " --block 50ms --claim-after 1s"
	}
	return line + " " + flags
}

// upgrade returns what b's command says. It waits for the lease of a killed member to end.
func (r *rig) upgrade(b build, topic string) (said string) {
	r.Helper()
	var p *fleet.Process
	redistest.Eventually(r, "the killed member of "+topic+" no longer counts as live", func() bool {
		p = r.start(b, "upgrade --topic "+topic)
		return p.End() != 1 || !strings.Contains(p.Stderr(), killedMember)
	})
	return p.Wait(0) + p.Stderr()
}

// advises reports whether a process ends by naming the upgrade.
func advises(p *fleet.Process) bool { return p.End() == 1 && strings.Contains(p.Stderr(), advice) }

// A status has the figures of a group that the tests go by.
type status struct {
	Handled, Lag, Pending, Parked, Dead, Held, Duplicates, Lost, Timers int

	Reshard  *struct{ From, Copied int }
	Outboxes []struct{ Lag int }
}

// status takes flags that choose the topic and the group.
func (r *rig) status(b build, flags string) (s status) {
	r.Helper()
	must(r, json.Unmarshal([]byte(r.run(b, "status --format json "+flags)), &s))
	return s
}

func (r *rig) await(b build, flags, what string, holds func(status) bool) {
	r.Helper()
	var last status
	held := false
	defer func() {
		if !held {
			r.Logf("the last status: %+v", last)
		}
	}()
	redistest.Eventually(r, what, func() bool {
		last = r.status(b, flags)
		held = holds(last)
		return held
	})
}

// xadd adds entries, each a list of names and values, in one transaction.
func (r *rig) xadd(topic string, entries ...[]string) {
	r.Helper()
	_, err := r.rdb.TxPipelined(r.Context(), func(tx redis.Pipeliner) error {
		for _, fields := range entries {
			tx.XAdd(r.Context(), &redis.XAddArgs{Stream: topic, Values: fields})
		}
		return nil
	})
	must(r, err)
}

// write puts a file where the programs run.
func (r *rig) write(name, text string) {
	r.Helper()
	must(r, os.WriteFile(filepath.Join(r.dir, name), []byte(text), 0o600))
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
