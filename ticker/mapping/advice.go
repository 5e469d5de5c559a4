package mapping

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
)

// An UnsettledError says that the source cannot be read without being told
// more. Unlike a bad value, it is no reason to skip one row and go on.
type UnsettledError struct {
	Cause string
	// Flag is what settles it for a file, such as "--date-order dmy or mdy", unless the Cause says so.
	Flag string
	// Learnable is set if another row may show the [Notation] that settles it.
	Learnable bool
}

func (e *UnsettledError) Error() string { return e.Cause }

func unsettled(flag, format string, names ...any) error {
	return &UnsettledError{Cause: fmt.Sprintf(format, names...), Flag: flag}
}

// A Reading is one way to settle a doubt: a flag as it is typed, and when or why it is right.
type Reading struct{ Flag, When string }

// Doubt returns the *UnsettledError for what has several readings.
func Doubt(cause string, readings ...Reading) error {
	for i, r := range readings {
		switch {
		case i == 0:
			cause += "; use "
		case i == len(readings)-1:
			cause += ", or "
		default:
			cause += ", "
		}
		cause += r.Flag + " " + r.When
	}
	return &UnsettledError{Cause: cause}
}

// The flags of readings have what was given before as well, since a flag that is given twice counts once.

// WithFields returns the flag --fields with some more pairs.
func (s *Spec) WithFields(pairs ...string) string { return spellFlag("fields", s.fieldsText, pairs...) }

// WithConditions returns the flag --where with some more.
func (s *Spec) WithConditions(conditions ...string) string {
	return spellFlag("where", s.Where(), conditions...)
}

// Assuming returns the flag --assume with one more word.
func (s *Spec) Assuming(a Assumption) string { return s.values.assuming(a) }

func (r *valueRules) assuming(a Assumption) string { return "--assume " + r.assumed.with(a).String() }

var needsNoQuotes = regexp.MustCompile(`^[\w=,.:+/-]+$`)

func spellFlag(name, given string, items ...string) string {
	value := fmt.Sprintf("%.300s", joinItems(items))
	if given != "" {
		value = given + "," + value
	}
	if strings.ContainsFunc(value, unicode.IsControl) {
		value = strconv.Quote(value)
	} else if !needsNoQuotes.MatchString(value) {
		value = "'" + strings.ReplaceAll(value, "'", `'\''`) + "'"
	}
	return "--" + name + " " + value
}
