package stamp

import (
	"strings"
	"time"
)

// The values of Reader.DateOrder.
const (
	DayFirst   = "dmy"
	MonthFirst = "mdy"
	YearFirst  = "ymd"
)

// A datePiece is a year, a month or a day. A month's name has no digits.
type datePiece struct{ value, digits int }

func (p datePiece) named() bool { return p.digits == 0 }

// date takes a calendar date and returns its midnight in UTC. The first date
// that shows whether day or month comes first settles it for the source.
func (r *Reader) date(s *scanner) (time.Time, error) {
	text := string(*s)
	if rest, ok := strings.CutPrefix(text, r.dateText); ok && r.dateText != "" && digitRun(rest) == 0 {
		*s = scanner(rest)
		return r.midnight, nil
	}
	a, b, c, separator := s.datePieces()
	order, shown := r.DateOrder, false
	switch {
	case a.digits == 4:
		order = YearFirst
	case c.digits != 4 && c.digits != 2, a.value == 0 && order != YearFirst, b.value == 0:
		return time.Time{}, errSpelling
	case a.named():
		order = MonthFirst
	case b.named() && c.digits == 4:
		order = DayFirst
	case order != "":
	case c.digits == 2:
		return time.Time{}, ErrWhichYear
	case separator == '.', a.value == b.value:
		order = DayFirst
	case a.value > 12:
		order, shown = DayFirst, true
	case b.value > 12:
		order, shown = MonthFirst, true
	default:
		return time.Time{}, ErrDayOrMonth
	}

	year, month, day := a, b, c
	switch order {
	case DayFirst:
		day, month, year = a, b, c
	case MonthFirst:
		month, day, year = a, b, c
	}
	if year.digits == 2 {
		year.value = fullYear(year.value)
	} else if year.digits != 4 {
		return time.Time{}, errSpelling
	}
	midnight := time.Date(year.value, time.Month(month.value), day.value, 0, 0, 0, 0, time.UTC)
	if day.named() || month.value < 1 || month.value > 12 || midnight.Day() != day.value {
		return time.Time{}, errCalendar
	}
	if shown {
		r.DateOrder = order
	}
	r.dateText, r.midnight = text[:len(text)-len(*s)], midnight
	return midnight, nil
}

// fullYear reads 69 to 99, then 00 to 68, as POSIX does.
func fullYear(year int) int { return 1969 + (year+31)%100 }

// datePieces takes the three pieces of a date, in the order written.
func (s *scanner) datePieces() (a, b, c datePiece, separator byte) {
	if digitRun(*s) >= 8 { // 20240305
		a.value, a.digits = s.digits(4)
		b.value, b.digits = s.digits(2)
		c.value, c.digits = s.digits(2)
		return a, b, c, 0
	}
	a = s.datePiece()
	separator = s.oneOf("-/. ")
	b = s.datePiece()
	if separator == 0 && !b.named() || s.oneOf("-/. ,") == 0 && !b.named() {
		return datePiece{}, datePiece{}, datePiece{}, 0
	}
	s.oneOf(" ") // Mar 5, 2024
	return a, b, s.datePiece(), separator
}

func (s *scanner) datePiece() datePiece {
	if value, n := s.digits(4); n > 0 {
		return datePiece{value, n}
	}
	for month := time.January; month <= time.December; month++ {
		if name := month.String(); s.word(name) || s.word(name[:3]) {
			return datePiece{value: int(month)}
		}
	}
	return datePiece{}
}
