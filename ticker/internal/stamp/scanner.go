package stamp

import "strings"

// A scanner is the text of a time that has not been read yet.
type scanner string

// digitRun counts the digits at the start of text.
func digitRun[T ~string](text T) int {
	n := 0
	for n < len(text) && '0' <= text[n] && text[n] <= '9' {
		n++
	}
	return n
}

// digits takes up to limit digits and returns their value and their count.
func (s *scanner) digits(limit int) (value, n int) {
	text := *s
	for ; n < limit && n < len(text) && '0' <= text[n] && text[n] <= '9'; n++ {
		value = value*10 + int(text[n]-'0')
	}
	*s = text[n:]
	return value, n
}

// oneOf takes the next byte if it is in set, and returns it or 0.
func (s *scanner) oneOf(set string) byte {
	for i := range len(set) {
		if *s != "" && (*s)[0] == set[i] {
			*s = (*s)[1:]
			return set[i]
		}
	}
	return 0
}

// word takes w, in any letter case, if it comes next.
func (s *scanner) word(w string) bool {
	if len(*s) < len(w) || !strings.EqualFold(string((*s)[:len(w)]), w) {
		return false
	}
	*s = (*s)[len(w):]
	return true
}

// fraction takes a decimal mark and its digits, if they come next, and
// returns them in billionths.
func (s *scanner) fraction() int {
	if *s == "" || digitRun((*s)[1:]) == 0 || s.oneOf(".,") == 0 {
		return 0
	}
	return s.billionths()
}

// billionths takes the digits of a fraction.
func (s *scanner) billionths() int {
	value, n := s.digits(9)
	for range 9 - n {
		value *= 10
	}
	*s = (*s)[digitRun(*s):]
	return value
}
