package program

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"strings"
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
	fault, keyless := strings.CutSuffix(fault, " without keys")
	if fault == "cannot start" {
		fmt.Fprintln(os.Stderr, "SyntaxError: no such luck\n  at line 1")
		os.Exit(1)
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
			fmt.Println(first.Value)
			continue
		}
		bad := false
		for _, r := range call.Records {
			call.State, bad = call.State+call.Key+r.Timer+r.Value+" ", bad || r.Value == "bad"
		}
		reply := map[string]string{"key": call.Key, "state": call.State}
		if keyless {
			delete(reply, "key")
		}
		if !bad || commit(fault, out) {
			_ = json.NewEncoder(out).Encode(reply) // a failure shows as a missing reply
		}
		if !bad || fault != "does not flush" {
			out.Flush()
		}
	}
	if fault == "replies again at its end" {
		fmt.Fprintln(out, "{}")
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
