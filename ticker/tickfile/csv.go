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

// maxPreamble bounds the lines of titles and notes above a header.
const maxPreamble = 20

// The comma is tried last, as it also occurs inside the numbers of the others.
const separators = "\t;|,"

// csvFormat reads separated values, one row a line.
type csvFormat struct {
	splitter
	table  *mapping.Table
	header []string // empty names if the file has none
}

// newCSV finds the first line and separator with which table can be bound,
// and leaves l before the first row. On an error, l is at the likeliest header.
func newCSV(table *mapping.Table, l *lines) (*csvFormat, error) {
	c := &csvFormat{table: table}
	var widest, widestAt int
	var widestErr error
	for range maxPreamble + 1 {
		if err := l.next(); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		for _, c.separator = range []byte(separators) {
			cells, err := c.split(l.text)
			if err == nil {
				if len(cells) == 1 && c.separator != ',' {
					continue
				}
				if l.again, err = c.bind(cells); err == nil || isUnsettled(err) {
					return c, err
				}
			}
			if widestErr == nil || len(cells) > widest {
				widest, widestAt, widestErr = len(cells), l.number, fmt.Errorf("%w; the row is %#.200q", err, l.text)
			}
		}
	}
	l.number = widestAt
	return nil, widestErr
}

// bind takes cells as the header or, if they hold a number and the mapping
// needs no names, as the first row.
func (c *csvFormat) bind(cells []string) (isRow bool, err error) {
	semicolons := c.separator == ';'
	c.header = make([]string, len(cells))
	if slices.ContainsFunc(cells, startsLikeNumber) && c.table.Bind(c.header, semicolons) == nil {
		return true, nil
	}
	for i, cell := range cells {
		c.header[i] = strings.TrimSpace(cell)
	}
	return false, c.table.Bind(c.header, semicolons)
}

func startsLikeNumber(cell string) bool {
	return strings.IndexAny(strings.TrimLeft(cell, " +-.,"), "0123456789") == 0
}

func (c *csvFormat) row(line []byte, t *ticker.Tick) (bool, error) {
	cells, err := c.split(line)
	switch {
	case err != nil:
		return false, err
	case !slices.ContainsFunc(cells, filled), slices.Equal(cells, c.header): // Joined files repeat it.
		return false, errNotARow
	case len(cells) != len(c.header):
		return false, fmt.Errorf("expected %d columns, found %d in %#.200q", len(c.header), len(cells), line)
	}
	return c.table.Row(cells, t)
}

func filled(cell string) bool { return strings.TrimSpace(cell) != "" }

func (*csvFormat) missing() error { return nil }
