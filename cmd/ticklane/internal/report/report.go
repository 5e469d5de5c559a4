// Package report prints results as a table, JSON lines or CSV. Whatever a cell
// holds stays text: it cannot steer a terminal or run in a spreadsheet.
package report

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"encoding/json"
	"io"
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
	if format == JSON {
		return WriteJSON(w, rows...)
	}
	lines := [][]string{columns}
	for _, r := range rows {
		lines = append(lines, r.Row())
	}
	if format == CSV {
		return writeCSV(w, lines)
	}
	lines[0] = make([]string, len(columns))
	for i, name := range columns {
		lines[0][i] = strings.ToUpper(name)
	}
	return WriteGrid(w, lines)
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
	for _, cells := range lines[1:] {
		for i, cell := range cells {
			cells[i] = csvText(cell)
		}
	}
	return csv.NewWriter(w).WriteAll(lines)
}

// WriteGrid prints a heading and the lines below it in aligned columns, those
// of numbers to the right.
func WriteGrid(w io.Writer, lines [][]string) error {
	type column struct {
		width int
		words bool
	}
	columns := make([]column, len(lines[0]))
	for n, cells := range lines {
		for i, cell := range cells {
			c := &columns[i]
			c.width = max(c.width, utf8.RuneCountInString(Text(cell)))
			c.words = c.words || n > 0 && cell != "" && !number.MatchString(cell)
		}
	}

	out := bufio.NewWriter(w)
	for _, cells := range lines {
		padded := make([]string, len(cells))
		for i, cell := range cells {
			cell = Text(cell)
			gap := strings.Repeat(" ", columns[i].width-utf8.RuneCountInString(cell))
			if padded[i] = gap + cell; columns[i].words {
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
