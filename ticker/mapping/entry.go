package mapping

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/internal/stamp"
)

// An Entry is one of a plain stream.
type Entry struct {
	// Fields are its names and values in turn.
	Fields []string
	Stored time.Time
}

// All yields the names and values.
func (e *Entry) All(yield func(name, value string) bool) {
	for i := 0; i+1 < len(e.Fields) && yield(e.Fields[i], e.Fields[i+1]); {
		i += 2
	}
}

// Lookup returns the last value of a name, and whether there is one.
func (e *Entry) Lookup(name string) (string, bool) {
	for i := len(e.Fields) - 2; i >= 0; i -= 2 {
		if e.Fields[i] == name {
			return e.Fields[i+1], true
		}
	}
	return "", false
}

func (e *Entry) has(name string) bool {
	_, found := e.Lookup(name)
	return found
}

// get is a getter.
func (e *Entry) get(f *field) (string, error) {
	if text, found := e.Lookup(f.name); found || f.path == "" {
		return text, nil
	}
	json, _ := e.Lookup(f.root)
	return f.reach(json)
}

// An EntryReader reads entries that have one tick. Each is read by itself, but with the memory
// of the last, so a reader is not safe for concurrent use.
type EntryReader struct {
	spec    *Spec
	fields  fields
	decoder decoder
	// trade is the last name and value that said nothing against one.
	trade [2]string
}

// NewEntryReader returns one that goes by s.
func (s *Spec) NewEntryReader() *EntryReader { return &EntryReader{spec: s, fields: s.entryFields()} }

// Read reads an entry into t. It reports false, with no error, for one that the conditions
// filter out or that is a marker. A part that the Spec does not map is taken from the field of its own
// name, such as price, or else from one with a usual name. All but the symbol and the price
// may then be absent or empty. It tells warn of a field that it has passed over.
func (r *EntryReader) Read(e *Entry, t *ticker.Tick, warn func(string)) (ok bool, err error) {
	s, d, fields := r.spec, &r.decoder, &r.fields
	if !d.plain || d.times.DateOrder != "" { // no entry shows how another writes its dates
		*d = decoder{plain: true, times: stamp.Reader{Zone: s.values.zone}}
	}
	d.stored = e.Stored
	if ok, err := keeps(resolve(s.where, e.has), d, e.get); !ok {
		return false, err
	}
	var v values
	if err := fields.extract(&v, e.get); err != nil {
		return false, err
	}
	if err := s.missing(&v); err != nil && v[partPrice] != "" {
		return false, err
	}
	names, tells := e.usualNames()
	if len(names) > 0 || v[partTotal] != "" {
		fields = new(*fields)
		s.addUsual(e, names, d, fields, &v, warn)
	}
	if err := d.decode(&s.values, fields, &v, t); err != nil || s.values.isMarker(&v, t) {
		return false, err
	}
	if tells || fields[partPrice].path != "" || t.Size.Sign() < 0 {
		err = r.judge(e, fields, t)
	}
	return err == nil, err
}

// judge refuses a tick if its entry says that it is no trade, or does not explain its negative size.
func (r *EntryReader) judge(e *Entry, fields *fields, t *ticker.Tick) (err error) {
	s, stated := r.spec, side(0)
	look := func(key, value string, nameOf func(string) string) {
		m := usualOf(key)
		if m.part == partKind && r.trade != [2]string{key, value} {
			if isNoTrade(key, value) {
				err = cmp.Or(err, s.checkKind(nameOf(key), value))
			} else {
				r.trade = [2]string{strings.Clone(key), strings.Clone(value)}
			}
		}
		if m.tells() {
			stated = cmp.Or(stated, sideOf(value))
		}
	}
	for name, value := range e.All {
		look(name, strings.TrimSpace(value), strings.Clone)
	}
	if price := &fields[partPrice]; price.path != "" && !e.has(price.name) {
		json, _ := e.Lookup(price.root)
		for key, value := range price.beside(json) {
			look(key, value, price.sibling)
		}
	}
	if t.Size.Sign() < 0 && err == nil {
		err = s.unsign(t, &fields[partSize], stated)
	}
	return err
}

// HasPrice reports whether an entry has a price of its own, outside the array of --each.
func (s *Spec) HasPrice(e *Entry) bool {
	price := &s.fields[partPrice]
	if price.name == "" {
		for name, value := range e.All {
			if value != "" && (name == targets[partPrice] || usualOf(name).part == partPrice) {
				return true
			}
		}
		return false
	}
	text, err := e.get(price)
	return (text != "" || err != nil) && (s.each == "" || price.root != s.Each()[0])
}

// entryFields gives the parts that s leaves open their own names. An entry's event_id is its record's anyway.
func (s *Spec) entryFields() fields {
	fields := s.fields
	for p, target := range targets {
		switch p := part(p); {
		case fields[p].name != "", p == partEventID:
		case p == partSize && s.fields[partTotal].given():
		case p == partTotal && s.fields[partSize].name != "":
		default:
			fields[p].name = target
		}
	}
	return fields
}

// usualNames returns those of e's names that are usual for a part, but are not its own, and whether any says what e is.
func (e *Entry) usualNames() (names header, tells bool) {
	for name := range e.All {
		if slices.Contains(targets[:], name) {
			continue
		}
		m := usualOf(name)
		if m.rank > 0 {
			names = append(names, name)
		}
		tells = tells || m.part == partKind
	}
	return names, tells
}

// addUsual fills the parts that are still empty from the fields with those names. Since an
// entry may hold anything beside its tick, one that is in doubt is passed over.
func (s *Spec) addUsual(e *Entry, names header, d *decoder, fields *fields, v *values, warn func(string)) {
	// add keeps what some parts' usual names give, if the tick can be read with that.
	add := func(ps ...part) {
		with, err := *v, error(nil)
		for _, p := range ps {
			column := 0
			if with[p] == "" && err == nil && (p != partDate || stamp.IsTimeOfDay(with[partTime])) {
				column, err = names.usual(p, lessUsual)
			}
			if column != 0 {
				fields[p].name = names[column-1]
				text, _ := e.Lookup(fields[p].name)
				with[p] = strings.TrimSpace(text)
			}
		}
		if err == nil && with != *v && ps[0] > partPrice {
			err = d.decode(&s.values, fields, &with, new(ticker.Tick))
		}
		if err == nil {
			*v = with
		} else {
			warn(fmt.Sprintf("the entries' %s is left out, until --fields settles it: %v", targets[ps[0]], err))
		}
	}
	if v[partTotal] != "" && s.fields[partTotal].name == "" {
		if total, err := s.values.size(v[partTotal]); err != nil || total.Sign() < 0 {
			warn(fmt.Sprintf("the entries' total_volume is left out, until --fields settles it: %.64q is no volume", v[partTotal]))
			v[partTotal] = ""
		}
	}
	for _, ps := range [][]part{{partSymbol}, {partPrice}, {partTime, partDate}, {partSize}, {partPrevClose}} {
		if len(names) > 0 && s.fields[ps[0]].name == "" && (ps[0] != partSize || v[partTotal] == "") {
			add(ps...)
		}
	}
}

// AppendEntry appends the field, value pairs that the zero Spec reads back as t, but for its event ID.
func AppendEntry(dst []string, t *ticker.Tick) []string {
	dst = append(dst, targets[partSymbol], t.Symbol, targets[partPrice], t.Price.String())
	if t.SizeIsTotal {
		dst = append(dst, targets[partTotal], t.Size.String())
	} else if t.Size.Sign() != 0 {
		dst = append(dst, targets[partSize], t.Size.String())
	}
	if t.HasTime {
		dst = append(dst, targets[partTime], time.Unix(0, t.Time).UTC().Format(time.RFC3339Nano))
	}
	if t.HasPrevClose {
		dst = append(dst, targets[partPrevClose], t.PrevClose.String())
	}
	return dst
}
