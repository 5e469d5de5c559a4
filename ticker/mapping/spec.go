// Package mapping turns named text fields into ticks. The entries of a plain
// stream and the rows of a file both pass through it, so its flags
// mean the same for either.
//
// A value is read exactly or refused with its field and the cause. Where text
// has two readings, such as the date 01/02/2024, neither is chosen.
//
// # Names
//
// Letter case, punctuation and a note in brackets do not count in a column's name. The usual ones are:
//
//	symbol      symbol, sym, ticker, ric, instrument, code, stock, stock_code, pair, product_id
//	price       price, px, last, last_price, last_px, trade_price, execution_price
//	size        size, qty, quantity, volume, vol, amount, shares, last_size, last_qty, trade_size, trade_volume, executed_quantity
//	time        time, timestamp, ts, datetime, trade_time, transact_time, ts_event
//	            date or trade_date, alone or joined to a time of day
//	prev_close  prev_close, previous_close
//
// Less usual names, such as sz, ltp, inst_id and prev_closing_price, count only where none of those is there.
// A row that lacks a field which --fields names is bad, unless that is prev_close or its name is followed by a ?.
//
// # What is a trade
//
// A field named type, action, event, event_type, msg_type, message_type, record_type, update_type, kind, tick_type, entry_type, ev,
// quote_type or status says what its row is. So does one beside a price that is inside JSON. A condition with = or ~ on that field is believed.
//
// # Conditions
//
// A condition sees a value before any scale, and \, in it is a comma. Numbers compare as numbers,
// but for = a code such as 007 or 1E5 is text. For < and >, text that is no number makes a bad row.
//
// # Times
//
// Dates with dots have the day first unless --date-order says otherwise. Years of two digits are 1969
// to 2068, and epoch times start in 1980. A column such as "Time (ET)" needs --input-tz.
//
// The package serves ticklane's own, and is not for users.
package mapping

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/internal/stamp"
)

// maxSpec bounds the text of each flag, in bytes.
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
	partEventID
	partTotal
	// These are no targets: the first half of time=Date+Time, and the second of symbol=Root+Suffix.
	partDate
	partSuffix
	parts
	// These are no pieces of a tick, but say what it is.
	partKind
	partSide
)

// targets are the left-hand sides of --fields, and the fields of a plain entry.
var targets = [partDate]string{"symbol", "price", "size", "time", "prev_close", "event_id", "total_volume"}

// A Spec says which fields hold a tick, how they are written, and which entries or rows count. The
// zero Spec takes the usual names and filters nothing. A Spec never changes.
type Spec struct {
	fields fields
	// fieldsText is --fields as it was given.
	fieldsText string
	where      []condition
	values     valueRules
	each       string
	// key is given if the entries are no ticks.
	key field
	// candles is set if a row is one.
	candles *rangeFields
}

type fields [parts]field

// valueRules say how a field's text is read.
type valueRules struct {
	priceScale, sizeScale ticker.Decimal // or 0
	date                  string
	layout                *stamp.Layout
	symbolCase            string
	zone                  *time.Location
	assumed               assumed
}

func (s *Spec) parseLists(fields, where string) error {
	if err := eachItem(fields, s.addField); err != nil {
		return fmt.Errorf("--fields: %w", err)
	}
	if s.fields[partSize].given() && s.fields[partTotal].given() {
		return errors.New("--fields: give size or total_volume, and not both")
	}
	if err := eachItem(where, s.addCondition); err != nil {
		return fmt.Errorf("--where: %w", err)
	}
	slices.SortFunc(s.where, compareConditions)
	return nil
}

// eachItem splits a list at its commas, but for those after a backslash.
func eachItem(list string, add func(item string) error) error {
	if len(list) > maxSpec {
		return fmt.Errorf("%d bytes is over the limit of %d", len(list), maxSpec)
	}
	item := ""
	for piece := range strings.SplitSeq(list+",", ",") {
		if start, escaped := strings.CutSuffix(piece, `\`); escaped {
			item += start + ","
			continue
		}
		item = strings.TrimSpace(item + piece)
		if item != "" {
			if err := add(item); err != nil {
				return err
			}
		}
		item = ""
	}
	return nil
}

func joinItems(items []string) string {
	for i, item := range items {
		items[i] = strings.ReplaceAll(item, ",", `\,`)
		if strings.HasSuffix(item, `\`) {
			items[i] += " "
		}
	}
	return strings.Join(items, ",")
}

func cutPair(item, example string) (key, value string, err error) {
	key, value, ok := strings.Cut(item, "=")
	key = strings.TrimSpace(key)
	if !ok || key == "" {
		return "", "", fmt.Errorf("%.64q is not a pair such as %s", item, example)
	}
	return key, strings.TrimSpace(value), nil
}

func (s *Spec) addField(item string) error {
	target, name, err := cutPair(item, "price=last")
	name, optional := strings.CutSuffix(name, "?")
	p := part(slices.Index(targets[:], strings.ToLower(target)))
	switch {
	case err != nil:
		return err
	case strings.EqualFold(target, keyTarget):
		return s.addKey(name, optional)
	case p < 0:
		return fmt.Errorf("%.64q is not one of %s, %s", target, strings.Join(targets[:], ", "), keyTarget)
	case s.fields[p].name != "":
		return fmt.Errorf("%s is given twice", targets[p])
	case name == "", name == none && p == partPrice:
		return fmt.Errorf("%s needs the name of a field", targets[p])
	}
	if first, second, joined := strings.Cut(name, "+"); joined && (p == partTime || p == partSymbol) {
		first, second = strings.TrimSpace(first), strings.TrimSpace(second)
		if first == "" || second == "" || strings.Contains(second, "+") {
			return fmt.Errorf("%.64q is not two names such as Date+Time", name)
		}
		if p == partTime {
			s.fields[partDate], name = newField(first), second
			s.fields[partDate].optional = optional
		} else {
			name, s.fields[partSuffix] = first, newField(second)
		}
	}
	s.fields[p] = newField(name)
	s.fields[p].optional = optional
	return nil
}

// pairs returns the items of --fields, in a fixed order.
func (s Spec) pairs() (pairs []string) {
	if s.Keyed() {
		pairs = append(pairs, keyTarget+"="+s.key.name)
	}
	for p, target := range targets {
		name := s.fields[p].name
		if date := s.fields[partDate].name; part(p) == partTime && date != "" {
			name = date + "+" + name
		} else if suffix := s.fields[partSuffix].name; part(p) == partSymbol && suffix != "" {
			name += "+" + suffix
		}
		if s.fields[p].optional {
			name += "?"
		}
		if name != "" {
			pairs = append(pairs, target+"="+name)
		}
	}
	return pairs
}

// Like reports whether two Specs look for the same things in the same places. It does
// not count whether a field may be missing, a pair such as size=size, or how an equality is spelled.
func (s Spec) Like(other Spec) bool {
	plain := func(s Spec) Flags {
		for p := range s.fields {
			s.fields[p].optional = false
		}
		flags := s.Flags()
		flags.Fields = joinItems(slices.DeleteFunc(s.pairs(), func(pair string) bool {
			target, name, _ := strings.Cut(pair, "=")
			return name == target && slices.Contains(targets[:partEventID], target)
		}))
		var where []string
		for _, c := range s.where {
			where = append(where, c.loosely())
		}
		slices.Sort(where)
		flags.Where = joinItems(where)
		return flags
	}
	return plain(s) == plain(other)
}

// Where returns the canonical text of --where.
func (s Spec) Where() string {
	items := make([]string, len(s.where))
	for i, c := range s.where {
		items[i] = c.String()
	}
	return joinItems(items)
}

// SaysCase reports whether s was given a --symbol-case.
func (s *Spec) SaysCase() bool { return s.values.symbolCase != "" }

// Each returns the steps of --each.
func (s Spec) Each() []string {
	if s.each == "" {
		return nil
	}
	return strings.Split(s.each, ".")
}

var errMissing = errors.New("it is missing or empty, though --fields names it")

// missing returns the first field that was mapped and has no value. A previous close is optional.
func (s *Spec) missing(v *values) error {
	for _, p := range [...]part{partSize, partTime, partDate, partEventID, partTotal} {
		if f := &s.fields[p]; v[p] == "" && f.given() && !f.optional {
			return f.refuse(errMissing)
		}
	}
	return nil
}
