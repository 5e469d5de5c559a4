package wire

import "strings"

// A Row is a named value under a key.
//
// Rows are the members of a sorted set, ordered by their bytes: a field with
// the key, the name with each 0x00 as 0x00 0x01, then 0x00 0x00 and the value.
type Row struct {
	Key, Name string
	Value     []byte
}

const rowNameEnd = "\x00\x00"

// appendRowName appends a member up to the end of its name.
func appendRowName(dst []byte, key, name string) []byte {
	dst = appendField(dst, key)
	for i := range len(name) {
		if dst = append(dst, name[i]); name[i] == 0 {
			dst = append(dst, 1)
		}
	}
	return dst
}

// Member returns the stored form of r.
func (r Row) Member() string {
	return string(appendRowName(make([]byte, 0, 64), r.Key, r.Name)) + rowNameEnd + string(r.Value)
}

// DecodeRow reads what Row.Member wrote.
func DecodeRow(member string) Row {
	key, rest, _ := cutField([]byte(member))
	name, value, _ := strings.Cut(string(rest), rowNameEnd)
	return Row{string(key), strings.ReplaceAll(name, "\x00\x01", "\x00"), []byte(value)}
}

// KeyOf returns the key of a row's member, or of what SeenMember wrote.
func KeyOf(member string) string {
	key, _, _ := cutField([]byte(member))
	return string(key)
}

// A Span is the rows of a key from one name up to, but without, another. A To
// of "" is no bound.
type Span struct{ Key, From, To string }

// OneRow returns the span that has only this name.
func OneRow(key, name string) Span { return Span{key, name, name + "\x00"} }

// IsOneRow reports whether s is what OneRow returns.
func (s Span) IsOneRow() bool {
	from, ok := strings.CutSuffix(s.To, "\x00")
	return ok && from == s.From
}

// After returns the part of s that follows a name.
func (s Span) After(name string) Span { return Span{s.Key, name + "\x00", s.To} }

// Has reports whether a name lies in s.
func (s Span) Has(name string) bool { return s.From <= name && (s.To == "" || name < s.To) }

// Overlaps reports whether some row may lie in both spans.
func (s Span) Overlaps(t Span) bool { return s.Key == t.Key && (s.Has(t.From) || t.Has(s.From)) }

// Bounds returns the span's members as the arguments of a range by lex.
func (s Span) Bounds() (from, to string) {
	if s.To == "" {
		s.To = strings.Repeat("\xff", MaxKey+1)
	}
	buf := make([]byte, 0, 64)
	from = string(appendRowName(append(buf, '['), s.Key, s.From))
	return from, string(appendRowName(append(buf, '('), s.Key, s.To))
}

// A RowChange empties a span. Unless Value is nil, it then puts that under From.
type RowChange struct {
	Span
	Value []byte
}

// Row returns the row that c puts.
func (c RowChange) Row() Row { return Row{c.Key, c.From, c.Value} }
