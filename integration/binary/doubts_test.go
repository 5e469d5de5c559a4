//go:build unix

package binary_test

import (
	"encoding/csv"
	"encoding/json"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ticklane/ticklane/integration/internal/fleet"
	"github.com/ticklane/ticklane/integration/localredis/redistest"
)

const doubtful = "testdata/feeds/doubtful/"

var advised = regexp.MustCompile(`(--[a-z-]+) ('[^']*'|\S+)`)

func TestDoubtfulFeedsAreRightOrRefused(t *testing.T) {
	t.Parallel()
	var feeds []struct {
		faultyFeed
		About     string
		SettledBy []string `json:"settled_by"`
	}
	shared := &rig{TB: t, addr: redistest.RealAddr(t)}
	shared.must(json.Unmarshal([]byte(shared.read(doubtful+"cases.json")), &feeds))
	for _, f := range feeds {
		t.Run(f.File, func(t *testing.T) {
			t.Parallel()
			r := &rig{TB: t, addr: shared.addr, rdb: redistest.Client(t, shared.addr)}
			f.File = "doubtful/" + f.File
			name := filepath.Base(f.File)
			replay := func(topic string, flags ...string) *fleet.Process {
				return r.start("replay --shards 2 --topic "+topic+" "+f.path(), flags...)
			}
			if f.SettledBy != nil {
				replay("told-"+name, f.SettledBy...).Wait(0)
				r.wantQuote("told-"+name, f.faultyFeed)
			}
			if first := replay(name); f.About == "" || first.End() == 0 {
				first.Wait(0)
				r.wantQuote(name, f.faultyFeed)
				r.xadd("whole-"+name, "ticks", r.read(f.path()))
				r.wantQuote("whole-"+name, f.faultyFeed)
				for _, fields := range r.entriesOf(f.faultyFeed) {
					r.xadd("each-"+name, fields...)
				}
				r.wantQuote("each-"+name, f.faultyFeed)
			} else {
				// The first reading is the right one, and nothing of the refused replay is in its way.
				readings := advised.FindAllStringSubmatch(first.Stderr(), -1)
				if len(readings) < 2 || !regexp.MustCompile(name+`:\d+: `).MatchString(first.Stderr()) {
					t.Fatalf("no line, or not two readings, in: %s", first.Stderr())
				}
				for _, reading := range readings {
					r.run("replay --dry-run "+f.path(), reading[1], strings.Trim(reading[2], "'"))
				}
				replay(name, readings[0][1], strings.Trim(readings[0][2], "'")).Wait(0)
				r.wantQuote(name, f.faultyFeed)
			}
		})
	}
}

func TestImportsOfBars(t *testing.T) {
	t.Parallel()
	var imports []struct {
		File, Shown string
		Flags       []string
		Candles     [][]string
	}
	shared := &rig{TB: t, addr: redistest.RealAddr(t)}
	shared.must(json.Unmarshal([]byte(shared.read(doubtful+"imports.json")), &imports))
	for _, c := range imports {
		t.Run(c.File, func(t *testing.T) {
			t.Parallel()
			r, on := &rig{TB: t, addr: shared.addr}, " --topic "+c.File+" "
			r.run("evaluate --drain --shards 1" + on)
			r.run("candles import --symbol ACME"+on+doubtful+c.File, c.Flags...)
			r.run("evaluate --drain" + on)
			rows, err := csv.NewReader(strings.NewReader(r.run("candles ACME --format csv"+on, "--interval", c.Shown))).ReadAll()
			r.must(err)
			same := func(row, want []string) bool { return row[1] == want[0] && slices.Equal(row[3:8], want[1:]) }
			if !slices.EqualFunc(rows[1:], c.Candles, same) {
				t.Errorf("got %q, want %q", rows[1:], c.Candles)
			}
		})
	}
}
