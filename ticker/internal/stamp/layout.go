package stamp

import (
	"errors"
	"fmt"
	"strings"
	"time"
)

// A Layout is a --time-format.
type Layout struct {
	text string
	// letters is the text with the short forms written out.
	letters           string
	hasDate, hasClock bool
}

const layoutLetters = "YymdejbBhaAHIMSfpzZs%"

var shortForms = strings.NewReplacer("%%", "%%", "%F", "%Y-%m-%d", "%D", "%m/%d/%y", "%T", "%H:%M:%S", "%R", "%H:%M", "%-", "%")

// ParseLayout reads the letters of strftime, and %f for a fraction of any length.
func ParseLayout(text string) (*Layout, error) {
	l := &Layout{text: text, letters: shortForms.Replace(text)}
	used := ""
	for _, rest, found := strings.Cut(l.letters, "%"); found; _, rest, found = strings.Cut(rest[1:], "%") {
		if rest == "" || !strings.Contains(layoutLetters, rest[:1]) {
			return nil, fmt.Errorf("%q is not known; the letters are %sFDTR", fmt.Sprintf("%%%.1s", rest), layoutLetters)
		}
		used += rest[:1]
	}
	has := func(letters string) bool { return strings.ContainsAny(used, letters) }
	l.hasDate, l.hasClock = has("YymdejbBh"), has("HIs")
	switch {
	case l.hasDate && (!has("Yy") || !has("j") && (!has("mbBh") || !has("de"))):
		return nil, errors.New("a date needs a year, a month and a day; leave all three out to take them from --date")
	case !l.hasDate && !l.hasClock:
		return nil, fmt.Errorf("%.64q has no date and no hour; give one such as %%Y%%m%%d %%H%%M%%S.%%f", text)
	case has("I") != has("p"):
		return nil, errors.New("%I and %p need each other")
	}
	return l, nil
}

// String returns what [ParseLayout] was given.
func (l *Layout) String() string { return l.text }

// A reading is what a layout has found in a text.
type reading struct {
	year, month, day, yearDay int
	hour, minute, second, ns  int
	twelve, pm                bool
	// count is that of %s.
	count         int
	offset        int64
	counted, zone bool
}

// read reports false unless all of the text fits the layout.
func (l *Layout) read(text string) (r reading, ok bool) {
	s := scanner(text)
	for rest := l.letters; rest != ""; rest = rest[1:] {
		switch {
		case rest[0] == '%':
			rest = rest[1:]
			ok = r.take(rest[0], &s)
		case rest[0] == ' ':
			s, ok = scanner(strings.TrimLeft(string(s), " ")), true
		case s == "" && rest[1:] == "%f": // a whole second often lacks its fraction
			return r, r.valid()
		default:
			ok = s.oneOf(rest[:1]) != 0
		}
		if !ok {
			return r, false
		}
	}
	return r, s == "" && r.valid()
}

func (r *reading) valid() bool {
	return r.hour < 24 && r.minute < 60 && r.second <= 60 && (!r.twelve || 1 <= r.hour && r.hour <= 12)
}

// take reads what one letter stands for.
func (r *reading) take(letter byte, s *scanner) bool {
	number := func(to *int, least, most int) bool {
		var n int
		*to, n = s.digits(most)
		return n >= least
	}
	switch letter {
	case 'Y':
		return number(&r.year, 4, 4)
	case 'y':
		ok := number(&r.year, 2, 2)
		r.year = fullYear(r.year)
		return ok
	case 'm':
		return number(&r.month, 1, 2)
	case 'd', 'e':
		return number(&r.day, 1, 2)
	case 'j':
		return number(&r.yearDay, 1, 3) && r.yearDay > 0
	case 'H', 'I':
		r.twelve = letter == 'I'
		return number(&r.hour, 1, 2)
	case 'M':
		return number(&r.minute, 2, 2)
	case 'S':
		return number(&r.second, 2, 2)
	case 's':
		r.counted = true
		return number(&r.count, 1, 10)
	case 'f':
		ok := digitRun(*s) > 0
		r.ns = s.billionths()
		return ok
	}
	return r.takeWord(letter, s)
}

func (r *reading) takeWord(letter byte, s *scanner) (ok bool) {
	switch letter {
	case 'b', 'B', 'h':
		month := s.datePiece()
		r.month = month.value
		return month.named() && month.value > 0
	case 'a', 'A':
		for day := time.Sunday; day <= time.Saturday && !ok; day++ {
			ok = s.word(day.String()) || s.word(day.String()[:3])
		}
		return ok
	case 'p':
		r.pm = s.word("PM")
		return r.pm || s.word("AM")
	case 'z', 'Z':
		zone, _, _ := strings.Cut(string(*s), " ")
		*s = (*s)[len(zone):]
		r.offset, r.zone = new(scanner(zone)).utcOffset()
		return r.zone
	}
	return s.oneOf("%") != 0
}

// ReadBy is Read for a source with a --time-format.
func (r *Reader) ReadBy(l *Layout, date, text string) (int64, error) {
	got, ok := l.read(text)
	if !ok && l.hasDate && date != "" {
		got, ok = l.read(date + " " + text)
	}
	var midnight time.Time
	var err error
	rest := scanner(date)
	switch {
	case !ok:
		err = fmt.Errorf("does not fit --time-format %.64q", l.text)
	case l.hasDate:
		midnight, err = got.midnight()
	case got.counted && got.count >= int(firstEpoch/1e9):
		midnight, got.zone = time.Unix(0, 0), true
	case date == "":
		err = errNoDate
	default:
		if midnight, err = r.date(&rest); err == nil && rest != "" {
			err = errSpelling
		}
	}
	if got.twelve {
		got.hour %= 12
		if got.pm {
			got.hour += 12
		}
	}
	var ns int64
	if err == nil {
		wall := time.Unix(midnight.Unix()+int64((got.hour*60+got.minute)*60+got.second+got.count), int64(got.ns))
		ns, err = r.inZone(wall, got.offset, got.zone)
		r.last.Counted, r.last.DateOnly = got.counted, !l.hasClock
	}
	if err != nil {
		return 0, fmt.Errorf("%.64q %w", text, err)
	}
	return ns, nil
}

func (r *reading) midnight() (time.Time, error) {
	if r.yearDay > 0 {
		if t := time.Date(r.year, time.January, r.yearDay, 0, 0, 0, 0, time.UTC); t.Year() == r.year {
			return t, nil
		}
	} else if t := time.Date(r.year, time.Month(r.month), r.day, 0, 0, 0, 0, time.UTC); int(t.Month()) == r.month && t.Day() == r.day {
		return t, nil
	}
	return time.Time{}, errCalendar
}
