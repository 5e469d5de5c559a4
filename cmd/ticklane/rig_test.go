package main

import (
	"bytes"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/ticklane/ticklane/integration/localredis"
	"github.com/ticklane/ticklane/integration/localredis/redistest"
)

// A rig runs the program against one server, for tests that a script cannot express.
type rig struct {
	*testing.T
	rdb *redis.Client
	env []string
}

func newRig(t *testing.T, addr string, env ...string) *rig {
	return &rig{t, redistest.Client(t, addr), append(env, "TICKLANE_REDIS=redis://"+addr, "PATH="+os.Getenv("PATH"), promptExit)}
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// A process keeps all that it has printed.
type process struct {
	*exec.Cmd
	mu     sync.Mutex
	output bytes.Buffer
}

func (p *process) Write(b []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.Write(b)
}

func (p *process) String() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.String()
}

// start runs a command line, whose arguments hold no spaces, until the test ends.
func (r *rig) start(line string) *process {
	r.Helper()
	return r.launch(exec.CommandContext(r.Context(), "ticklane", strings.Fields(line)...))
}

func (r *rig) launch(cmd *exec.Cmd) *process {
	r.Helper()
	p := &process{Cmd: cmd}
	p.Env, p.Stdout, p.Stderr, p.SysProcAttr = r.env, p, p, localredis.TiedToParent()
	r.must(p.Start())
	r.Cleanup(func() { _ = p.Wait() }) // it was killed, or has been waited for
	return p
}

func (r *rig) run(line string) string {
	r.Helper()
	p := r.start(line)
	if err := p.Wait(); err != nil {
		r.Fatalf("ticklane %s: %v\n%s", line, err, p)
	}
	return p.String()
}

// await returns the pattern's first match in what p prints.
func (r *rig) await(p *process, pattern string) (match string) {
	r.Helper()
	re := regexp.MustCompile(pattern)
	redistest.Eventually(r, p.Args[1]+" prints "+pattern, func() bool {
		match = re.FindString(p.String())
		return match != ""
	})
	return match
}

// listen starts a command that serves on a free port.
func (r *rig) listen(line string) (p *process, url string) {
	r.Helper()
	p = r.start(line + " --http 0")
	return p, r.await(p, `http://127\.0\.0\.1:\d+`)
}

func (r *rig) xadd(fields ...string) {
	r.Helper()
	r.must(r.rdb.XAdd(r.Context(), &redis.XAddArgs{Stream: "market-updates", Values: fields}).Err())
}

// ask sends a request, with headers given as names and values.
func (r *rig) ask(method, url, body string, headers ...string) (status int, answer string) {
	r.Helper()
	req, err := http.NewRequestWithContext(r.Context(), method, url, strings.NewReader(body))
	r.must(err)
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	req.Host = req.Header.Get("Host")
	resp, err := http.DefaultClient.Do(req)
	r.must(err)
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	r.must(err)
	return resp.StatusCode, string(text)
}

// poll returns the first answer to a GET that has the pattern.
func (r *rig) poll(url, pattern string) (answer string) {
	r.Helper()
	re := regexp.MustCompile("(?m)" + pattern)
	redistest.Eventually(r, url+" has "+pattern, func() bool {
		_, answer = r.ask("GET", url, "")
		return re.MatchString(answer)
	})
	return answer
}

func (r *rig) want(text string, patterns ...string) {
	r.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile("(?m)" + pattern).MatchString(text) {
			r.Errorf("found no %s in:\n%s", pattern, text)
		}
	}
}

// lookPath finds a tool that some tests need.
func lookPath(t *testing.T, name string) string {
	path, err := exec.LookPath(name)
	if err != nil {
		redistest.Skip(t, name+" on PATH")
	}
	return path
}
