//go:build unix

package main

import (
	"bufio"
	"encoding/json"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/ticklane/ticklane/integration/localredis/redistest"
)

// A browser is a headless Chromium with one page, driven through its DevTools pipe.
type browser struct {
	*rig
	requests *os.File
	replies  *os.File
	reader   *bufio.Reader
	calls    int
	session  string
}

func (r *rig) browse(url string) *browser {
	theirIn, requests, err := os.Pipe()
	r.must(err)
	replies, theirOut, err := os.Pipe()
	r.must(err)
	cmd := exec.Command(lookPath(r.T, "chromium"), "--headless", "--remote-debugging-pipe", "--user-data-dir="+r.TempDir(),
		"--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update",
		"--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--window-size=1440,1000")
	if os.Geteuid() == 0 {
		cmd.Args = append(cmd.Args, "--no-sandbox") // it does not start as root with one
	}
	cmd.ExtraFiles, cmd.SysProcAttr = []*os.File{theirIn, theirOut}, &syscall.SysProcAttr{Setpgid: true}
	cmd.Stderr = new(process) // so that Wait waits for its children too
	r.must(cmd.Start())
	_, _ = theirIn.Close(), theirOut.Close()
	r.Cleanup(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		_, _, _ = cmd.Wait(), requests.Close(), replies.Close()
	})

	b := &browser{rig: r, requests: requests, replies: replies, reader: bufio.NewReader(replies)}
	page := b.call("Target.createTarget", map[string]any{"url": url})
	b.session = b.call("Target.attachToTarget", map[string]any{"targetId": page.TargetID, "flatten": true}).SessionID
	return b
}

type devtoolsResult struct {
	TargetID, SessionID string
	Result              struct{ Value json.RawMessage }
}

// call returns the zero result for a call that fails, as one may while the page loads.
func (b *browser) call(method string, params map[string]any) devtoolsResult {
	b.Helper()
	b.calls++
	request, err := json.Marshal(struct {
		ID      int            `json:"id"`
		Session string         `json:"sessionId,omitempty"`
		Method  string         `json:"method"`
		Params  map[string]any `json:"params"`
	}{b.calls, b.session, method, params})
	b.must(err)
	_, err = b.requests.Write(append(request, 0))
	b.must(err)
	b.must(b.replies.SetReadDeadline(time.Now().Add(2 * time.Minute)))
	for {
		message, err := b.reader.ReadBytes(0)
		b.must(err)
		var reply struct {
			ID     int
			Result devtoolsResult
		}
		if b.must(json.Unmarshal(message[:len(message)-1], &reply)); reply.ID == b.calls {
			return reply.Result
		}
	}
}

// until evaluates JavaScript, in which all(selector) is an array of elements, until that gives true.
func (b *browser) until(condition string) {
	b.Helper()
	expression := "{ const all = (selector) => [...document.querySelectorAll(selector)]; " + condition + " }"
	redistest.Eventually(b, condition, func() bool {
		return string(b.call("Runtime.evaluate", map[string]any{"expression": expression}).Result.Value) == "true"
	})
}
