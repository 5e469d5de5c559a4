//go:build unix

package docs_test

import (
	"regexp"
	"strings"

	"github.com/ticklane/ticklane/integration/localredis/redistest"
)

// printed returns the stdout of the block's only line that has mark.
func (s *session) printed(mark string) string {
	s.Helper()
	var found []*command
	for line, c := range s.done {
		if strings.Contains(line, mark) {
			found = append(found, c)
		}
	}
	if len(found) != 1 {
		s.Fatalf("%v: %d lines with %q have run, want 1", s.block, len(found), mark)
	}
	return found[0].stdout(s)
}

func (s *session) want(text string, patterns ...string) {
	s.Helper()
	for _, pattern := range patterns {
		if !matches(text, pattern) {
			s.Errorf("%v: found no %s in:\n%.2000s", s.block, pattern, text)
		}
	}
}

// await repeats a line of the trial's own until it succeeds and prints the pattern.
func (s *session) await(line, pattern string) {
	s.Helper()
	last := new(command)
	s.eventually(last, "it prints "+pattern, func() bool {
		*last = *s.enter(line)
		return last.status == 0 && matches(last.stdout(s), pattern)
	})
}

// awaitOutput waits until a job has printed the pattern.
func (s *session) awaitOutput(c *command, pattern string) {
	s.Helper()
	s.eventually(c, "it prints "+pattern, func() bool { return matches(c.stdout(s), pattern) })
}

// awaitRequest waits until the web server has had one with the pattern.
func (s *session) awaitRequest(pattern string) {
	s.Helper()
	redistest.Eventually(s, "a request has "+pattern, func() bool { return matches(s.web.String(), pattern) })
}

// eventually shows c if it gives up.
func (s *session) eventually(c *command, what string, holds func() bool) {
	s.Helper()
	held := false
	defer func() {
		if !held && c.log != "" {
			s.Log(c.describe(s))
		}
	}()
	redistest.Eventually(s, what, holds)
	held = true
}

func matches(text, pattern string) bool {
	return regexp.MustCompile("(?m)" + pattern).MatchString(text)
}
