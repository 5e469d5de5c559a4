package tickfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"

	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/mapping"
)

// A format reads the lines of a file that follow its header, if it has one.
type format interface {
	// row is mapping.Table.Row for a whole line.
	row(line []byte, t *ticker.Tick) (ok bool, err error)
	// missing names a column that the file needed and has not shown.
	missing() error
}

// errNotARow is a format's answer to a line that holds nothing to count.
var errNotARow = errors.New("not a row")

var jsonArray = regexp.MustCompile(`^\s*\[\s*(\{|$)`)

// A file steps through the ticks of one input, and decides what becomes of the
// rows that are not ticks.
type file struct {
	input   *input
	rank    int // among the Reader's paths
	skipBad bool
	lines   *lines
	format  format

	tick     ticker.Tick // the present one
	counts   Counts
	firstBad error
}

// openFile returns the file at its first tick.
func openFile(path string, rank int, o Options) (*file, error) {
	table, err := o.table()
	if err != nil {
		return nil, err
	}
	in, err := openInput(path, o.Stdin)
	if err != nil {
		return nil, err
	}
	f := &file{input: in, rank: rank, skipBad: o.SkipBad}
	if err := f.start(table); err != nil {
		return nil, errors.Join(err, in.close())
	}
	return f, nil
}

func (f *file) start(table *mapping.Table) error {
	text, sample, err := f.input.text()
	if err != nil {
		return fmt.Errorf("%s: %w", f.input.name, err)
	}
	f.lines = newLines(text)
	if err := f.lines.next(); errors.Is(err, io.EOF) {
		return fmt.Errorf("%s: no ticks: the file is empty", f.input.name)
	} else if err != nil {
		return f.at(err)
	}
	f.lines.again = true

	switch first := bytes.TrimSpace(f.lines.text); {
	case first[0] == '{':
		f.format = newJSONLines(table, sample)
	case jsonArray.Match(first):
		err = errors.New("the file is one JSON array, not an object a line; jq -c '.[]' converts it")
	default:
		f.format, err = newCSV(table, f.lines)
	}
	if err != nil {
		return f.at(err)
	}
	if err = f.advance(); errors.Is(err, io.EOF) {
		return fmt.Errorf("%s: no ticks: %w", f.input.name, f.whyNoTicks())
	}
	return err
}

// advance moves to the next tick, or returns io.EOF.
func (f *file) advance() error {
	for {
		if err := f.lines.next(); errors.Is(err, io.EOF) {
			return err
		} else if err != nil {
			return f.at(err)
		}
		ok, err := f.format.row(f.lines.text, &f.tick)
		switch {
		case ok:
			return nil
		case err == nil:
			f.counts.Filtered++
		case errors.Is(err, mapping.ErrNoPrice):
			f.counts.NoPrice++
		case errors.Is(err, errNotARow):
		case isUnsettled(err):
			return f.at(err)
		case !f.skipBad:
			return fmt.Errorf("%w (--skip-bad skips such rows)", f.at(err))
		default:
			if f.counts.Bad++; f.firstBad == nil {
				f.firstBad = fmt.Errorf("line %d: %w", f.lines.number, err)
			}
		}
	}
}

func isUnsettled(err error) bool {
	_, ok := errors.AsType[*mapping.UnsettledError](err)
	return ok
}

// at puts the present line's place before err. If a flag would settle err, it
// adds that flag and the line.
func (f *file) at(err error) error {
	if u, ok := errors.AsType[*mapping.UnsettledError](err); ok {
		err = fmt.Errorf("%w; use %s; the row is %#.200q", err, u.Flag, f.lines.text)
	}
	return fmt.Errorf("%s:%d: %w", f.input.name, f.lines.number, err)
}

func (f *file) whyNoTicks() error {
	switch c, missing := f.counts, f.format.missing(); {
	case c.Bad > 0:
		return fmt.Errorf("bad rows: %d, the first at %w", c.Bad, f.firstBad)
	case missing != nil:
		return missing
	case c.NoPrice > 0:
		return fmt.Errorf("no row has a price (%d read); --fields price=NAME takes it from another column", c.NoPrice)
	case c.Filtered > 0:
		return fmt.Errorf("no row matches --where (%d read)", c.Filtered)
	}
	return errors.New("there are no rows below the header")
}
