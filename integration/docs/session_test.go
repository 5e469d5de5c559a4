//go:build unix

package docs_test

import (
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ticklane/ticklane/integration/localredis"
	"github.com/ticklane/ticklane/integration/localredis/redistest"
)

var (
	comment   = regexp.MustCompile(`(?m)(^|\s+)# .*$`)
	listening = regexp.MustCompile(`http://(127\.0\.0\.1:\d+)`)
)

// A session tries one block in a shell, with a folder, a Redis and a web server of its own.
// Every line must end with status 0, and so must every job when it is stopped.
type session struct {
	testing.TB
	block    block
	commands commands
	shell    *shell
	dir, bin string
	places   places
	redis    *localredis.Server
	web      *inbox

	// left are the block's lines that are still to run, and done has the others by their text.
	left []string
	done map[string]*command
	jobs []*command
}

func newSession(t testing.TB, b block, commands commands) *session {
	s := &session{TB: t, block: b, commands: commands, dir: t.TempDir(), bin: t.TempDir(), done: map[string]*command{}}
	// A replica's snapshot, which redis-cli --rdb asks for, would wait 5 s for other replicas.
	s.redis = redistest.Process(t, "--repl-diskless-sync-delay", "0")
	s.web = new(inbox)
	web := httptest.NewServer(s.web)
	t.Cleanup(web.Close)

	s.places.standIns = []string{"/data/ticks", "data/ticks", "go run ./cmd/ticklane", "ticklane"}
	s.places.open(s.redis.Addr, "redis://127.0.0.1:6379")
	s.places.open(web.Listener.Addr().String(), "https://example.com", "https://app.example.com", "http://localhost:4318")
	s.shell = newShell(t, s.dir, []string{"PATH=" + s.bin, "HOME=" + s.dir, "TICKLANE_REDIS=redis://" + s.redis.Addr})
	if b.language == "sh" {
		text := comment.ReplaceAllString(strings.ReplaceAll(b.text, "\\\n", ""), "")
		s.left = strings.FieldsFunc(text, func(c rune) bool { return c == '\n' })
	}
	return s
}

// run runs the rest of the block.
func (s *session) run() {
	s.Helper()
	for len(s.left) > 0 {
		s.runNext("")
	}
}

// runTo runs the block up to and including the line that has mark.
func (s *session) runTo(mark string) {
	s.Helper()
	s.reach(mark)
	s.runNext("")
}

// watch is runTo for a line that a reader would end with Ctrl-C.
func (s *session) watch(mark string) *command {
	s.Helper()
	s.reach(mark)
	return s.runNext(" &")
}

// skip is runTo for a line that cannot run here.
func (s *session) skip(mark, whyNot string) {
	s.Helper()
	s.reach(mark)
	s.Logf("not run, since %s: %s", whyNot, s.left[0])
	s.commands.checkText(s, s.left[0])
	s.left = s.left[1:]
}

func (s *session) reach(mark string) {
	s.Helper()
	i := slices.IndexFunc(s.left, func(line string) bool { return strings.Contains(line, mark) })
	if i < 0 {
		s.Fatalf("%v has no further line with %q", s.block, mark)
	}
	for range i {
		s.runNext("")
	}
}

func (s *session) runNext(suffix string) *command {
	s.Helper()
	line := s.left[0]
	s.left = s.left[1:]
	c := s.enter(line + suffix)
	s.done[line] = c
	s.wantSuccess(c)
	return c
}

// do runs lines of the trial's own, and returns the stdout of the last.
func (s *session) do(lines ...string) (stdout string) {
	s.Helper()
	for _, line := range lines {
		c := s.enter(line)
		s.wantSuccess(c)
		stdout = c.stdout(s)
	}
	return stdout
}

// enter returns once a line has ended, or a job that listens does so.
func (s *session) enter(line string) *command {
	s.Helper()
	line, port, err := s.places.redirect(line)
	if err != nil {
		s.Fatalf("%v: %v", s.block, err)
	}
	s.provide(line)
	c := s.shell.enter(line)
	if c.job != 0 {
		s.jobs = append(s.jobs, c)
	}
	if port != "" {
		var addr []string
		s.eventually(c, "it listens", func() bool {
			addr = listening.FindStringSubmatch(c.stderr(s))
			return addr != nil
		})
		s.places.open(addr[1], "localhost:"+port, "127.0.0.1:"+port)
	}
	return c
}

// stop ends a job as Ctrl-C does.
func (s *session) stop(c *command, wantStatus int) {
	s.Helper()
	s.jobs = slices.DeleteFunc(s.jobs, func(job *command) bool { return job == c })
	status := s.shell.stop(c)
	if status != wantStatus {
		s.Errorf("%v: the job ends with status %d, want %d: %s", s.block, status, wantStatus, c.describe(s))
	}
}

func (s *session) end() {
	s.Helper()
	if len(s.left) > 0 {
		s.Errorf("%v: the trial neither runs nor skips %q", s.block, s.left)
	}
	for len(s.jobs) > 0 {
		s.stop(s.jobs[len(s.jobs)-1], 0)
	}
}

func (s *session) wantSuccess(c *command) {
	s.Helper()
	if c.status != 0 {
		s.Fatalf("%v: status %d from: %s", s.block, c.status, c.describe(s))
	}
}

func (s *session) write(name, text string) {
	s.Helper()
	must(s, os.WriteFile(filepath.Join(s.dir, name), []byte(text), 0o600))
}
