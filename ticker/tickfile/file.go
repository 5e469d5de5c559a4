package tickfile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/mapping"
)

// pipeBeginning is the most ticks by which a pipe is judged before the first is given out.
const pipeBeginning = 5000

// A File is one input of a [Reader]. It is read twice: its text to settle it, and then its ticks from a spool.
type File struct {
	source
	input   *input
	options *Options
	format  format

	// These are of the parsing. While overlong is set, the present message is taken row by row.
	message  []row
	overlong bool
	counts   Counts
	firstBad error
	doubtAt  int

	survey *survey
	order  string
	ticks  sequence
	// end is what comes after the ticks: io.EOF or a bad row. If it is a pipe that streams, there is more to parse.
	end     error
	streams bool
}

// settleFile begins again if a later row shows how an earlier one writes its date or its number.
func settleFile(ctx context.Context, path string, o Options, s *spool, spellings map[string]string) (*File, error) {
	f := &File{options: &o, survey: newSurvey(&o, spellings), ticks: sequence{spool: s}}
	err := f.open(path)
	if err == nil {
		err = f.settle(ctx)
	}
	if err == nil {
		return f, nil
	}
	u, unsettled := errors.AsType[*mapping.UnsettledError](err)
	learnt := unsettled && u.Learnable && f.input.size > 0 && f.learn(ctx)
	if closeErr := f.input.close(); !learnt || closeErr != nil {
		return nil, errors.Join(err, closeErr)
	}
	o.DateOrder, o.Decimal = f.table.Learnt()
	return settleFile(ctx, path, o, s, spellings)
}

// learn reads on until a row shows more of those, and reports whether one has.
func (f *File) learn(ctx context.Context) bool {
	dateOrder, decimal := f.table.Learnt()
	for t := new(ticker.Tick); ctx.Err() == nil; {
		if _, err := f.format.next(t); endsText(err) {
			break
		} else if nowOrder, nowDecimal := f.table.Learnt(); nowOrder != dateOrder || nowDecimal != decimal {
			return true
		}
	}
	return false
}

// open leaves the text before its first row.
func (f *File) open(path string) (err error) {
	if f.table, err = f.options.table(); err != nil {
		return err
	}
	if f.input, err = openInput(path, f.options.Stdin, f.options.Settled); err != nil {
		return err
	}
	if f.text, err = f.input.text(); err != nil {
		return fmt.Errorf("%s: %w", f.input.name, err)
	}
	f.each, f.learns = f.options.Mapping.Each(), true
	f.format, err = f.openFormat()
	_, csv := f.format.(*csvFormat)
	switch {
	case errors.Is(err, errEmpty):
		return fmt.Errorf("%s: %w", f.input.name, err)
	case csv && len(f.each) > 0:
		return fmt.Errorf("%s: --each is for JSON, and the file does not start with { or [", f.input.name)
	case err != nil:
		return f.atRow(err)
	}
	return nil
}

// settle reads all of a file, or the beginning of a pipe, and refuses it if that has more than one reading.
func (f *File) settle(ctx context.Context) error {
	if err := cmp.Or(f.spoolText(ctx), f.ticks.finish()); err != nil {
		return err
	}
	f.chooseOrder()
	switch {
	// Before a bad row, no tick is given out that may be among the last.
	case f.Failed() && (f.ticks.end.Ticks == 0 || f.order != oldestFirst):
		return f.end
	case f.ticks.end.Ticks == 0:
		return fmt.Errorf("%s: no ticks: %w", f.input.name, f.whyNoTicks())
	}
	if err := f.reorder(); err != nil {
		return fmt.Errorf("%s: %w", f.input.name, err)
	}
	f.streams, f.survey.wrong = f.end == nil, nil // a pipe's later rows are out before they show to be wrong
	err := f.doubt()
	if !f.streams { // a thousand files need not hold all this
		f.survey.symbols, f.survey.recent, f.ticks.open, f.message, f.text, f.format = nil, nil, nil, nil, nil, nil
		err = errors.Join(err, f.input.close())
	}
	return err
}

// spoolText surveys the rows after a bad one too, so that mending it brings no doubt to light.
func (f *File) spoolText(ctx context.Context) error {
	for n := 1; ; n++ {
		if n%4096 == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		if enough := f.options.Enough; 0 < enough && enough <= f.survey.ticks && !f.survey.runsNewestFirst() {
			f.end = cmp.Or(f.end, io.EOF)
			break
		}
		wait, read := f.readsOn()
		if !read {
			break
		}
		rows, err := f.nextMessage(wait)
		switch _, bad := errors.AsType[badRow](err); {
		case err == nil && f.end == nil:
			if err := f.add(rows); err != nil {
				return fmt.Errorf("%s: %w", f.input.name, err)
			}
		case err == nil:
			f.note(rows)
		case isUnsettled(err):
			return err
		case bad:
			f.end = cmp.Or(f.end, err)
		default:
			if !errors.Is(err, errWait) {
				f.end = cmp.Or(f.end, err)
			}
			return nil
		}
	}
	return nil
}

// readsOn reports whether another message is needed to settle the file, and whether it is to be waited for. A pipe is
// waited for only while its times run backwards, as in a snapshot before live trades, or if it is to be read from its end.
func (f *File) readsOn() (wait, read bool) {
	if f.input.size > 0 || f.table.Spec().OfCandles() || f.survey.ticks == 0 && f.end == nil {
		return true, true
	}
	f.chooseOrder()
	wait = f.order != oldestFirst && f.end == nil
	return wait, wait || f.survey.ticks < pipeBeginning
}

func (f *File) chooseOrder() {
	switch s := f.survey; {
	case f.options.RowOrder != "":
		f.order = f.options.RowOrder
	case s.runsNewestFirst(), s.bySymbol.runBack() && f.Failed():
		f.order = newestFirst
	default:
		f.order = oldestFirst
	}
}

// Failed reports whether an error follows its ticks.
func (f *File) Failed() bool { return f.end != nil && !errors.Is(f.end, io.EOF) }

func (f *File) add(rows []row) error {
	f.note(rows)
	return f.ticks.add(rows)
}

func (f *File) note(rows []row) {
	for i := range rows {
		f.survey.add(&rows[i])
	}
}

// reorder puts the ticks in their order, and leaves out those whose times are wrong.
func (f *File) reorder() (err error) {
	switch written, steps := f.ticks, f.survey.bySymbol; f.order {
	case newestFirst:
		err = f.respool(written.backwards)
	case byTime:
		err = f.respool(func(add func([]row) error) error { return written.sorted(steps.back > max(steps.forward, 1), add) })
	}
	if ordered, wrong := f.ticks, f.survey.wrong; len(wrong) > 0 && err == nil {
		f.counts.Ahead = int64(len(wrong))
		err = f.respool(func(add func([]row) error) error { return ordered.without(wrong, add) })
	}
	return err
}

// respool spools and surveys the ticks once more.
func (f *File) respool(fill func(add func([]row) error) error) error {
	f.ticks, f.survey = sequence{spool: f.ticks.spool}, newSurvey(f.options, f.survey.spellings)
	return cmp.Or(fill(f.add), f.ticks.finish())
}

// Name returns that by which the file is known wherever it lies and however it is packed, or "" for a pipe.
func (f *File) Name() string { return f.input.plainName }

// Path returns the one by which it was opened.
func (f *File) Path() string { return f.input.name }

// Start returns the hash of its first tick.
func (f *File) Start() uint64 { return f.ticks.first.Sum }

// End returns the position after its last tick, or after the last before a bad row.
func (f *File) End() Position { return f.ticks.end }

// Has reports whether a position is one of the file's.
func (f *File) Has(p Position) (bool, error) { return f.ticks.has(p) }
