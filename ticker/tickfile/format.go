package tickfile

import (
	"errors"
	"io"

	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/mapping"
)

// A format reads the rows of a text.
type format interface {
	// next is mapping.Table.Row for the next row. It returns io.EOF after the last.
	next(t *ticker.Tick) (ok bool, err error)
	// ready reports whether next has no need to wait for a pipe.
	ready() bool
	// alone returns a text that has the present row and no other.
	alone() string
	// missing names a column that the text needed and has not shown.
	missing() error
	// inMessage reports whether the next row is of the same message as the last.
	inMessage() bool
}

var (
	// errNotARow is a format's answer to a line that holds nothing to count.
	errNotARow = errors.New("not a row")
	errEmpty   = errors.New("no ticks: the file is empty")
	errNoRows  = errors.New("there are no rows below the header")
)

// A source is a text, and how to read it.
type source struct {
	text  *text
	table *mapping.Table
	each  []string
	// outer are the other fields of the entry that holds the text, which all rows share.
	outer []field
	// learns is set if the keys of JSON are looked over before the first row is read.
	learns bool
}

type field struct{ name, value string }

// openFormat tells CSV from JSON, and leaves the text before its first row.
func (s source) openFormat() (format, error) {
	if err := s.text.start(); errors.Is(err, io.EOF) {
		return nil, errEmpty
	} else if err != nil {
		return nil, err
	}
	if isJSON(s.text) {
		return newJSON(s), nil
	}
	c := &csvFormat{source: s, splitter: splitter{stray: s.table.Spec().Assumes(mapping.StrayQuotes)}}
	return c, c.findHeader()
}

func isUnsettled(err error) bool {
	_, ok := errors.AsType[*mapping.UnsettledError](err)
	return ok
}
