package archive

import (
	"strings"
	"testing"
	"time"

	"github.com/ticklane/ticklane/ticker"
)

func FuzzRow(f *testing.F) {
	f.Add("1-0,2025-02-21T02:00:00Z,2025-02-21T02:00:00.5Z,%3DA,9875.0,1.5,9800.0,true,e%2C1")
	f.Fuzz(func(t *testing.T, row string) {
		var tick, again ticker.Tick
		if parseRow(row, &tick) != nil {
			return
		}
		var rows Rows
		rows.Add(Record{Stored: time.Unix(1, 0), Shards: 1}, &tick)
		if err := parseRow(strings.TrimSuffix(string(rows.text), "\n"), &again); err != nil || again != tick {
			t.Errorf("%+v is written as %q, and read as %+v, %v", tick, rows.text, again, err)
		}
	})
}
