//go:build unix

package docs_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/ticklane/ticklane/integration/internal/fleet"
	"github.com/ticklane/ticklane/integration/localredis"
	"github.com/ticklane/ticklane/integration/localredis/redistest"
)

// tools are the only programs on a session's PATH. Each function returns a script that stands for one.
var tools = map[string]func(*session) string{
	"ticklane":     func(s *session) string { return execs(fleet.Ticklane(s).Path) },
	"redis-cli":    func(s *session) string { return execs(lookPath(s, "redis-cli") + ` -u "$TICKLANE_REDIS"`) },
	"redis-server": redisServer,
	"python3":      python,
	"node":         node,
	"cp":           asItIs("cp"),
	"curl":         asItIs("curl"),
	"grep":         asItIs("grep"),
	"jq":           asItIs("jq"),
	"mkdir":        asItIs("mkdir"),
	"sleep":        asItIs("sleep"),
}

func execs(program string) string { return "exec " + program + ` "$@"` }

func asItIs(name string) func(*session) string {
	return func(s *session) string { return execs(lookPath(s, name)) }
}

// redisServer keeps a daemon in the shell's process group. It returns once the server has the port, and fails if another has.
func redisServer(s *session) string {
	return fmt.Sprintf(`: >server.log
%s "$@" --daemonize no >server.log &
until [[ $(<server.log) == *'Ready to accept'* ]]; do kill -0 $! || exit 1; %s 0.01; done`,
		lookPath(s, localredis.Program()), lookPath(s, "sleep"))
}

// python finds the interpreter itself, since what PATH has may be a script that needs the user's PATH.
func python(s *session) string {
	for _, name := range []string{"python3", "/usr/bin/python3"} {
		path, err := exec.Command(name, "-c", "import redis, sys; print(sys.executable)").Output()
		if err == nil {
			return execs(strings.TrimSpace(string(path)))
		}
	}
	redistest.Skip(s, "python3 with redis-py")
	return ""
}

func node(s *session) string {
	modules, err := filepath.Abs(root + "/examples/node_modules")
	must(s, err)
	if !exists(modules) {
		redistest.Skip(s, "npm ci in examples")
	}
	must(s, os.Symlink(modules, filepath.Join(s.dir, "node_modules")))
	return execs(lookPath(s, "node"))
}

// provide puts the tools that a line names on the PATH, so that a test is skipped only for one that it needs.
func (s *session) provide(line string) {
	for word := range strings.FieldsSeq(strings.ReplaceAll(line, "$(", " ")) {
		file := filepath.Join(s.bin, word)
		if tools[word] == nil || exists(file) {
			continue
		}
		// The shell writes it, since a file that this process has had open for writing may be too busy to run.
		script := "#!" + lookPath(s, "bash") + "\n" + tools[word](s) + "\n"
		write := fmt.Sprintf("printf %%s %s >%q && %s +x %[2]q", quote(script), file, lookPath(s, "chmod"))
		s.wantSuccess(s.shell.enter(write))
	}
}

func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
