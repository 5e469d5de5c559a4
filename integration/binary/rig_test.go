//go:build unix

package binary_test

import (
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/ticklane/ticklane/integration/internal/fleet"
	"github.com/ticklane/ticklane/integration/localredis/redistest"
)

// The binary's defaults.
const topic, group = "market-updates", "evaluators"

func TestMain(m *testing.M) { fleet.Main(m) }

// A rig runs commands against one server.
type rig struct {
	testing.TB
	fleet.Group
	addr string
	rdb  *redis.Client
}

// newServer returns a rig with no topic yet.
func newServer(t testing.TB) *rig {
	t.Helper()
	addr := redistest.RealAddr(t)
	return &rig{TB: t, addr: addr, rdb: redistest.Client(t, addr)}
}

// newRig starts a server, and has a member with these flags create the topic and the group.
func newRig(t testing.TB, flags string) *rig {
	t.Helper()
	r := newServer(t)
	r.run("evaluate --drain " + flags)
	r.Group = fleet.Watch(t, r.rdb, topic, group)
	return r
}

// command takes a line of words without quoting, and then more arguments.
func (r *rig) command(line string, args ...string) *exec.Cmd {
	r.Helper()
	cmd := fleet.Ticklane(r, append(strings.Fields(line), args...)...)
	cmd.Env = append(cmd.Env, "TICKLANE_REDIS=redis://"+r.addr, "TICKLANE_CLOSE_AFTER=100ms") // which a drain waits for
	return cmd
}

func (r *rig) start(line string, args ...string) *fleet.Process {
	r.Helper()
	return fleet.Start(r, r.command(line, args...))
}

// run returns the stdout of a command that must succeed.
func (r *rig) run(line string, args ...string) string {
	r.Helper()
	return r.start(line, args...).Wait(0)
}

// join returns a member once the group lists it.
func (r *rig) join(name, flags string) *fleet.Process {
	r.Helper()
	p := r.start("evaluate --name " + name + " " + flags)
	r.AwaitMember(name)
	return p
}

// published stops a generate, and returns how many ticks it says that it published.
func (r *rig) published(generate *fleet.Process) int {
	r.Helper()
	generate.Signal(syscall.SIGTERM)
	said := generate.Wait(0)
	ticks, err := strconv.Atoi(strings.ReplaceAll(strings.Fields(said)[1], ",", ""))
	r.must(err)
	return ticks
}

// tickFile writes the first ticks of the market that generate simulates with these flags.
func (r *rig) tickFile(ticks int, flags string) string {
	r.Helper()
	path := filepath.Join(r.TempDir(), "ticks.csv")
	r.run("generate "+flags, "--ticks", strconv.Itoa(ticks), "--out", path)
	return path
}

// wantVerified stops a generate of the default market, and verifies the group's quotes.
func (r *rig) wantVerified(generate *fleet.Process) {
	r.Helper()
	ticks := r.published(generate)
	r.AwaitCaughtUp()
	r.run("verify", r.tickFile(ticks, ""))
}

func (r *rig) wantText(text string, parts ...string) {
	r.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			r.Errorf("%q is not in:\n%s", part, text)
		}
	}
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}
