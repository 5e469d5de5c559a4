package binary_test

import (
	"bytes"
	"flag"
	"fmt"
	"io"
	"net"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/ticklane/ticklane/integration/internal/fleet"
	"github.com/ticklane/ticklane/integration/localredis/redistest"
)

var packedEntries = flag.Int("memory.entries", 30, "how many entries of 100,000 ticks follow the small ones")

func inBothModes(t *testing.T, test func(r *rig, mode string)) {
	for _, mode := range []string{"--mode ordered", "--mode competing"} {
		t.Run(mode, func(t *testing.T) { test(newRig(t, mode), mode) })
	}
}

func TestLargeEntriesAfterSmallOnesTakeBoundedMemory(t *testing.T) {
	r := newRig(t, "")
	ticks := bytes.NewBufferString("symbol,price,size\n")
	for n := range 100_000 {
		fmt.Fprintf(ticks, "SYMBOL-%d,%d.25,100\n", n%100, 9000+n%50)
	}
	r.addTicks(0, 5000, plainTick)
	for range *packedEntries {
		r.must(r.rdb.Do(t.Context(), "XADD", topic, "*", "ticks", ticks.Bytes()).Err())
	}
	r.start("evaluate --drain").Cap(400).Wait(0)
	if s := r.Status(); s.Handled != int64(5000+100_000**packedEntries) {
		t.Errorf("%d ticks were handled", s.Handled)
	}
}

func TestLargeEntriesTakeACompetingConsumerBoundedMemory(t *testing.T) {
	r := newRig(t, "--mode competing")
	r.addTicks(0, 500, plainTick)
	for range 100 {
		r.must(r.rdb.Do(t.Context(), "XADD", topic, "*", "symbol", "X", "price", 1, "unused", strings.Repeat("x", 3<<20)).Err())
	}
	r.start("evaluate --drain --mode competing").Cap(250).Wait(0)
	if s := r.Status(); s.Handled != 600 {
		t.Errorf("%d ticks were handled", s.Handled)
	}
}

func TestAHugeEntryIsADeadLetter(t *testing.T) {
	huge := bytes.Repeat([]byte("X,1\n"), 50<<20)
	inBothModes(t, func(r *rig, mode string) {
		r.addTicks(0, 10, plainTick)
		id, err := r.rdb.Do(r.Context(), "XADD", topic, "*", "ticks", huge).Text()
		r.must(err)
		r.addTicks(10, 10, plainTick)
		r.start("evaluate --drain " + mode).Cap(100).Wait(0)
		if s := r.Status(); s.Handled != 20 || s.Dead != 1 {
			r.Errorf("the status is %+v", s.Figures)
		}
		r.wantText(r.run("dead list"), id, "more than 32 MiB")
	})
}

func TestLargeRepliesTakeBoundedMemory(t *testing.T) {
	const keys = 400
	for name, reply := range map[string]string{"states": `"state": big`, "outputs": `"emit": [{"output": "o", "value": big}]`} {
		t.Run(name, func(t *testing.T) {
			r := newServer(t)
			program := exec.Command("python3", "-uc", `
import json, sys
big = "x" * 1_000_000
for line in sys.stdin:
    print(json.dumps({"key": json.loads(line)["key"], `+reply+`}))`)
			if program.Err != nil {
				redistest.Skip(t, "python3")
			}
			for range 2 { // the second member has to load the states
				r.addTicks(0, keys, func(n int) []string { return []string{"key", strconv.Itoa(n), "value", ""} })
				fleet.Start(t, r.runs("--group g --market=false --shards 2 --drain", program)).Cap(300).Wait(0)
			}
			if s := fleet.Watch(t, r.rdb, topic, "g").Status(); s.Handled != 2*keys {
				t.Errorf("%d records were handled", s.Handled)
			}
		})
	}
}

func TestStalledEventClientsTakeBoundedMemory(t *testing.T) {
	const market = "generate --symbols 100000 --ticks 300000"
	r := newRig(t, "")
	r.start("evaluate")
	r.run(market)
	r.AwaitCaughtUp()
	serve, listening := r.start("serve --http 0").Cap(500), regexp.MustCompile(`127\.0\.0\.1:\d+`)
	redistest.Eventually(t, "it listens", func() bool { return listening.MatchString(serve.Stderr() + serve.Stdout()) })
	for range 500 {
		conn, err := net.Dial("tcp", listening.FindString(serve.Stderr()+serve.Stdout()))
		r.must(err)
		defer conn.Close()
		r.must(conn.(*net.TCPConn).SetReadBuffer(4096))
		fmt.Fprint(conn, "GET /events HTTP/1.1\r\nHost: localhost\r\n\r\n")
		_, err = io.ReadFull(conn, make([]byte, 1000)) // by which the quotes have begun
		r.must(err)
	}
	r.run(market + " --seed 2")
	r.AwaitCaughtUp()
}

// endless repeats a text.
type endless string

func (e endless) Read(p []byte) (n int, err error) {
	return copy(p, strings.Repeat(string(e), len(p)/len(e))), nil
}

func TestStateSetRefusesEndlessInputInBoundedMemory(t *testing.T) {
	r := newRig(t, "")
	for says, input := range map[string]io.Reader{
		"invalid character": endless("\x00"),
		"1,000,000 states":  endless(`{"key":"k","state":1}`),
		"in one state":      io.MultiReader(strings.NewReader(`{"key":"k","state":"`), endless("x")),
	} {
		cmd := r.command("state set -")
		cmd.Stdin = input
		p := fleet.Start(t, cmd).Cap(450)
		p.Wait(1)
		r.wantText(p.Stderr(), says)
	}
}
