package tickfile

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/mapping"
)

const (
	// maxPreamble bounds the lines of titles and notes above a header.
	maxPreamble = 20
	// maxRowLines bounds the lines of a row whose quoted cells have line ends.
	maxRowLines = 1000
)

// The comma is tried last, as it also occurs inside the numbers of the others.
const separators = "\t;|,"

// csvFormat reads separated values.
type csvFormat struct {
	splitter
	source
	header     []string // empty names if the file has none
	headerLine string
	// shared are the values of those of the entry's fields that are no columns.
	shared []string
}

// findHeader finds the first line and separator with which the table can be bound,
// and leaves the text before the first row. On an error, its number is that of the likeliest header.
func (c *csvFormat) findHeader() error {
	var widest, widestAt int
	var widestErr error
	for range maxPreamble + 1 {
		if err := c.text.next(); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		line := c.text.size
		for _, c.separator = range []byte(separators) {
			c.text.size = line
			if c.separator != ',' && strings.IndexByte(c.text.row(), c.separator) < 0 {
				continue
			}
			cells, err := c.cellsOfRow()
			if err == nil {
				if len(cells) == 1 && c.separator != ',' {
					continue
				}
				if err = c.bind(cells); err == nil || isUnsettled(err) {
					return err
				}
			}
			if widestErr == nil || len(cells) > widest {
				widest, widestAt, widestErr = len(cells), c.text.number, fmt.Errorf("%w; the row is %#.200q", err, c.text.row())
			}
		}
		c.text.size = line
	}
	c.text.number = widestAt
	return widestErr
}

// bind takes cells as the header or, if they hold a number and the mapping
// needs no names, as the first row.
func (c *csvFormat) bind(cells []string) error {
	c.header, c.headerLine = make([]string, len(cells)), ""
	if slices.ContainsFunc(cells, startsLikeNumber) && c.bindHeader() == nil {
		c.text.again()
		return nil
	}
	for i, cell := range cells {
		c.header[i] = strings.Clone(strings.TrimSpace(cell))
	}
	c.headerLine = strings.Clone(c.text.row()) + "\n"
	if c.table.Spec().OfCandles() && len(cells) > 1 && (cells[0] == "Price" || cells[0] == "Ticker") {
		if err := c.joinHeaderLines(); err != nil {
			return err
		}
	}
	return c.bindHeader()
}

// joinHeaderLines takes in the next two lines, if they are the rest of the header that yfinance writes. Two of
// its lines start with Price and Ticker, and have the columns' names and symbols. The third has only the first column's name.
func (c *csvFormat) joinHeaderLines() error {
	size := c.text.size
	var lines [][]string
	for len(lines) < 3 && c.text.addLine() {
		lines = nil
		for line := range strings.FieldsFuncSeq(c.text.row(), isLineEnd) {
			cells, _ := c.split(line)
			lines = append(lines, slices.Clone(cells))
		}
	}
	if len(lines) == 3 && c.header[0] == "Ticker" {
		lines[0], lines[1] = lines[1], lines[0]
	}
	if len(lines) < 3 || slices.ContainsFunc(lines, func(cells []string) bool { return len(cells) != len(c.header) }) ||
		lines[0][0] != "Price" || lines[1][0] != "Ticker" || slices.ContainsFunc(lines[2][1:], filled) {
		c.text.size = size
		return nil
	}
	symbols := slices.Compact(slices.Sorted(slices.Values(lines[1][1:])))
	symbol := symbols[0]
	if len(symbols) > 1 {
		if symbol = c.table.Symbol(); !slices.Contains(symbols, symbol) {
			return mapping.Doubt(fmt.Sprintf("it has columns for each of %.200q", strings.Join(symbols, ",")), mapping.Reading{Flag: "--symbol", When: "to import one at a time"})
		}
	}
	c.header, c.outer = lines[2], []field{{"ticker_symbol", symbol}} // a name that --symbol goes before
	for i, name := range lines[0] {
		if lines[1][i] == symbol {
			c.header[i] = name
		}
	}
	return nil
}

func isLineEnd(r rune) bool { return r == '\n' || r == '\r' }

func (c *csvFormat) bindHeader() error {
	columns := slices.Clip(c.header)
	c.shared = nil
	for _, f := range c.outer {
		if !slices.ContainsFunc(c.header, func(name string) bool { return strings.EqualFold(name, f.name) }) {
			columns, c.shared = append(columns, f.name), append(c.shared, f.value)
		}
	}
	return c.table.Bind(columns, c.separator == ';')
}

func startsLikeNumber(cell string) bool {
	return strings.IndexAny(strings.TrimLeft(cell, " +-.,"), "0123456789") == 0
}

// cellsOfRow splits the row, which takes in more lines while a quote is open.
func (c *csvFormat) cellsOfRow() ([]string, error) {
	cells, err := c.split(c.text.row())
	for lines := 1; errors.Is(err, errOpenQuote) && lines < maxRowLines; lines++ {
		size := c.text.size
		if !c.text.addLine() {
			break
		} else if strings.Contains(c.text.row()[size:], `"`) {
			cells, err = c.split(c.text.row())
		}
	}
	return cells, err
}

func (c *csvFormat) next(t *ticker.Tick) (bool, error) {
	if err := c.text.next(); err != nil {
		return false, err
	}
	line := c.text.size
	cells, err := c.cellsOfRow()
	if err != nil || len(cells) != len(c.header) { // a stray quote spoils its own line, and no other
		c.text.size = line
		if strings.Contains(c.text.row(), bom) { // the export before lacked its last line end
			c.text.size = strings.Index(c.text.row(), bom)
		}
		cells, err = c.split(c.text.row())
	} else if spec := c.table.Spec(); c.text.size > line && !spec.Assumes(mapping.QuotedLines) && c.holdsRows() {
		return false, mapping.Doubt("a quoted cell holds lines that look like rows",
			mapping.Reading{Flag: spec.Assuming(mapping.StrayQuotes), When: "if they are rows"},
			mapping.Reading{Flag: spec.Assuming(mapping.QuotedLines), When: "if they are the cell's text"})
	}
	switch {
	case err != nil:
		return false, err
	case !slices.ContainsFunc(cells, filled), slices.Equal(cells, c.header): // Joined files repeat it.
		return false, errNotARow
	case c.text.marked && !slices.ContainsFunc(cells, startsLikeNumber): // the next export has other columns
		c.text.again()
		if err := c.findHeader(); err != nil {
			return false, readError{err}
		}
		return false, errNotARow
	case len(cells) != len(c.header):
		return false, fmt.Errorf("expected %d columns, found %d in %#.200q", len(c.header), len(cells), c.text.row())
	}
	if len(c.shared) > 0 {
		c.cells = append(c.cells, c.shared...)
	}
	return c.table.Row(c.cells, t)
}

// holdsRows reports whether one of the row's later lines could be a row itself.
func (c *csvFormat) holdsRows() bool {
	lines := strings.FieldsFunc(c.text.row(), isLineEnd)
	likeRow := func(line string) bool {
		cells := strings.Split(line, string(c.separator))
		return len(cells) >= len(c.header) && slices.ContainsFunc(cells, startsLikeNumber)
	}
	return likeRow(lines[0]) && slices.ContainsFunc(lines[1:], likeRow)
}

func filled(cell string) bool { return strings.TrimSpace(cell) != "" }

func (*csvFormat) inMessage() bool { return false }
func (c *csvFormat) ready() bool   { return c.text.ready() }
func (c *csvFormat) alone() string { return c.headerLine + c.text.row() }
func (*csvFormat) missing() error  { return nil }
