package tickfile

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/mapping"
)

// A row is a tick with its place in a text.
type row struct {
	ticker.Tick
	line int
	// follows is set if it is of the same message as the row before.
	follows bool
	// stamp is what [mapping.Table.Stamp] was. A spool does not keep it.
	stamp string
	// bar is set in a file of candles.
	bar *mapping.Range
}

// turnMessages is turn for each message among some rows.
func turnMessages(rows []row) {
	for len(rows) > 0 {
		n := 1
		for n < len(rows) && rows[n].follows {
			n++
		}
		turn(rows[:n])
		rows = rows[n:]
	}
}

// turn reverses some rows if they run newest first, and reports whether it has.
func turn(rows []row) bool {
	if len(rows) < 2 || !runNewestFirst(rows) {
		return false
	}
	reverse(rows)
	return true
}

// reverse keeps each message together.
func reverse(rows []row) {
	slices.Reverse(rows)
	follows := false
	for i := range rows {
		rows[i].follows, follows = follows, rows[i].follows
	}
}

// runNewestFirst reports whether some symbol's time falls and none rises. Where none changes, trade numbers decide.
func runNewestFirst(rows []row) bool {
	mayFall := false
	for i := 1; i < len(rows) && !mayFall; i++ {
		mayFall = rows[i].Time < rows[i-1].Time || rows[i].EventID != ""
	}
	if !mayFall {
		return false
	}
	var timeFalls, numberFalls, numberRises bool
	latest := map[string]*row{}
	for i := range rows {
		r, before := &rows[i], latest[rows[i].Symbol]
		if !r.HasTime || before != nil && r.Time > before.Time {
			return false
		} else if before != nil {
			step := compareNumbers(r.EventID, before.EventID)
			timeFalls, numberFalls, numberRises = timeFalls || r.Time < before.Time, numberFalls || step < 0, numberRises || step > 0
		}
		latest[r.Symbol] = r
	}
	return timeFalls || numberFalls && !numberRises
}

// compareNumbers returns 0 unless both texts are whole numbers.
func compareNumbers(a, b string) int {
	if a == "" || b == "" || strings.Trim(a, "0123456789") != "" || strings.Trim(b, "0123456789") != "" {
		return 0
	}
	return cmp.Or(cmp.Compare(len(a), len(b)), strings.Compare(a, b))
}
