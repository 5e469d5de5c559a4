//go:build unix

package binary_test

import (
	"cmp"
	"encoding/csv"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/ticklane/ticklane/integration/internal/fleet"
	"github.com/ticklane/ticklane/integration/localredis/redistest"
)

// A faultyFeed is a small feed with one kind of fault, its flags, and some fields of its right quote.
type faultyFeed struct {
	File             string
	Replay, Evaluate []string
	Quote            map[string]json.RawMessage
	Interval         string
	Candles          []map[string]json.RawMessage
}

func (f faultyFeed) path() string { return filepath.Join("testdata/feeds", f.File) }

func (r *rig) read(path string) string {
	r.Helper()
	text, err := os.ReadFile(path)
	r.must(err)
	return string(text)
}

func (r *rig) xadd(stream string, fields ...string) {
	r.Helper()
	r.must(r.rdb.XAdd(r.Context(), &redis.XAddArgs{Stream: stream, Values: fields}).Err())
}

// entriesOf returns a feed with an entry for each row or message, if it has names for their fields.
func (r *rig) entriesOf(f faultyFeed) (entries [][]string) {
	text := r.read(f.path())
	switch filepath.Ext(f.File) {
	case ".csv":
		rows, err := csv.NewReader(strings.NewReader(text)).ReadAll()
		r.must(err)
		for _, row := range rows[1:] {
			var fields []string
			for i, cell := range row {
				fields = append(fields, strings.TrimPrefix(rows[0][i], "\ufeff"), cell)
			}
			if !slices.Equal(row, rows[0]) {
				entries = append(entries, fields)
			}
		}
	case ".jsonl":
		for line := range strings.Lines(text) {
			var message map[string]json.RawMessage
			r.must(json.Unmarshal([]byte(line), &message))
			var fields []string
			for name, value := range message {
				fields = append(fields, name, strings.Trim(string(value), `"`))
			}
			entries = append(entries, fields)
		}
	}
	return entries
}

// wantFields compares some fields of each line of JSON.
func (r *rig) wantFields(lines string, want ...map[string]json.RawMessage) {
	r.Helper()
	if strings.Count(lines, "\n") != len(want) {
		r.Fatalf("want %d objects, got:\n%s", len(want), lines)
	}
	for i, line := range slices.Collect(strings.Lines(lines)) {
		var got map[string]json.RawMessage
		r.must(json.Unmarshal([]byte(line), &got))
		for name, value := range want[i] {
			if string(got[name]) != string(value) {
				r.Errorf("%s is not %s in %s", name, value, line)
			}
		}
	}
}

func (r *rig) wantQuote(topic string, f faultyFeed, flags ...string) {
	r.Helper()
	r.run("evaluate --drain --shards 2 --topic "+topic, flags...)
	r.wantFields(r.run("quotes --format json --topic "+topic), f.Quote)
	if dead := r.run("dead list --format json --topic " + topic); dead != "" {
		r.Errorf("%s has dead letters: %s", topic, dead)
	}
}

func TestDirtyFeeds(t *testing.T) {
	t.Parallel()
	var feeds []faultyFeed
	shared := &rig{TB: t, addr: redistest.RealAddr(t)}
	shared.must(json.Unmarshal([]byte(shared.read("testdata/feeds/cases.json")), &feeds))
	for _, f := range feeds {
		t.Run(f.File, func(t *testing.T) {
			t.Parallel()
			r := &rig{TB: t, addr: shared.addr, rdb: redistest.Client(t, shared.addr)}
			r.run("replay --shards 2 --topic file-"+f.File+" "+f.path(), f.Replay...)
			r.wantQuote("file-"+f.File, f)
			r.run("verify --topic file-"+f.File+" "+f.path(), f.Replay...)
			flags, whole := f.Replay, []string{"ticks", r.read(f.path())}
			if len(flags) > 0 && flags[0] == "--symbol" {
				flags, whole = flags[2:], append(whole, "symbol", flags[1])
			}
			r.xadd("whole-"+f.File, whole...)
			r.wantQuote("whole-"+f.File, f, flags...)
			if f.File == "newest_first.csv" { // a stream has no end to start from
				return
			}
			entries := r.entriesOf(f)
			for _, fields := range entries {
				r.xadd("each-"+f.File, fields...)
			}
			if len(entries) > 0 {
				r.wantQuote("each-"+f.File, f, flags...)
			}
		})
	}
}

func TestFeedsWithWrongTimesAndSessions(t *testing.T) {
	t.Parallel()
	var feeds []faultyFeed
	shared := &rig{TB: t, addr: redistest.RealAddr(t)}
	shared.must(json.Unmarshal([]byte(shared.read("testdata/feeds/time.json")), &feeds))
	for _, f := range feeds {
		t.Run(f.File, func(t *testing.T) {
			t.Parallel()
			r, on := &rig{TB: t, addr: shared.addr}, " --topic "+f.File+" "
			r.run("replay --shards 2" + on + f.path())
			r.run("evaluate --drain --close-after 2s"+on, f.Evaluate...)
			quote := r.run("quotes --format json" + on)
			r.wantFields(quote, f.Quote)
			symbol := strings.Split(quote, `"`)[3]
			r.wantFields(r.run("candles --format json"+on+symbol, "--interval", cmp.Or(f.Interval, "1m")), f.Candles...)
			r.run("verify" + on + f.path())
		})
	}
}

func TestEntriesOfManyTicksCountOnceThroughKills(t *testing.T) {
	t.Parallel()
	const rounds, entries, rows = 4, 10, 5000
	r := newRig(t, "--shards 4")
	file := r.tickFile(rounds*entries*rows, "")
	lines := slices.Collect(strings.Lines(r.read(file)))
	for round := range slices.Chunk(lines[1:], entries*rows) {
		for entry := range slices.Chunk(round, rows) {
			r.xadd(topic, "ticks", lines[0]+strings.Join(entry, ""))
		}
		member := r.start("evaluate")
		r.AwaitProgress(1)
		member.Kill()
	}
	r.run("evaluate --drain")
	r.run("verify", file)
}

func TestTheProducersOfTheDocs(t *testing.T) {
	t.Parallel()
	for _, file := range []string{"produce.mjs", "produce.py"} {
		t.Run(file, func(t *testing.T) {
			t.Parallel()
			producer := example(t, file)
			r := newRig(t, "--shards 2")
			r.wantText(r.read("../../docs/feeds.md"), r.read("../../examples/"+file))
			for range 2 { // the second is a repeat
				cmd := producer()
				cmd.Env = append(os.Environ(), "TICKLANE_REDIS=redis://"+r.addr)
				fleet.Start(t, cmd).Wait(0)
			}
			r.run("evaluate --drain")
			r.wantText(r.run("quotes BBCA --format json"), `"last":"9900"`, `"volume":"300"`, `"ticks":2`)
		})
	}
}
