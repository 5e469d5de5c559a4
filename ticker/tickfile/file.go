package tickfile

import (
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/mapping"
)

// errWait says that the next row has yet to come through a pipe.
var errWait = errors.New("no row is ready")

// A file steps through the ticks of one input, and decides what becomes of the
// rows that are not ticks.
type file struct {
	source
	input   *input
	rank    int // among the Reader's paths
	skipBad bool
	format  format

	// ahead are the ticks that were read to find the rows' order, and aheadErr is what ended that.
	ahead    []placed
	aheadErr error
	// reversed is set if the rows run newest first.
	reversed *stack
	survey   survey

	tick     ticker.Tick // the present one
	line     int
	counts   Counts
	firstBad error
}

// A placed tick is one with its line.
type placed struct {
	ticker.Tick
	line int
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
	f := &file{source: source{table: table, each: o.Mapping.Each(), learns: true}, input: in, rank: rank, skipBad: o.SkipBad}
	if err := f.start(o.RowOrder); err != nil {
		return nil, errors.Join(err, f.close())
	}
	return f, nil
}

func (f *file) start(order string) (err error) {
	if f.text, err = f.input.text(); err != nil {
		return fmt.Errorf("%s: %w", f.input.name, err)
	}
	f.format, err = f.open()
	_, csv := f.format.(*csvFormat)
	if errors.Is(err, errEmpty) {
		return fmt.Errorf("%s: %w", f.input.name, err)
	} else if csv && len(f.each) > 0 {
		return fmt.Errorf("%s: --each is for JSON, and the file does not start with { or [", f.input.name)
	} else if err != nil {
		return f.at(err)
	}
	f.survey.told = order != ""
	if order == newestFirst || order == "" && f.looksReversed() {
		err = f.reverse()
	}
	if err == nil {
		err = f.advance()
	}
	if errors.Is(err, io.EOF) {
		return fmt.Errorf("%s: no ticks: %w", f.input.name, f.whyNoTicks())
	}
	return err
}

// advance moves to the next tick, or returns io.EOF.
func (f *file) advance() (err error) {
	if f.reversed != nil {
		err = f.reversed.pop(&f.tick)
	} else {
		err = f.nextInFile(&f.tick)
	}
	if err == nil {
		f.survey.add(&f.tick, f.line)
	}
	return err
}

func (f *file) nextInFile(t *ticker.Tick) error {
	if len(f.ahead) == 0 {
		f.ahead = nil
		if f.aheadErr != nil {
			return f.aheadErr
		}
		err := f.read(t, true)
		f.line = f.text.number
		return err
	}
	*t, f.line, f.ahead = f.ahead[0].Tick, f.ahead[0].line, f.ahead[1:]
	return nil
}

// read passes over the rows that are no ticks.
func (f *file) read(t *ticker.Tick, wait bool) error {
	for wait || f.format.ready() {
		switch ok, err := f.format.next(t); {
		case ok:
			return nil
		case err == nil:
			f.counts.Filtered++
		case errors.Is(err, mapping.ErrNoPrice):
			f.counts.NoPrice++
		case errors.Is(err, errNotARow):
		case errors.Is(err, io.EOF):
			return err
		case endsText(err), isUnsettled(err):
			return f.at(err)
		case !f.skipBad:
			return fmt.Errorf("%w (--skip-bad skips such rows)", f.at(err))
		default:
			f.counts.Bad++
			f.firstBad = cmp.Or(f.firstBad, fmt.Errorf("line %d: %w", f.text.number, err))
		}
	}
	return errWait
}

// at puts the present line's place before err. If a flag would settle err, it
// adds that flag and the line.
func (f *file) at(err error) error {
	if u, ok := errors.AsType[*mapping.UnsettledError](err); ok {
		err = fmt.Errorf("%w; use %s; the row is %#.200q", err, u.Flag, f.text.row())
	}
	return fmt.Errorf("%s:%d: %w", f.input.name, f.text.number, err)
}

func (f *file) whyNoTicks() error {
	c, missing := f.counts, f.format.missing()
	switch {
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

func (f *file) close() error { return errors.Join(f.input.close(), f.reversed.close()) }
