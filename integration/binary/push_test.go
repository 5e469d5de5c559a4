//go:build unix

package binary_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ticklane/ticklane/integration/internal/fleet"
	"github.com/ticklane/ticklane/integration/localredis/redistest"
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/committed"
	"github.com/ticklane/ticklane/ticker/live"
	"github.com/ticklane/ticklane/ticker/records"
)

// results name a group's alerts and closed candles in order, and have its last quotes, all by symbol.
type results struct {
	alerts, candles map[string][]string
	quotes          map[string]string
}

func newResults() results {
	return results{map[string][]string{}, map[string][]string{}, map[string]string{}}
}

func (r results) equal(other results) bool {
	return maps.EqualFunc(r.alerts, other.alerts, slices.Equal) && maps.EqualFunc(r.candles, other.candles, slices.Equal) && maps.Equal(r.quotes, other.quotes)
}

func (r results) String() string {
	count := func(all map[string][]string) int { return len(slices.Concat(slices.Collect(maps.Values(all))...)) }
	return fmt.Sprintf("%d alerts, %d candles and the quotes %v", count(r.alerts), count(r.candles), r.quotes)
}

// add takes an event's name, and its fields as text.
func (r results) add(name string, field func(string) any) {
	symbol := fmt.Sprint(field("symbol"))
	switch name {
	case "alert":
		r.alerts[symbol] = append(r.alerts[symbol], fmt.Sprint(field("event_id")))
	case "candle":
		r.candles[symbol] = append(r.candles[symbol], fmt.Sprintf("%v %v %v %v", field("start"), field("interval"), field("revision"), field("volume")))
	default: // a gap too, which so becomes a difference
		r.quotes[symbol] = fmt.Sprintf("%v %v", field("last"), field("volume"))
	}
}

func (r *rig) addJSON(to results, name string, object []byte) {
	var fields map[string]any
	r.must(json.Unmarshal(object, &fields))
	to.add(name, func(field string) any { return fields[field] })
}

func addValue[T ticker.Alert | ticker.Candle | ticker.Quote](r *rig, to results, name string, value T, err error) error {
	object, encodeErr := json.Marshal(value)
	r.must(encodeErr)
	r.addJSON(to, name, object)
	return err
}

// committedResults reads what the group has stored.
func (r *rig) committedResults() results {
	all := newResults()
	opened, err := shard.Open(r.Context(), r.rdb, topic)
	r.must(err)
	r.must(committed.Fired(r.Context(), opened, group, time.Time{}, false, func(a ticker.Alert) error { return addValue(r, all, "alert", a, nil) }))
	candles, err := opened.Output(r.Context(), group, records.Candles)
	r.must(err)
	r.must(shard.Scan(r.Context(), candles, time.Time{}, false, func(record *shard.Record) error {
		c, err := records.Candle(record.Key(), record.Value())
		return addValue(r, all, "candle", c, err)
	}))
	quotes, err := live.Quotes(r.Context(), opened, group)
	for _, q := range quotes {
		err = addValue(r, all, "quote", q, err)
	}
	r.must(err)
	return all
}

// streamedResults reads the streams that are named as the outputs are.
func (r *rig) streamedResults() results {
	all := newResults()
	for _, name := range []string{"alert", "candle", "quote"} {
		entries, err := r.rdb.XRange(r.Context(), name+"s", "-", "+").Result()
		r.must(err)
		for _, entry := range entries {
			all.add(name, func(field string) any { return entry.Values[field] })
		}
	}
	return all
}

// heardResults reads the file of examples/listen.mjs.
func (r *rig) heardResults(path string) results {
	all := newResults()
	text, _ := os.ReadFile(path) // it may not be there yet
	for line := range bytes.Lines(text[:bytes.LastIndexByte(text, '\n')+1]) {
		var event struct {
			Name string
			Data json.RawMessage
		}
		r.must(json.Unmarshal(line, &event))
		r.addJSON(all, event.Name, event.Data)
	}
	return all
}

// balancer returns one address for whichever server is the present one.
func (r *rig) balancer(present *atomic.Pointer[url.URL]) string {
	server := httptest.NewServer(&httputil.ReverseProxy{
		Rewrite:      func(req *httputil.ProxyRequest) { req.SetURL(present.Load()) },
		ErrorHandler: func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) },
	})
	r.Cleanup(server.Close)
	return server.URL
}

func TestPushedResultsComeOnceThroughKillsAndAReshard(t *testing.T) {
	t.Parallel()
	node := example(t, "listen.mjs")
	r := newRig(t, "--shards 4")
	r.run("alert add SWING crosses 1.5")
	var present atomic.Pointer[url.URL]
	address, file := r.balancer(&present), filepath.Join(t.TempDir(), "events.jsonl")
	starts := []func() *fleet.Process{
		func() *fleet.Process {
			p, at := r.listen("serve")
			parsed, err := url.Parse(at)
			r.must(err)
			present.Store(parsed)
			return p
		},
		func() *fleet.Process { return fleet.Start(t, node(address+"/events?of=quotes,candles,alerts", file)) },
		func() *fleet.Process { return r.start("evaluate") },
		func() *fleet.Process { return r.start("notify --stream alerts") },
		func() *fleet.Process { return r.start("notify --stream candles --of candles") },
		func() *fleet.Process { return r.start("notify --stream quotes --of quotes --every 100ms") },
	}
	var running []*fleet.Process
	for _, start := range starts {
		running = append(running, start())
	}
	load, price := r.start("generate --rate 5000 --symbols 5"), 0
	for turn := range 2 * len(starts) {
		// Each kill falls while events flow to the client.
		heard := len(r.heardResults(file).alerts["SWING"])
		redistest.Eventually(t, "the client hears more", func() bool {
			price++
			r.trade("SWING", 1+price%2)
			return len(r.heardResults(file).alerts["SWING"]) > heard
		})
		victim := turn % len(starts)
		running[victim].Kill()
		running[victim] = starts[victim]()
		if turn == len(starts) {
			r.run("reshard --shards 3")
		}
	}
	r.published(load)
	r.AwaitCaughtUp()

	var want, heard, streamed results
	defer func() { t.Logf("committed: %v\nheard: %v\nstreamed: %v", want, heard, streamed) }()
	redistest.Eventually(t, "the client and the streams have what was committed", func() bool {
		heard, streamed, want = r.heardResults(file), r.streamedResults(), r.committedResults()
		return heard.equal(want) && streamed.equal(want)
	})
	if len(want.candles) < 5 || len(want.alerts["SWING"]) < 2*len(starts) {
		t.Errorf("there were only %v", want)
	}
}

// example returns the command of a program in examples, or skips the test for want of its interpreter or libraries.
func example(t testing.TB, file string, modules ...string) func(args ...string) *exec.Cmd {
	t.Helper()
	tries := [][]string{{"node", "-e", "require('ioredis'); require('eventsource')"}}
	if strings.HasSuffix(file, ".py") {
		imports := "import " + strings.Join(append(modules, "redis"), ", ")
		tries = [][]string{{"python3", "-c", imports}, {"/usr/bin/python3", "-c", imports}}
	}
	command := func(name string, args ...string) *exec.Cmd {
		cmd := exec.CommandContext(t.Context(), name, args...)
		cmd.Dir = "../../examples"
		return cmd
	}
	found := slices.IndexFunc(tries, func(try []string) bool { return command(try[0], try[1:]...).Run() == nil })
	if found < 0 {
		redistest.Skip(t, strings.Join(tries[0], " "))
	}
	return func(args ...string) *exec.Cmd { return command(tries[found][0], append([]string{file}, args...)...) }
}
