package program

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// fakeEnv makes the test binary a program, which misbehaves in the way that it names.
const fakeEnv = "TEST_PROGRAM"

func TestMain(m *testing.M) {
	if fault, ok := os.LookupEnv(fakeEnv); ok {
		fake(fault)
		return
	}
	m.Run()
}

// fake adds each record's key and value to its state. It commits its fault at a call with the value "bad".
func fake(fault string) {
	if fault == "cannot start" {
		fmt.Fprintln(os.Stderr, "SyntaxError: no such luck\n  at line 1")
		os.Exit(1)
	}
	if how, ok := strings.CutPrefix(fault, "sleeps "); ok {
		sleeper(how == "at once")
		return
	}
	in, out := bufio.NewScanner(os.Stdin), bufio.NewWriter(os.Stdout)
	for in.Buffer(nil, 1<<30); in.Scan(); {
		var call struct {
			Key, State string
			Records    []struct{ Value, Timer string }
		}
		if err := json.Unmarshal(in.Bytes(), &call); err != nil || fault == "always exits" {
			os.Exit(2)
		}
		if first := call.Records[0]; fault == "obeys" && first.Timer == "" {
			fmt.Println(strings.Replace(strings.Replace(first.Value, "{", `{"key":"`+call.Key+`",`, 1), ",}", "}", 1))
			continue
		}
		bad := false
		for _, r := range call.Records {
			call.State, bad = call.State+call.Key+r.Timer+r.Value+" ", bad || r.Value == "bad"
		}
		reply := map[string]any{"key": call.Key, "state": call.State}
		if fault == "sets a timer" && bytes.Contains(in.Bytes(), []byte(`"value":"created"`)) {
			reply["timers"] = json.RawMessage(`[{"name":"unpaid","after":"2s"}]`)
		}
		if !bad || commit(fault, out) {
			_ = json.NewEncoder(out).Encode(reply) // a failure shows as a missing reply
		}
		if !bad || fault != "does not flush" {
			out.Flush()
		}
	}
	if fault == "replies again at its end" {
		fmt.Fprintln(out, `{"key":"a"}`)
	}
	out.Flush()
}

// commit reports whether the reply is still to follow.
func commit(fault string, out *bufio.Writer) bool {
	switch fault {
	case "exits":
		fmt.Fprintln(os.Stderr, "ValueError: bad")
		os.Exit(3)
	case "hangs":
		time.Sleep(time.Hour)
	case "never ends its line":
		for {
			fmt.Fprint(out, strings.Repeat("[", 4096))
		}
	case "forgets the newline":
		fmt.Fprint(out, "{}")
		return false
	case "skips":
		return false
	}
	if line, ok := strings.CutPrefix(fault, "prints "); ok {
		fmt.Fprintln(out, line)
	}
	return true
}

// A tally is what the sleeper has seen of a key.
type tally struct {
	// Calls has each one's number of records, and Busy the most calls that were running.
	Calls []int
	Busy  int64
	More  bool
}

// sleeper takes as long for each record as its value says. It holds one with the value "held" until a call has the key "release".
func sleeper(atOnce bool) {
	var busy atomic.Int64
	release := make(chan struct{})
	in := bufio.NewScanner(os.Stdin)
	for in.Buffer(nil, 1<<30); in.Scan(); {
		var call struct {
			Key     string
			State   tally
			Records []struct{ Value string }
			More    bool
		}
		if err := json.Unmarshal(in.Bytes(), &call); err != nil {
			os.Exit(2)
		}
		if call.Key == "release" {
			close(release)
		}
		s := tally{append(call.State.Calls, len(call.Records)), max(call.State.Busy, busy.Add(1)), call.More}
		handle := func() {
			for _, r := range call.Records {
				if r.Value == "held" {
					<-release
				}
				d, _ := time.ParseDuration(r.Value)
				time.Sleep(d)
			}
			busy.Add(-1)
			_ = json.NewEncoder(os.Stdout).Encode(map[string]any{"key": call.Key, "state": s}) // a failure shows as a missing reply
		}
		if atOnce {
			go handle()
		} else {
			handle()
		}
	}
}
