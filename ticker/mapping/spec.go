// Package mapping turns named text fields into ticks. The entries of a plain
// stream and the rows of a file both pass through it, so --fields and --where
// mean the same for either.
//
// A value is read exactly or refused with its field and the cause. Where text
// has two readings, such as the date 01/02/2024, neither is chosen.
package mapping

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// maxSpec bounds the text of --fields and of --where, in bytes.
const maxSpec = 4 << 10

// none, given as a field's name, says that the source lacks that part.
const none = "none"

// A part is a piece of a tick that one field supplies.
type part int

const (
	partSymbol part = iota
	partPrice
	partSize
	partTime
	partPrevClose
	partDate // the first half of time=Date+Time; not a target of its own
	parts
)

// targets are the left-hand sides of --fields, and the fields of a plain entry.
var targets = [partDate]string{"symbol", "price", "size", "time", "prev_close"}

// A Spec says which fields hold a tick and which entries or rows count. The
// zero Spec takes the usual names and filters nothing. A Spec never changes.
type Spec struct {
	fields [parts]field
	where  []condition
}

type condition struct {
	field
	value string
}

// Parse reads the text of the --fields and --where flags, either of which may
// be empty:
//
//	symbol=data.code,price=data.last,time=Date+Time,size=4
//	type=E,board=RG
//
// A field is a name, a dotted path into JSON, a file's column number from 1,
// or "none". Every condition must hold, and values are compared exactly.
func Parse(fields, where string) (Spec, error) {
	var s Spec
	if err := eachPair(fields, "price=last", s.addField); err != nil {
		return Spec{}, fmt.Errorf("--fields: %w", err)
	}
	if err := eachPair(where, "type=E", s.addCondition); err != nil {
		return Spec{}, fmt.Errorf("--where: %w", err)
	}
	slices.SortFunc(s.where, func(a, b condition) int { return cmp.Compare(a.name, b.name) })
	return s, nil
}

func eachPair(list, example string, add func(key, value string) error) error {
	if len(list) > maxSpec {
		return fmt.Errorf("%d bytes is over the limit of %d", len(list), maxSpec)
	}
	for pair := range strings.SplitSeq(list, ",") {
		if strings.TrimSpace(pair) == "" {
			continue
		}
		key, value, ok := strings.Cut(pair, "=")
		if key = strings.TrimSpace(key); !ok || key == "" {
			return fmt.Errorf("%.64q is not a pair such as %s", pair, example)
		}
		if err := add(key, strings.TrimSpace(value)); err != nil {
			return err
		}
	}
	return nil
}

func (s *Spec) addField(target, name string) error {
	p := part(slices.Index(targets[:], strings.ToLower(target)))
	switch {
	case p < 0:
		return fmt.Errorf("%.64q is not one of %s", target, strings.Join(targets[:], ", "))
	case s.fields[p].name != "":
		return fmt.Errorf("%s is given twice", targets[p])
	case name == "", name == none && p == partPrice:
		return fmt.Errorf("%s needs the name of a field", targets[p])
	}
	if date, clock, joined := strings.Cut(name, "+"); joined && p == partTime {
		date, clock = strings.TrimSpace(date), strings.TrimSpace(clock)
		if date == "" || clock == "" || strings.Contains(clock, "+") {
			return fmt.Errorf("%.64q is not two names such as Date+Time", name)
		}
		s.fields[partDate], name = newField(date), clock
	}
	s.fields[p] = newField(name)
	return nil
}

func (s *Spec) addCondition(name, value string) error {
	i := slices.IndexFunc(s.where, func(c condition) bool { return c.name == name })
	if i < 0 {
		s.where = append(s.where, condition{newField(name), value})
	} else if other := s.where[i].value; other != value {
		return fmt.Errorf("%.64q cannot be both %.64q and %.64q: every condition must hold", name, other, value)
	}
	return nil
}

// Fields returns the canonical text of --fields: two Specs give the same text
// when they read stream entries alike. A pair such as price=price, which only
// matters to a file, is left out.
func (s Spec) Fields() string {
	var pairs []string
	for p, target := range targets {
		name := s.fields[p].name
		if date := s.fields[partDate].name; part(p) == partTime && date != "" {
			name = date + "+" + name
		}
		if name != "" && name != target {
			pairs = append(pairs, target+"="+name)
		}
	}
	return strings.Join(pairs, ",")
}

// Where returns the canonical text of --where.
func (s Spec) Where() string {
	var pairs []string
	for _, c := range s.where {
		pairs = append(pairs, c.name+"="+c.value)
	}
	return strings.Join(pairs, ",")
}
