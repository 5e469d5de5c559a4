// Package report prints results as a table, JSON lines or CSV. Whatever a cell
// holds stays text: it cannot steer a terminal or run in a spreadsheet.
package report

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"encoding/json"
	"io"
	"slices"
	"strings"
	"unicode/utf8"
)

// A Format is a way to print rows.
type Format string

// The formats, as --format spells them.
const (
	Table Format = "table"
	JSON  Format = "json"
	CSV   Format = "csv"
)

// A Row is one result. JSON prints the value itself, the other formats its cells.
type Row interface {
	Row() []string
}

// Write prints rows, which have one cell for each column.
func Write[R Row](w io.Writer, format Format, columns []string, rows []R) error {
	return NewPrinter[R](w, format, columns).Print(rows)
}

// A Printer prints rows that come in parts, under one heading. The columns of
// its table widen as needed.
type Printer[R Row] struct {
	w       io.Writer
	format  Format
	heading [][]string // until it is printed
	grid    grid
}

// NewPrinter returns a Printer of rows that have one cell for each column.
func NewPrinter[R Row](w io.Writer, format Format, columns []string) *Printer[R] {
	heading := slices.Clone(columns)
	if format == Table {
		heading = Rows(columns, strings.ToUpper)
	}
	return &Printer[R]{w, format, [][]string{heading}, make(grid, len(columns))}
}

// Print prints the next rows.
func (p *Printer[R]) Print(rows []R) error {
	if p.format == JSON {
		return WriteJSON(p.w, rows...)
	}
	heading, lines := p.heading, Rows(rows, R.Row)
	p.heading = nil
	if p.format == CSV {
		return writeCSV(p.w, append(heading, lines...))
	}
	return p.grid.write(p.w, heading, lines)
}

// WriteJSON prints each value as one line.
func WriteJSON[T any](w io.Writer, values ...T) error {
	out := bufio.NewWriter(w)
	var line bytes.Buffer
	enc := json.NewEncoder(&line)
	enc.SetEscapeHTML(false)
	for _, v := range values {
		line.Reset()
		if err := enc.Encode(v); err != nil {
			return err
		}
		_, _ = out.WriteString(jsonText(line.String())) // Flush reports
	}
	return out.Flush()
}

func writeCSV(w io.Writer, lines [][]string) error {
	for _, cells := range lines {
		for i, cell := range cells {
			cells[i] = csvText(cell)
		}
	}
	return csv.NewWriter(w).WriteAll(lines)
}

// WriteGrid prints a heading and the lines below it in aligned columns, those
// of numbers to the right.
func WriteGrid(w io.Writer, lines [][]string) error {
	return make(grid, len(lines[0])).write(w, lines[:1], lines[1:])
}

// A grid is the layout of a table's columns.
type grid []struct {
	width int
	words bool
}

func (g grid) write(w io.Writer, heading, body [][]string) error {
	lines := slices.Concat(heading, body)
	for n, cells := range lines {
		for i, cell := range cells {
			c := &g[i]
			c.width = max(c.width, utf8.RuneCountInString(Text(cell)))
			c.words = c.words || n >= len(heading) && cell != "" && !number.MatchString(cell)
		}
	}

	out := bufio.NewWriter(w)
	for _, cells := range lines {
		padded := make([]string, len(cells))
		for i, cell := range cells {
			cell = Text(cell)
			gap := strings.Repeat(" ", g[i].width-utf8.RuneCountInString(cell))
			padded[i] = gap + cell
			if g[i].words {
				padded[i] = cell + gap
			}
		}
		_, _ = out.WriteString(strings.TrimRight(strings.Join(padded, "  "), " ") + "\n") // Flush reports
	}
	return out.Flush()
}

// Rows returns the row that shows each item.
func Rows[Item, R any](items []Item, row func(Item) R) []R {
	rows := make([]R, len(items))
	for i, item := range items {
		rows[i] = row(item)
	}
	return rows
}
