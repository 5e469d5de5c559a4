//go:build unix

package docs_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
)

// A witness keeps the failures of a check in place of failing its test.
type witness struct {
	testing.TB
	failures strings.Builder
}

func (w *witness) Errorf(format string, args ...any) { fmt.Fprintf(&w.failures, format+"\n", args...) }

func (w *witness) Fatalf(format string, args ...any) {
	w.Errorf(format, args...)
	runtime.Goexit()
}

func wantFailure(t *testing.T, want string, check func(testing.TB)) {
	w := &witness{TB: t}
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		check(w)
	}()
	<-ended
	if t.Skipped() {
		t.SkipNow()
	}
	if !strings.Contains(w.failures.String(), want) {
		t.Errorf("the check says %q, want a failure with %q", w.failures.String(), want)
	}
}

func fenced(language, code, after string) *page {
	return parsePage("made-up.md", "```"+language+"\n"+code+"\n```\n"+after)
}

func TestAWrongBlockFails(t *testing.T) {
	t.Parallel()
	commands := readCommands(t)
	runs := trial{run: (*session).run}
	for name, c := range map[string]struct {
		block string
		trial trial
		want  string
	}{
		"no trial":            {"ticklane version", trial{mark: "another block"}, "has 0 trials"},
		"a line left out":     {"ticklane version\nticklane status", trial{run: func(s *session) { s.runTo("version") }}, "neither runs nor skips"},
		"a flag that is gone": {"ticklane generate --gone", runs, "status 2"},
		"a failure in a pipe": {"ticklane quotes BBCA | true", runs, "status 1"},
		"a job that fails":    {"ticklane evaluate --gone &\nwait $! || true", runs, "the job ends with status"},
		"an unknown program":  {"unknown-program", runs, "status 127"},
		"another effect": {"ticklane generate --ticks 5", trial{run: func(s *session) {
			s.run()
			s.want(s.do(drain, "ticklane status"), "6 handled")
		}}, "found no 6 handled"},
		"a listed flag":    {"ticklane dead retry --gone", trial{whyNot: "it is made up"}, "dead retry has no flag --gone"},
		"a listed command": {"ticklane gone", trial{whyNot: "it is made up"}, "no such command"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := fenced("sh", c.block, "").blocks[0]
			wantFailure(t, c.want, func(t testing.TB) { tryBlock(t, b, []trial{c.trial}, commands) })
		})
	}
}

func TestWrongProseFails(t *testing.T) {
	t.Parallel()
	commands := readCommands(t)
	for prose, want := range map[string]string{
		"Give `--gone`.":         "no command has the flag --gone",
		"Run `status --drain`.":  "status has no flag --drain",
		"Run `ticklane\n gone`.": "no such command",
	} {
		wantFailure(t, want, func(t testing.TB) { commands.checkProse(t, parsePage("made-up.md", prose)) })
	}
}

func TestWrongGoFails(t *testing.T) {
	t.Parallel()
	for want, p := range map[string]*page{
		"made-up.md:2: undefined: shard.Gone": fenced("go", "return shard.Gone()", ""),
		"--- FAIL: TestIt":                    fenced("go", "func TestIt(t *testing.T) { t.Fail() }", ""),
		`prints "", want "something"`:         fenced("go", "package main\n\nfunc main() {}", "It prints `something`."),
	} {
		wantFailure(t, want, func(t testing.TB) { tryGo(t, p) })
	}
}

// These lines are only judged, and never run.
func TestALineThatWouldLeaveItsSessionIsRefused(t *testing.T) {
	var p places
	for _, line := range []string{
		"curl https://host.invalid/",
		"curl host.invalid",
		"ticklane status --redis redis://host.invalid",
		"ticklane serve --http host.invalid:1",
		"ticklane demo --serve",
		"redis-cli -h host.invalid ping",
		"ticklane archive /elsewhere",
	} {
		redirected, _, err := p.redirect(line)
		if err == nil {
			t.Errorf("%q would run as %q", line, redirected)
		}
	}
}
