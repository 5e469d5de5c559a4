//go:build unix

package docs_test

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ticklane/ticklane/integration/internal/fleet"
)

var (
	codeSpan   = regexp.MustCompile("`([^`]+)`")
	invocation = regexp.MustCompile(`(?m)(?:^|[\s(/])ticklane +([a-z][^|;&#)\n]*)`)
	longFlag   = regexp.MustCompile(`(?:^|\s)(--[a-z][a-z-]*)`)
	// In a help text, these are a flag and a command below the present one.
	listedFlag    = regexp.MustCompile(`(?m)^ +(?:-\w, )?(--[a-z-]+)`)
	listedCommand = regexp.MustCompile(`(?m)^  ([a-z]+) {2,}[A-Z]|^  ([a-z]{10,}) [A-Z]`)
)

// commands has the flags of each command of the binary, such as "dead retry". The root is "".
type commands map[string][]string

func readCommands(t testing.TB) commands {
	c := commands{}
	for queue := []string{""}; len(queue) > 0; queue = queue[1:] {
		name := queue[0]
		text, err := fleet.Ticklane(t, append(strings.Fields(name), "--help")...).Output()
		must(t, err)
		_, help, _ := strings.Cut(string(text), "\nUsage:")
		c[name] = nil
		for _, m := range listedFlag.FindAllStringSubmatch(help, -1) {
			c[name] = append(c[name], m[1])
		}
		for _, m := range listedCommand.FindAllStringSubmatch(help, -1) {
			queue = append(queue, strings.TrimSpace(name+" "+m[1]+m[2]))
		}
	}
	return c
}

func (c commands) has(name string) bool {
	_, found := c[name]
	return found
}

// checkText checks each command line of ticklane in a text that is not run.
func (c commands) checkText(t testing.TB, text string) {
	t.Helper()
	for _, m := range invocation.FindAllStringSubmatch(text, -1) {
		c.checkLine(t, m[1])
	}
}

// checkLine checks the command and the flags of what follows the word ticklane.
func (c commands) checkLine(t testing.TB, line string) {
	t.Helper()
	line, _, _ = strings.Cut(line, " -- ")
	words := strings.Fields(line)
	name := words[0]
	if !c.has(name) {
		t.Errorf("ticklane %s: there is no such command", line)
		return
	}
	for _, word := range words[1:] {
		if !c.has(name + " " + word) {
			break
		}
		name += " " + word
	}
	for _, m := range longFlag.FindAllStringSubmatch(line, -1) {
		if !slices.Contains(c[name], m[1]) {
			t.Errorf("ticklane %s: %s has no flag %s", line, name, m[1])
		}
	}
}

// checkProse checks the commands and the flags that a page names outside its blocks.
func (c commands) checkProse(t testing.TB, p *page) {
	t.Helper()
	allFlags := slices.Concat(slices.Collect(maps.Values(c))...)
	for _, m := range codeSpan.FindAllStringSubmatch(p.prose, -1) {
		span := strings.Join(strings.Fields(m[1]), " ")
		first, _, _ := strings.Cut(span, " ")
		switch {
		case strings.HasPrefix(first, "--"):
			for _, flag := range longFlag.FindAllStringSubmatch(span, -1) {
				if !slices.Contains(allFlags, flag[1]) {
					t.Errorf("no command has the flag %s", flag[1])
				}
			}
		case first != "" && c.has(first):
			c.checkLine(t, span)
		case first != "go":
			c.checkText(t, span)
		}
	}
}
