package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/ticklane/ticklane/integration/localredis"
	"github.com/ticklane/ticklane/integration/localredis/redistest"
)

// Under the race detector a program sleeps for a second before it exits.
const promptExit = "GORACE=atexit_sleep_ms=0"

// A drain waits for candles to close.
const promptClose = "TICKLANE_CLOSE_AFTER=100ms"

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"ticklane": main})
}

// TestScripts runs each script in testdata with a server of its own, which
// TICKLANE_REDIS names and whose address is ADDR. A script in real/ needs more
// than miniredis, and one in data/ needs the vendors' files, in DATA.
func TestScripts(t *testing.T) {
	scripts, err := filepath.Glob("testdata/*/*.txtar")
	if err != nil || len(scripts) == 0 {
		t.Fatalf("found no scripts: %v", err)
	}
	for _, script := range scripts {
		t.Run(filepath.Base(script), func(t *testing.T) {
			t.Parallel()
			addr := serverFor(t, script)
			runScript(t, script, "redis://"+addr, addr)
		})
	}
}

func TestOnACluster(t *testing.T) {
	t.Parallel()
	nodes := redistest.NewCluster(t).Addrs()
	runScript(t, "testdata/any/replay.txtar", "redis+cluster://"+strings.Join(nodes, ","), nodes[0])
}

func TestThroughSentinels(t *testing.T) {
	t.Parallel()
	f := redistest.NewFailover(t)
	runScript(t, "testdata/any/replay.txtar", "redis+sentinel://"+strings.Join(f.Addrs(), ",")+"/"+redistest.MasterName, f.Master.Addr)
}

func serverFor(t *testing.T, script string) (addr string) {
	switch kind := filepath.Base(filepath.Dir(script)); {
	case kind == "real":
		return redistest.RealAddr(t)
	case kind == "data" && os.Getenv("TICKLANE_TEST_DATA") == "":
		redistest.Skip(t, "TICKLANE_TEST_DATA")
	}
	return redistest.Addr(t)
}

func runScript(t *testing.T, script, url, addr string) {
	s := &scene{t: t, rdb: redistest.Client(t, addr)}
	testscript.Run(t, testscript.Params{
		Files:               []string{script},
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Vars = append(env.Vars, "TICKLANE_REDIS="+url, "ADDR="+addr, "DATA="+os.Getenv("TICKLANE_TEST_DATA"), promptExit, promptClose)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": exits, "await": s.await, "redis": s.redis, "xadd": s.xadd, "sum": sum, "capture": capture, "deadaddr": deadAddr,
		},
	})
}

// exits STATUS PROGRAM ARG... is exec for a program that must end with that status.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	if err := ts.Exec(args[1], args[2:]...); fmt.Sprint(err) != "exit status "+args[0] {
		ts.Fatalf("got %v, want exit status %s", err, args[0])
	}
}

// capture NAME PATTERN sets a variable to the pattern's first group in stdout.
func capture(ts *testscript.TestScript, _ bool, args []string) {
	m := regexp.MustCompile(args[1]).FindStringSubmatch(ts.ReadFile("stdout"))
	if m == nil {
		ts.Fatalf("stdout has no %s", args[1])
	}
	ts.Setenv(args[0], m[1])
}

// sum FIELD TOTAL checks the total of a field over the JSON lines in stdout.
func sum(ts *testscript.TestScript, _ bool, args []string) {
	total := 0
	for line := range bytes.Lines([]byte(ts.ReadFile("stdout"))) {
		var object map[string]json.RawMessage
		ts.Check(json.Unmarshal(line, &object))
		n, err := strconv.Atoi(string(object[args[0]]))
		ts.Check(err)
		total += n
	}
	if strconv.Itoa(total) != args[1] {
		ts.Fatalf("%s sum to %d, want %s", args[0], total, args[1])
	}
}

// deadaddr NAME sets a variable to the address of a server that has stopped.
func deadAddr(ts *testscript.TestScript, _ bool, args []string) {
	server, err := localredis.Start(context.Background())
	ts.Check(err)
	ts.Check(server.Close())
	ts.Setenv(args[0], server.Addr)
}

// A scene is what a script's commands act on.
type scene struct {
	t   *testing.T
	rdb *redis.Client
}

// await PATTERN PROGRAM ARG... runs the program until its stdout has the pattern.
func (s *scene) await(ts *testscript.TestScript, _ bool, args []string) {
	pattern := regexp.MustCompile("(?m)" + args[0])
	redistest.Eventually(scriptT{s.t, ts}, "stdout has "+args[0], func() bool {
		return ts.Exec(args[1], args[2:]...) == nil && pattern.MatchString(ts.ReadFile("stdout"))
	})
}

// scriptT reports a failure at the script's line.
type scriptT struct {
	testing.TB
	ts *testscript.TestScript
}

func (t scriptT) Fatalf(format string, args ...any) { t.ts.Fatalf(format, args...) }

// redis COMMAND ARG... prints the server's reply.
func (s *scene) redis(ts *testscript.TestScript, _ bool, args []string) {
	s.do(ts, ts.Stdout(), args...)
}

// xadd FILE adds each JSON line of the file to the plain stream, as an entry with the same fields.
func (s *scene) xadd(ts *testscript.TestScript, _ bool, args []string) {
	for line := range bytes.Lines([]byte(ts.ReadFile(args[0]))) {
		var fields map[string]string
		ts.Check(json.Unmarshal(line, &fields))
		command := []string{"XADD", "market-updates", "*"}
		for name, value := range fields {
			command = append(command, name, value)
		}
		s.do(ts, io.Discard, command...)
	}
}

func (s *scene) do(ts *testscript.TestScript, out io.Writer, words ...string) {
	command := make([]any, len(words))
	for i, word := range words {
		command[i] = word
	}
	reply, err := s.rdb.Do(s.t.Context(), command...).Result()
	ts.Check(err)
	fmt.Fprintln(out, reply)
}
