package main

import (
	"cmp"
	"fmt"
	"strconv"
	"time"
)

// cell spells a figure as JSON does, but never with an exponent.
func cell[N int | int64 | float64](n N) string { return strconv.FormatFloat(float64(n), 'f', -1, 64) }

// seconds returns d to the millisecond.
func seconds(d time.Duration) float64 { return float64(d.Milliseconds()) / 1000 }

func orDash(text string) string { return cmp.Or(text, "-") }

// contentShown bounds a record's content in a table or CSV, in characters. JSON has all of it.
const contentShown = 200

func shorten(text string) string {
	if start := fmt.Sprintf("%.*s", contentShown, text); start != text {
		return start + "..."
	}
	return text
}
