package tickfile

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/mapping"
)

const (
	// ticksField is the field of a plain entry that holds the text of a tick file.
	ticksField = "ticks"
	maxTicks   = 8 << 20
)

// A Sink takes what an entry of a plain stream holds.
type Sink interface {
	// Tick does not keep t. Its error makes that row a bad one.
	Tick(t *ticker.Tick) error
	// BadRow is given the fields and values of an entry that has that row alone.
	BadRow(cause error, fields ...string)
	// Warn is told what may be wrong with the mapping.
	Warn(text string)
}

// An EntryReader reads plain entries. It is not safe for concurrent use.
type EntryReader struct {
	spec   *mapping.Spec
	each   []string
	single *mapping.EntryReader
	entry  mapping.Entry
	tick   ticker.Tick
}

// NewEntryReader returns one that goes by a mapping.
func NewEntryReader(spec *mapping.Spec) *EntryReader {
	return &EntryReader{spec: spec, each: spec.Each(), single: spec.NewEntryReader()}
}

// Read reads the ticks of an entry, in their order. Unless it has a price of its own, it has many if its
// field "ticks" has the text of a tick file, or if it has the array that the mapping's Each names. Then its other fields are columns
// that all rows share. After an error, none of its ticks counts.
func (r *EntryReader) Read(entry mapping.Entry, to Sink) error {
	r.entry = entry
	e, spec := &r.entry, r.spec
	text, many := e.Lookup(ticksField)
	each, hasArray := r.each, false
	if len(each) > 0 {
		_, hasArray = e.Lookup(each[0])
	}
	if !many && !hasArray || spec.HasPrice(e) {
		if ok, err := r.single.Read(e, &r.tick, to.Warn); !ok {
			return err
		}
		return to.Tick(&r.tick)
	}

	s := source{text: textOf(text), table: mapping.NewEntryTable(spec, e.Stored), each: each}
	size := 0
	for name, value := range e.All {
		// The rows of a text share no ID, and the library gives each record the entry's headers and event_id.
		id := name == s.table.EventIDField()
		size += len(value)
		if id && !many || !id && name != "event_id" && !strings.HasPrefix(name, "header.") && (name != ticksField || !many) {
			s.outer = append(s.outer, field{name, value})
		}
	}
	if size > maxTicks {
		return fmt.Errorf("the entry has %d bytes; the limit is %d MiB", size, maxTicks>>20)
	}
	if !many {
		return s.readRows(&entryFormat{messages: newMessages(s.table, each), outer: s.outer}, nil, to)
	}
	f, err := s.open()
	if errors.Is(err, errEmpty) {
		return nil
	} else if err != nil {
		return s.inEntry(err)
	}
	if c, ok := f.(*csvFormat); ok && c.headerLine == "" { // what was taken for a title is a bad row
		*s.text = *textOf(text)
	}
	return s.readRows(f, s.outer, to)
}

// readRows tells bad rows from a text that cannot be read at all. A bad one keeps the shared fields.
func (s source) readRows(f format, shared []field, to Sink) error {
	var ticks, bad int
	for t := new(ticker.Tick); ; {
		ok, err := f.next(t)
		if ok {
			err = to.Tick(t)
		}
		switch {
		case ok && err == nil:
			ticks++
		case err == nil, errors.Is(err, errNotARow), errors.Is(err, errNoElements):
		case errors.Is(err, io.EOF) && ticks > 0:
			for _, text := range f.warnings() {
				to.Warn(text)
			}
			return nil
		case errors.Is(err, io.EOF) && bad > 0:
			return f.missing()
		case errors.Is(err, io.EOF):
			return nil
		case endsText(err):
			return s.inEntry(err)
		default:
			fields := []string{ticksField, f.alone()}
			for _, f := range shared {
				fields = append(fields, f.name, f.value)
			}
			bad++
			to.BadRow(s.inEntry(err), fields...)
		}
	}
}

func (s source) inEntry(err error) error {
	return fmt.Errorf("line %d: %w", s.text.number, err)
}

// entryFormat reads an entry as one message, whose keys are its fields.
type entryFormat struct {
	messages
	outer  []field
	opened bool
}

func (e *entryFormat) next(t *ticker.Tick) (ok bool, err error) {
	switch {
	case !e.opened:
		e.opened, err = true, e.open(e.outer, gjson.Result{})
		if err != nil && e.element == nil && !errors.Is(err, mapping.ErrNoPrice) {
			err = readError{err}
		}
	case len(e.elements) > 0:
		err = e.nextElement()
	default:
		err = io.EOF
	}
	if err != nil {
		return false, err
	}
	if ok, err = e.tick(t); err != nil && e.element == nil { // its array is an empty text
		err = readError{err}
	}
	return ok, err
}

func (*entryFormat) ready() bool     { return true }
func (e *entryFormat) alone() string { return e.messageAlone() }
