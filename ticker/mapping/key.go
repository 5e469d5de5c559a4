package mapping

import (
	"errors"
	"fmt"
)

// keyTarget, in --fields, says that entries are no ticks. Each is one record with that key.
const keyTarget = "key"

// Keyed reports whether s is for such entries.
func (s Spec) Keyed() bool { return s.key.name != "" }

func (s *Spec) addKey(name string, optional bool) error {
	switch {
	case s.Keyed():
		return errors.New("key is given twice")
	case name == "" || name == none || optional:
		return errors.New("key needs the name of a field that every entry has")
	}
	s.key = newField(name)
	return nil
}

// checkKeyed refuses what is only for ticks.
func (s *Spec) checkKeyed() error {
	if !s.Keyed() {
		return nil
	}
	for p, target := range targets {
		if s.fields[p].name != "" && part(p) != partEventID {
			return fmt.Errorf("--fields: %s= is for ticks, and does not go with key=; the handler gets all of an entry's fields", target)
		}
	}
	if s.each != "" || s.values != (valueRules{}) {
		return errors.New("--fields: key= goes with event_id= and --where only, since the mapping's other flags are for ticks")
	}
	return nil
}

// A Keyed is what a keyed Spec finds in an entry.
type Keyed struct{ Key, EventID string }

// ReadKey reads such an entry. It reports false, with no error, for one that the conditions filter out.
func (s *Spec) ReadKey(e *Entry) (k Keyed, ok bool, err error) {
	if ok, err := keeps(resolve(s.where, e.has), &decoder{plain: true}, e.get); !ok {
		return k, false, err
	}
	if k.Key, err = s.key.required(e); err != nil {
		return k, false, err
	}
	if id := &s.fields[partEventID]; id.given() {
		k.EventID, err = id.required(e)
	} else if id.name != none {
		k.EventID, _ = e.Lookup(targets[partEventID])
	}
	return k, err == nil, err
}

func (f *field) required(e *Entry) (string, error) {
	text, err := e.get(f)
	if err == nil && text == "" && !f.optional {
		err = f.refuse(errMissing)
	}
	return text, err
}
