package bench

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"
)

// A Table is one part of a report.
type Table struct {
	// lines start with the heading. Their first cells are so many labels, and the rest are figures.
	lines  [][]string
	labels int
}

func newTable(labels int, heading ...string) Table {
	return Table{lines: [][]string{heading}, labels: labels}
}

func (t *Table) add(cells ...string) { t.lines = append(t.lines, cells) }

func (t Table) empty() bool { return len(t.lines) == 1 }

// Markdown returns the table with its columns aligned, so that it reads in a terminal too.
func (t Table) Markdown() string {
	widths := make([]int, len(t.lines[0]))
	for _, cells := range t.lines {
		for i, cell := range cells {
			widths[i] = max(widths[i], utf8.RuneCountInString(cell))
		}
	}
	rule := "|"
	for i, width := range widths {
		rule += strings.Repeat("-", width+1)
		if i < t.labels {
			rule += "-|"
		} else {
			rule += ":|"
		}
	}
	var out strings.Builder
	for n, cells := range t.lines {
		for i, cell := range cells {
			if i < t.labels {
				fmt.Fprintf(&out, "| %-*s ", widths[i], cell)
			} else {
				fmt.Fprintf(&out, "| %*s ", widths[i], cell)
			}
		}
		out.WriteString("|\n")
		if n == 0 {
			out.WriteString(rule + "\n")
		}
	}
	return out.String()
}

// commas returns a count with commas between its thousands.
func commas(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", commas(n/1000), n%1000)
}

// spell shows three digits, which is more than a repeat would agree on, or "-" for what was not measured.
func spell(x float64) string {
	if x <= 0 {
		return "-"
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'e', 2, 64), 64)
	if rounded >= 100 {
		return commas(int(rounded))
	}
	return fmt.Sprintf("%.*f", 2-int(math.Floor(math.Log10(rounded))), rounded)
}
