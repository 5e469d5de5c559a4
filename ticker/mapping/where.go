package mapping

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/ticklane/ticklane/ticker"
)

const (
	equal    = "="
	notEqual = "!="
	matches  = "~"
	differs  = "!~"
)

// conditionSyntax lets a name start with a word in angle brackets, as some vendors' do.
var conditionSyntax = regexp.MustCompile(`(?s)^((?:<[^<>=]+>)?.*?)(!=|!~|<=|>=|=|<|>|~)(.*)$`)

// A condition is one item of --where.
type condition struct {
	field
	operator, value string
	// number is the value, if numeric is set.
	number  ticker.Decimal
	numeric bool
	pattern *regexp.Regexp
	// literal is the equality that the item is if a field has the exact name before its first "=".
	literal *condition
}

// String keeps the operator apart from a name or a value that would read as part of it.
func (c *condition) String() string {
	name, value := c.name, c.value
	read := conditionSyntax.FindStringSubmatch(name + c.operator)[2]
	if strings.HasSuffix(name, "!") || c.operator == equal && (read == "<=" || read == ">=") {
		name += " "
	}
	if strings.HasPrefix(value, "=") && c.operator != equal {
		value = " " + value
	}
	return name + c.operator + value
}

// loosely is String, but spells a pattern for one whole text, such as v~^7$, as v=7.
func (c *condition) loosely() string {
	if c.operator == matches {
		text, _ := c.pattern.LiteralPrefix()
		if c.value == "^"+regexp.QuoteMeta(text)+"$" {
			return c.name + equal + text
		}
	}
	return c.String()
}

func compareConditions(a, b condition) int {
	return cmp.Or(cmp.Compare(a.name, b.name), cmp.Compare(a.String(), b.String()))
}

func (s *Spec) addCondition(item string) error {
	c, err := parseCondition(item)
	if err != nil {
		return err
	}
	for _, other := range s.where {
		if compareConditions(c, other) == 0 {
			return nil
		} else if c.name == other.name && c.operator == equal && other.operator == equal {
			return fmt.Errorf("%.64q cannot be both %.64q and %.64q: every condition must hold", c.name, other.value, c.value)
		}
	}
	s.where = append(s.where, c)
	return nil
}

func parseCondition(item string) (c condition, err error) {
	name, value, notPair := cutPair(item, "type=E or price>0")
	literal := condition{field: newField(name), operator: equal, value: value}
	m := conditionSyntax.FindStringSubmatch(item)
	if m == nil || strings.TrimSpace(m[1]) == "" {
		return literal, notPair
	}
	c = condition{field: newField(strings.TrimSpace(m[1])), operator: m[2], value: strings.TrimSpace(m[3])}
	if notPair == nil && c.operator != equal {
		c.literal = &literal
	}
	switch c.operator {
	case equal, notEqual:
		c.number, c.numeric = plainNumber(c.value)
	case matches, differs:
		c.pattern, err = regexp.Compile(c.value)
	default:
		if c.number, err = ticker.ParseDecimal(c.value); err != nil && notPair == nil && !strings.HasSuffix(c.operator, "=") {
			return literal, nil
		}
	}
	if err != nil {
		err = fmt.Errorf("%.64q: %w", item, err)
	}
	return c, err
}

// plainNumber reads a number that cannot be a code, as 007 or 1E5 can.
func plainNumber(text string) (ticker.Decimal, bool) {
	whole, fraction, _ := strings.Cut(strings.TrimPrefix(text, "-"), ".")
	if whole == "" || len(whole) > 1 && whole[0] == '0' || !isDigits(whole) || !isDigits(fraction) || len(whole)+len(strings.TrimRight(fraction, "0")) > 12 {
		return ticker.Decimal{}, false
	}
	n, err := ticker.ParseDecimal(text)
	return n, err == nil
}

// holds judges a field's trimmed text. An empty one is neither above nor below a number.
func (c *condition) holds(text string, d *decoder) (bool, error) {
	switch c.operator {
	case equal, notEqual:
		same := text == c.value
		if !same && c.numeric {
			if d.semicolons || d.mark == comma {
				text = strings.Replace(text, ",", ".", 1)
			}
			n, ok := plainNumber(text)
			if !ok && c.operator == notEqual { // which is asked of prices, and they have many spellings
				parsed, err := ticker.ParseDecimal(text)
				n, ok = parsed, err == nil
			}
			same = ok && n == c.number
		}
		return same == (c.operator == equal), nil
	case matches, differs:
		return c.pattern.MatchString(text) == (c.operator == matches), nil
	}
	if text == "" {
		return false, nil
	}
	n, err := d.number(text, ticker.ParseDecimal)
	if err != nil {
		return false, fmt.Errorf("--where: %w", c.refuse(err))
	}
	side := n.Cmp(c.number)
	return side < 0 && c.operator[0] == '<' || side > 0 && c.operator[0] == '>' || side == 0 && len(c.operator) == 2, nil
}

// keeps reports whether all conditions hold. One that cannot be judged is an error only if the others do.
func keeps(where []condition, d *decoder, get getter) (bool, error) {
	var failure error
	for i := range where {
		text, err := get(&where[i].field)
		holds := false
		if err == nil {
			holds, err = where[i].holds(strings.TrimSpace(text), d)
		}
		failure = cmp.Or(failure, err)
		if !holds && err == nil {
			return false, nil
		}
	}
	return failure == nil, failure
}

// resolve returns the conditions as they read in a source that has some names.
func resolve(where []condition, has func(name string) bool) []condition {
	isLiteral := func(c condition) bool { return c.literal != nil && has(c.literal.name) }
	if !slices.ContainsFunc(where, isLiteral) {
		return where
	}
	where = slices.Clone(where)
	for i, c := range where {
		if isLiteral(c) {
			where[i] = *c.literal
		}
	}
	return where
}
