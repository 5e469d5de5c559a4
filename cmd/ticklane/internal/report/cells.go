package report

import (
	"cmp"
	"fmt"
	"strconv"
	"time"
)

// Cell spells a figure as JSON does, but never with an exponent.
func Cell[N int | int64 | float64](n N) string { return strconv.FormatFloat(float64(n), 'f', -1, 64) }

// Seconds returns d to the millisecond.
func Seconds(d time.Duration) float64 { return float64(d.Milliseconds()) / 1000 }

// OrDash fills an empty cell.
func OrDash(text string) string { return cmp.Or(text, "-") }

// contentShown bounds a record's content in a table or CSV, in characters. JSON has all of it.
const contentShown = 200

// Shorten cuts a text that is too long for a cell.
func Shorten(text string) string { return Cut(text, contentShown) }

// Cut ends a text after so many characters, with dots if it has more.
func Cut(text string, most int) string {
	if start := fmt.Sprintf("%.*s", most, text); start != text {
		return start + "..."
	}
	return text
}
