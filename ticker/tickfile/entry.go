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
	// An entry has at most mostRows, and the room for keptRows is used again.
	mostRows, keptRows = 100_000, 4096
)

// A Sink takes what an entry of a plain stream holds.
type Sink interface {
	// Tick does not keep t.
	Tick(t *ticker.Tick)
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
	rows   []row
}

// NewEntryReader returns one that goes by a mapping.
func NewEntryReader(spec *mapping.Spec) *EntryReader {
	return &EntryReader{spec: spec, each: spec.Each(), single: spec.NewEntryReader()}
}

// Read reads the ticks of an entry, in their order unless they run newest first. Unless it has a price of its own, it has many if its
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
		to.Tick(&r.tick)
		return nil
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
		return r.readRows(s, &entryFormat{messages: newMessages(s.table, each), outer: s.outer}, nil, to)
	}
	f, err := s.openFormat()
	if errors.Is(err, errEmpty) {
		return nil
	} else if err != nil {
		return s.inEntry(err)
	}
	if c, ok := f.(*csvFormat); ok && c.headerLine == "" { // what was taken for a title is a bad row
		*s.text = *textOf(text)
	}
	return r.readRows(s, f, s.outer, to)
}

// readRows tells bad rows from a text that cannot be read at all. A bad one keeps the shared fields.
func (r *EntryReader) readRows(s source, f format, shared []field, to Sink) error {
	rows, bad := r.rows[:0], 0
	for follows := false; ; {
		rows = append(rows, row{follows: follows})
		ok, err := f.next(&rows[len(rows)-1].Tick)
		if !ok {
			rows = rows[:len(rows)-1]
		}
		follows = (ok || follows) && f.inMessage()
		switch {
		case len(rows) > mostRows:
			return fmt.Errorf("the entry has more ticks than the limit of %d", mostRows)
		case err == nil, errors.Is(err, errNotARow), errors.Is(err, errNoElements), errors.Is(err, mapping.ErrMarker):
		case errors.Is(err, io.EOF) && len(rows) == 0 && bad > 0:
			return f.missing()
		case errors.Is(err, io.EOF):
			r.give(rows, s.table, to)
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

func (r *EntryReader) give(rows []row, table *mapping.Table, to Sink) {
	if !turn(rows) {
		turnMessages(rows)
	}
	for i := range rows {
		to.Tick(&rows[i].Tick)
	}
	if table.InDoubt() { // an entry may lack a size or a time, and may hold anything beside its ticks
		to.Warn(table.Doubt().Error())
	}
	if cap(rows) <= keptRows {
		clear(rows)
		r.rows = rows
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
	if ok, err = e.tick(t); err != nil && e.element == nil && !errors.Is(err, mapping.ErrMarker) { // its array is an empty text
		err = readError{err}
	}
	return ok, err
}

func (*entryFormat) ready() bool     { return true }
func (e *entryFormat) alone() string { return e.messageAlone() }
