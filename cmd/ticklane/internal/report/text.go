package report

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

var number = regexp.MustCompile(`^-?\d+(,\d{3})*(\.\d+)?$`)

// Text returns s with Go's escapes in place of what a terminal would not show
// as itself: control characters, direction marks and invalid UTF-8.
func Text(s string) string {
	var b strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		if invalid := r == utf8.RuneError && size == 1; invalid || !unicode.IsGraphic(r) {
			b.WriteString(strings.Trim(strconv.Quote(s[:size]), `"`))
		} else {
			b.WriteRune(r)
		}
		s = s[size:]
	}
	return b.String()
}

// csvText is Text, with an apostrophe before what a spreadsheet would take
// for a formula.
func csvText(s string) string {
	s = Text(s)
	if start := strings.TrimSpace(s); strings.IndexAny(start, "=+-@") == 0 && !number.MatchString(s) {
		return "'" + s
	}
	return s
}

// jsonText escapes the invisible characters that encoding/json lets through.
// The line means the same afterwards.
func jsonText(line string) string {
	var b strings.Builder
	for _, r := range line {
		if r == '\n' || unicode.IsGraphic(r) {
			b.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&b, `\u%04x`, unit)
		}
	}
	return b.String()
}

// An Integer is a type that counts things.
type Integer interface {
	~int | ~int64 | ~uint32 | ~uint64
}

// Count returns n with its thousands marked, for people to read.
func Count[N Integer](n N) string {
	s := fmt.Sprint(n)
	for i := len(s) - 3; i > 0 && s[i-1] != '-'; i -= 3 {
		s = s[:i] + "," + s[i:]
	}
	return s
}

// Of returns a count of things, such as "1 tick" or "6,571 ticks".
func Of[N Integer](n N, noun string) string {
	if stem, ok := strings.CutSuffix(noun, "ry"); ok && n != 1 {
		noun = stem + "ries"
	} else if n != 1 {
		noun += "s"
	}
	return Count(n) + " " + noun
}
