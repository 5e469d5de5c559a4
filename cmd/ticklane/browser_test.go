//go:build unix

package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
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
	r.Cleanup(func() {
		if r.Failed() {
			r.Log("the page shows", b.evaluate(`text("body")`))
		}
	})
	return b
}

type devtoolsResult struct {
	TargetID, SessionID string
	Result              struct{ Value json.RawMessage }
	Data                []byte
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
		b.must(json.Unmarshal(message[:len(message)-1], &reply))
		if reply.ID == b.calls {
			return reply.Result
		}
	}
}

// evaluate returns, as JSON, the value of some JavaScript. In that, all(selector) is an array
// of elements, and text(selector) is what the first of them shows. Each question is answered with yes.
func (b *browser) evaluate(script string) string {
	b.Helper()
	const words = `const all = (selector) => [...document.querySelectorAll(selector)], text = (selector) => all(selector)[0].innerText; confirm = () => true;`
	return string(b.call("Runtime.evaluate", map[string]any{"expression": "{" + words + script + "}", "returnByValue": true}).Result.Value)
}

func (b *browser) until(condition string) {
	b.Helper()
	redistest.Eventually(b, condition, func() bool { return b.evaluate(condition) == "true" })
}

// shows waits until the text of the first element that a selector finds has a pattern.
func (b *browser) shows(selector, pattern string) {
	b.Helper()
	b.until(fmt.Sprintf(`new RegExp(%q).test(text(%q))`, pattern, selector))
}

func (b *browser) resize(width, height int) {
	b.call("Emulation.setDeviceMetricsOverride", map[string]any{"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false})
}

func (b *browser) visit(url string) { b.call("Page.navigate", map[string]any{"url": url}) }

// write types into the focused field.
func (b *browser) write(text string) { b.call("Input.insertText", map[string]any{"text": text}) }

// press presses keys, named as in a KeyboardEvent.
func (b *browser) press(keys ...string) {
	for _, key := range keys {
		text := map[string]string{"Enter": "\r"}[key]
		b.call("Input.dispatchKeyEvent", map[string]any{"type": "keyDown", "key": key, "text": text})
		b.call("Input.dispatchKeyEvent", map[string]any{"type": "keyUp", "key": key})
	}
}

// click waits for an element to be visible, and clicks it.
func (b *browser) click(selector string) {
	b.Helper()
	b.until(fmt.Sprintf(`const [it] = all(%q); it.checkVisibility() && (it.focus(), it.click(), true)`, selector))
}

// mouse moves the mouse to the middle of an element, and turns its wheel sideways by so many pixels.
func (b *browser) mouse(selector string, wheel int) {
	b.Helper()
	x, y := b.middle(selector)
	for _, kind := range []string{"mouseWheel", "mouseMoved"} {
		b.call("Input.dispatchMouseEvent", map[string]any{"type": kind, "x": x, "y": y, "deltaX": wheel, "deltaY": 0})
	}
}

// tap clicks with the mouse, so many times in a row, once an element is visible.
func (b *browser) tap(selector string, times int) {
	b.Helper()
	b.until(fmt.Sprintf(`const [it] = all(%q); it.checkVisibility() && (it.scrollIntoView({ block: "center" }), true)`, selector))
	x, y := b.middle(selector)
	for i := range times {
		for _, kind := range []string{"mousePressed", "mouseReleased"} {
			b.call("Input.dispatchMouseEvent", map[string]any{"type": kind, "x": x, "y": y, "button": "left", "clickCount": i + 1})
		}
	}
}

func (b *browser) middle(selector string) (x, y float64) {
	b.Helper()
	var box struct{ X, Y, Width, Height float64 }
	b.must(json.Unmarshal([]byte(b.evaluate(fmt.Sprintf(`all(%q)[0].getBoundingClientRect().toJSON()`, selector))), &box))
	return box.X + box.Width/2, box.Y + box.Height/2
}

// fill replaces the text of a field.
func (b *browser) fill(selector, text string) {
	b.Helper()
	b.click(selector)
	b.evaluate(`document.activeElement.select()`)
	b.write(text)
}

// inView waits until the top of an element is on the screen, below the header.
func (b *browser) inView(selector string) {
	b.Helper()
	b.until(fmt.Sprintf(`const { top } = all(%q)[0].getBoundingClientRect(); top >= all("header")[0].offsetHeight - 1 && top < innerHeight - 20`, selector))
}

// fits waits until nothing is wider than its place. If TICKLANE_TEST_SHOTS names a folder, it leaves a picture there.
func (b *browser) fits() {
	b.Helper()
	b.until(`all("html, .scroll, td.n, dd, #key-view").every((it) => it.scrollWidth <= it.clientWidth)`)
	if dir := os.Getenv("TICKLANE_TEST_SHOTS"); dir != "" {
		picture := b.call("Page.captureScreenshot", map[string]any{"captureBeyondViewport": true}).Data
		b.must(os.WriteFile(filepath.Join(dir, fmt.Sprint(strings.ReplaceAll(b.Name(), "/", "-"), b.calls, ".png")), picture, 0o600))
	}
}

// atBothSizes runs a test with a browser that has the screen of a desk, and with one that has a phone's.
func atBothSizes(t *testing.T, test func(t *testing.T, browse func(*rig, string) *browser)) {
	t.Parallel()
	for name, size := range map[string][2]int{"desk": {1440, 1000}, "phone": {390, 844}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, func(r *rig, url string) *browser {
				b := r.browse("about:blank")
				b.resize(size[0], size[1])
				b.visit(url)
				b.until(fmt.Sprintf(`innerWidth == %d && text("#health") != "Connecting"`, size[0]))
				return b
			})
		})
	}
}
