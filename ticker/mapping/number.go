package mapping

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/ticklane/ticklane/ticker"
)

// The values of Notation.Decimal.
const (
	point = "point"
	comma = "comma"
)

// Numbers with thousands marks, for either decimal mark.
var (
	groupedPoint = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}([,'’\pZ]\d{3})+(\.\d*)?$`)
	groupedComma = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}([.'’\pZ]\d{3})+(,\d*)?$`)
)

// A numberParser reads a number with a decimal point and no other marks.
type numberParser func(string) (ticker.Decimal, error)

// number reads a price or a size. The first one that can be read with only
// one of the two decimal marks settles the mark for the rest of the source.
func (d *decoder) number(text string, parse numberParser) (ticker.Decimal, error) {
	if d.plain || isDigits(text) {
		return parse(text)
	}
	text = cmp.Or(strings.TrimFunc(text, isCurrencyOrSpace), text)
	switch d.mark {
	case point:
		return withPoint(text, parse)
	case comma:
		return withComma(text, parse)
	}
	p, pointErr := withPoint(text, parse)
	c, commaErr := withComma(text, parse)
	switch {
	case pointErr != nil && commaErr != nil:
		return p, pointErr
	case pointErr != nil:
		d.mark = comma
		return c, nil
	case commaErr != nil, !d.semicolons && strings.Contains(text, "."):
		d.mark = point
	case p != c:
		cause := fmt.Sprintf("%.64q is %s with a decimal point and %s with a decimal comma", text, p, c)
		return p, &UnsettledError{Cause: cause, Flag: "--decimal point or comma", Learnable: true}
	}
	return p, nil
}

// isCurrencyOrSpace reports whether r may stand around a number, as in $245.55 or 12,50 €.
func isCurrencyOrSpace(r rune) bool {
	return r == '$' || r == '€' || r == '£' || r == '¥' || r == ' ' || r == '\u00a0'
}

func withPoint(text string, parse numberParser) (ticker.Decimal, error) {
	n, err := parse(text)
	switch {
	case err == nil:
		return n, nil
	case groupedPoint.MatchString(text):
		return parse(ungroup(text, '.'))
	case groupedComma.MatchString(text), strings.Contains(text, ","):
		return n, fmt.Errorf("%.64q is not a number with a decimal point", text)
	}
	return n, err
}

func withComma(text string, parse numberParser) (ticker.Decimal, error) {
	if !strings.Contains(text, ".") {
		if n, err := parse(strings.Replace(text, ",", ".", 1)); err == nil {
			return n, nil
		}
	}
	if groupedComma.MatchString(text) {
		return parse(ungroup(text, ','))
	}
	return ticker.Decimal{}, fmt.Errorf("%.64q is not a number with a decimal comma", text)
}

// ungroup drops the thousands marks and writes the decimal mark as a point.
func ungroup(text string, mark rune) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == mark:
			return '.'
		case r == '-', '0' <= r && r <= '9':
			return r
		}
		return -1
	}, text)
}

func isDigits(text string) bool {
	for i := range len(text) {
		if text[i] < '0' || text[i] > '9' {
			return false
		}
	}
	return true
}
