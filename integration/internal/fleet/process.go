//go:build unix

package fleet

import (
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/ticklane/ticklane/integration/localredis"
	"github.com/ticklane/ticklane/integration/localredis/redistest"
)

// tail is how much of a process's stderr a failed test shows.
const tail = 2000

// A Process is a child that is killed when its test ends, at the latest.
type Process struct {
	t              testing.TB
	cmd            *exec.Cmd
	stdout, stderr transcript
	exited         chan struct{}
}

// Start starts cmd and keeps its output, but for a Stdout that is set already.
func Start(t testing.TB, cmd *exec.Cmd) *Process {
	t.Helper()
	p := &Process{t: t, cmd: cmd, exited: make(chan struct{})}
	if cmd.Stdout == nil {
		cmd.Stdout = &p.stdout
	}
	cmd.Stderr, cmd.SysProcAttr = &p.stderr, localredis.TiedToParent()
	must(t, cmd.Start())
	go func() {
		_ = cmd.Wait() // the outcome is in ProcessState
		close(p.exited)
	}()
	t.Cleanup(func() {
		if t.Failed() && !p.Exited() {
			t.Log(p)
		}
		p.Kill()
	})
	return p
}

// String describes the process, with the end of its stderr.
func (p *Process) String() string {
	log := p.Stderr()
	return strings.Join(p.cmd.Args[1:], " ") + "\n" + log[max(0, len(log)-tail):]
}

// Stdout returns what the process has printed so far.
func (p *Process) Stdout() string { return p.stdout.String() }

// Stderr returns what it has logged so far.
func (p *Process) Stderr() string { return p.stderr.String() }

// Signal fails the test if the process has ended.
func (p *Process) Signal(signal syscall.Signal) {
	p.t.Helper()
	if err := p.cmd.Process.Signal(signal); err != nil {
		p.t.Fatalf("%v: %v", err, p)
	}
}

// Kill returns once the process is gone.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill() // fails only if it has ended already
	<-p.exited
}

// Exited reports whether the process has ended.
func (p *Process) Exited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// End waits for the process to end, and returns its exit status.
func (p *Process) End() int {
	p.t.Helper()
	redistest.Await(p.t, "a process has ended", p.exited)
	return p.cmd.ProcessState.ExitCode()
}

// Wait waits for the process to end with this exit status, and returns its stdout.
func (p *Process) Wait(status int) string {
	p.t.Helper()
	if p.End() != status {
		p.t.Fatalf("%v, want exit status %d: %v\n%.*s", p.cmd.ProcessState, status, p, tail, p.Stdout())
	}
	return p.Stdout()
}

// Stop sends SIGTERM and waits for exit status 0.
func (p *Process) Stop() {
	p.t.Helper()
	p.Signal(syscall.SIGTERM)
	p.Wait(0)
}

// A transcript can be read while it is written.
type transcript struct {
	mu   sync.Mutex
	text strings.Builder
}

func (t *transcript) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.Write(p)
}

func (t *transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}
