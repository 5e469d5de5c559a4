package wire

import (
	"cmp"
	"slices"
	"strings"
)

// A Row is a named value under a key.
//
// Rows are the members of a sorted set, ordered by their bytes: a field with
// the key, the name with each 0x00 as 0x00 0x01, then 0x00 0x00 and the value. An entry
// of the index is a row that has indexSign and a field with its term before that.
type Row struct {
	Key, Name string
	Value     []byte
}

const (
	rowNameEnd = "\x00\x00"
	indexSign  = "\xff\xff" // with which no key's length begins
)

// LastName is after that of every row.
var LastName = strings.Repeat("\xff", MaxKey+1)

// appendRowName appends a member up to the end of its name.
func (s Span) appendRowName(dst []byte, name string) []byte {
	if s.Term != "" {
		dst = appendField(append(dst, indexSign...), s.Term)
	}
	dst = appendField(dst, s.Key)
	for i := range len(name) {
		dst = append(dst, name[i])
		if name[i] == 0 {
			dst = append(dst, 1)
		}
	}
	return dst
}

// DecodeRow reads what RowChange.AppendMember wrote.
func DecodeRow(member string) Row {
	key, rest := cutKey(member)
	name, value, _ := strings.Cut(rest, rowNameEnd)
	return Row{key, strings.ReplaceAll(name, "\x00\x01", "\x00"), append([]byte{}, value...)}
}

func cutKey(member string) (key, rest string) {
	text, indexed := strings.CutPrefix(member, indexSign)
	b := []byte(text)
	if indexed {
		_, b, _ = cutField(b)
	}
	field, b, _ := cutField(b)
	return string(field), text[len(text)-len(b):]
}

// TermBounds returns the members of a term's entries as the arguments of a range by lex.
func TermBounds(term string) (from, to string) {
	prefix := string(appendField([]byte(indexSign), term))
	return "[" + prefix, "(" + prefix + indexSign
}

// A Span is the rows of a key from one name up to, but without, another. A To
// of "" is no bound.
type Span struct {
	Key, From, To string
	// Term is set for entries of the index.
	Term string
}

// OneRow returns the span that has only this name.
func OneRow(key, name string) Span { return Span{Key: key, From: name, To: name + "\x00"} }

// IsOneRow reports whether s is what OneRow returns.
func (s Span) IsOneRow() bool {
	from, ok := strings.CutSuffix(s.To, "\x00")
	return ok && from == s.From
}

// After returns the part of s that follows a name.
func (s Span) After(name string) Span { return Span{s.Key, name + "\x00", s.To, s.Term} }

// Has reports whether a name lies in s.
func (s Span) Has(name string) bool { return s.From <= name && (s.To == "" || name < s.To) }

// Bounds returns the span's members as the arguments of a range by lex.
func (s Span) Bounds() (from, to string) {
	buf := make([]byte, 0, 128)
	from = string(s.appendRowName(append(buf, '['), s.From))
	return from, string(s.appendRowName(append(buf, '('), cmp.Or(s.To, LastName)))
}

// A Read asks for the first rows of a span, or for its last ones from the end.
type Read struct {
	Span
	Limit     int
	Backwards bool
}

// A RowChange empties a span. Unless Value is nil, it then puts that under From.
type RowChange struct {
	Span
	Value []byte
	// New is set if the span is known to be empty.
	New bool
}

// AppendMember appends the stored form of the row that c puts.
func (c *RowChange) AppendMember(dst []byte) []byte {
	return append(append(c.appendRowName(dst, c.From), rowNameEnd...), c.Value...)
}

// Net returns what a run of changes comes to: spans to empty, and then rows to put.
// Both are in order, in which Redis finds them sooner, and spans that meet are one.
func Net(changes []RowChange) (emptied []Span, put []*RowChange) {
	order := make([]int, len(changes))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(i, j int) int { return cmp.Or(changes[i].compare(&changes[j].Span), j-i) })
	var around []int // the changes whose spans have the present name
	for _, i := range order {
		c := &changes[i]
		around = slices.DeleteFunc(around, func(j int) bool { return !changes[j].sameKey(&c.Span) || !changes[j].Has(c.From) })
		replaced := slices.ContainsFunc(around, func(j int) bool { return j > i })
		if !replaced && c.Value != nil {
			put = append(put, c)
		}
		if !replaced || !c.IsOneRow() {
			around = append(around, i)
		}
		if !c.New {
			emptied = unite(emptied, c.Span)
		}
	}
	return emptied, put
}

func (s *Span) sameKey(other *Span) bool { return s.Key == other.Key && s.Term == other.Term }

// compare orders spans by their beginnings.
func (s *Span) compare(other *Span) int {
	switch {
	case s.Term != other.Term:
		return strings.Compare(s.Term, other.Term)
	case s.Key != other.Key:
		return strings.Compare(s.Key, other.Key)
	}
	return strings.Compare(s.From, other.From)
}

// unite adds a span to some that begin no later.
func unite(spans []Span, s Span) []Span {
	s.To = cmp.Or(s.To, LastName)
	if last := len(spans) - 1; last >= 0 && spans[last].sameKey(&s) && s.From <= spans[last].To {
		spans[last].To = max(spans[last].To, s.To)
		return spans
	}
	return append(spans, s)
}

// Growth returns about how many more bytes Redis holds after c. It takes a row to be new, and a span to have one.
func (c *RowChange) Growth() int {
	const overhead = 96
	size := overhead + len(c.Term) + len(c.Key) + len(c.From)
	if c.Value == nil {
		return -size
	}
	return size + len(c.Value)
}
