package mapping

import (
	"time"

	"github.com/ticklane/ticklane/ticker"
)

// Entry reads a stream entry into t, given a function that looks up its
// fields. It reports false, with no error, for an entry that the conditions
// filter out. A part that s does not map is taken from the field of its own
// name: symbol, price, size, time or prev_close. The last three may be absent
// or empty, and a time without a zone is UTC.
//
// Entry is safe for concurrent use.
func (s Spec) Entry(lookup func(name string) (string, bool), t *ticker.Tick) (ok bool, err error) {
	for p, target := range targets {
		if s.fields[p].name == "" {
			s.fields[p].name = target
		}
	}
	var v values
	ok, err = s.extract(&v, func(f field) (string, error) {
		if text, found := lookup(f.name); found || f.path == "" {
			return text, nil
		}
		json, _ := lookup(f.root)
		return f.reach(json)
	})
	if !ok {
		return false, err
	}
	d := decoder{plain: true}
	err = d.decode(&s, &v, t)
	return err == nil, err
}

// AppendEntry appends the field, value pairs that the zero Spec reads back as t.
func AppendEntry(dst []string, t *ticker.Tick) []string {
	dst = append(dst, targets[partSymbol], t.Symbol, targets[partPrice], t.Price.String())
	if t.Size.Sign() != 0 {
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
