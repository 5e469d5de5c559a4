//go:build unix

package docs_test

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/ticklane/ticklane/integration/localredis/redistest"
)

// A shell is one bash that is given a line at a time, as by a reader at a terminal.
type shell struct {
	t       testing.TB
	input   io.Writer
	replies *bufio.Scanner
	logs    string
	typed   int
}

// A command is a line that a shell has taken.
type command struct {
	line   string
	status int
	// job is the process that the line has left in the background, if any.
	job int
	log string
}

// Both grow for as long as a job runs.
func (c *command) stdout(t testing.TB) string { return read(t, c.log+".out") }
func (c *command) stderr(t testing.TB) string { return read(t, c.log+".err") }

func (c *command) describe(t testing.TB) string {
	return fmt.Sprintf("%s\n%.2000s%.2000s", c.line, c.stdout(t), c.stderr(t))
}

func newShell(t testing.TB, dir string, env []string) *shell {
	logs := t.TempDir()
	cmd := exec.Command(lookPath(t, "bash"), "--norc", "-o", "pipefail", "-o", "nounset")
	cmd.Dir = dir
	cmd.Env = env
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	input, err := cmd.StdinPipe()
	must(t, err)
	replies, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	t.Cleanup(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // fails only if all have ended
		_ = cmd.Wait()                                      // it was killed
	})
	// If the test itself is killed, the shell's input ends and it takes its process group along.
	fmt.Fprintln(input, "trap 'kill -KILL -- -$$' EXIT")
	return &shell{t: t, input: input, replies: bufio.NewScanner(replies), logs: logs}
}

// enter returns when the shell is ready for the next line.
func (sh *shell) enter(line string) *command {
	sh.t.Helper()
	sh.typed++
	c := &command{line: line, log: filepath.Join(sh.logs, fmt.Sprint(sh.typed))}
	fmt.Fprintf(sh.input, "before=${!:-0}\n{ %s\n} >%q 2>%q </dev/null\necho $? $before ${!:-0}\n", line, c.log+".out", c.log+".err")

	replied := make(chan struct{})
	go func() {
		sh.replies.Scan()
		close(replied)
	}()
	redistest.Await(sh.t, "this line has ended: "+line, replied)
	var lastJob int
	_, err := fmt.Sscan(sh.replies.Text(), &c.status, &lastJob, &c.job)
	if err != nil {
		log, _ := os.ReadFile(c.log + ".err") // a line that does not parse has none
		sh.t.Fatalf("the shell has ended at: %s\n%s", line, log)
	}
	if c.job == lastJob {
		c.job = 0
	}
	return c
}

// stop sends a job SIGTERM, unless it has ended, and returns its exit status.
func (sh *shell) stop(c *command) int {
	sh.t.Helper()
	return sh.enter(fmt.Sprintf(`for pid in $(jobs -pr); do [ "$pid" != %d ] || kill "$pid"; done; wait %[1]d`, c.job)).status
}

func lookPath(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		redistest.Skip(t, name+" on PATH")
	}
	return path
}
