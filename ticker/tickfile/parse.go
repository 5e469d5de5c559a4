package tickfile

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/ticklane/ticklane/ticker/mapping"
)

// maxMessage bounds the ticks that are taken as one message.
const maxMessage = 10_000

// errWait says that the next row has yet to come through a pipe.
var errWait = errors.New("no row is ready")

// A badRow is an error that --skip-bad would pass over.
type badRow struct{ error }

func (e badRow) Unwrap() error { return e.error }

// nextMessage returns the ticks of the next row or message that has any, oldest first. They hold until the next call.
func (f *File) nextMessage(wait bool) ([]row, error) {
	rows := f.message[:0]
	for len(rows) == 0 || f.format.inMessage() && !f.overlong && len(rows) < maxMessage {
		if !wait && len(rows) == 0 && !f.format.ready() {
			return nil, errWait
		}
		rows = slices.Grow(rows, 1)[:len(rows)+1]
		r := &rows[len(rows)-1]
		if ok, err := f.format.next(&r.Tick); !ok {
			if err := f.passOver(err); err != nil {
				return nil, err
			}
			rows = rows[:len(rows)-1]
			continue
		}
		r.line, r.follows, r.stamp = f.text.number, len(rows) > 1, f.table.Stamp()
		if f.table.Spec().OfCandles() {
			r.bar = new(f.table.Range())
		}
		if f.doubtAt == 0 && f.table.InDoubt() {
			f.doubtAt = r.line
		}
	}
	f.message, f.overlong = rows, (f.overlong || len(rows) == maxMessage) && f.format.inMessage()
	if len(rows) == maxMessage {
		for i := range rows {
			rows[i].follows = false
		}
	} else if f.options.RowOrder != oldestFirst {
		turn(rows)
	}
	return rows, nil
}

// passOver counts a row that is no tick, or returns why the reading stops there.
func (f *File) passOver(err error) error {
	switch {
	case err == nil:
		f.counts.Filtered++
	case errors.Is(err, mapping.ErrNoPrice):
		f.counts.NoPrice++
	case errors.Is(err, mapping.ErrMarker):
		f.counts.Markers++
	case errors.Is(err, errNotARow):
	case errors.Is(err, io.EOF):
		return err
	case endsText(err), isUnsettled(err):
		return f.atRow(err)
	case !f.options.SkipBad:
		return f.refuseRow(f.text.number, err)
	default:
		f.counts.Bad++
		if f.firstBad == nil {
			f.firstBad = fmt.Errorf("line %d: %w", f.text.number, err)
		}
	}
	return nil
}

func (f *File) refuseRow(line int, err error) error {
	return badRow{fmt.Errorf("%w (--skip-bad skips such rows)", f.at(line, err))}
}

// atRow puts the present line's place before err. If a flag would settle err, it adds that flag and the line.
func (f *File) atRow(err error) error {
	if u, ok := errors.AsType[*mapping.UnsettledError](err); ok && u.Flag != "" {
		err = fmt.Errorf("%w; use %s; the row is %#.200q", err, u.Flag, f.text.row())
	}
	return f.at(f.text.number, err)
}

func (f *File) at(line int, err error) error { return fmt.Errorf("%s:%d: %w", f.input.name, line, err) }

func (f *File) whyNoTicks() error {
	c, missing := f.counts, f.format.missing()
	switch {
	case c.Bad > 0:
		return fmt.Errorf("bad rows: %d, the first at %w", c.Bad, f.firstBad)
	case missing != nil:
		return missing
	case c.Markers > 0:
		return fmt.Errorf("every price and size is 0 (%d read); use %s if those are trades", c.Markers, f.table.Spec().Assuming(mapping.ZeroPrices))
	case c.NoPrice > 0:
		return fmt.Errorf("no row has a price (%d read); --fields price=NAME takes it from another column", c.NoPrice)
	case c.Filtered > 0:
		return fmt.Errorf("no row matches --where (%d read)", c.Filtered)
	}
	return errNoRows
}
