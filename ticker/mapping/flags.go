package mapping

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/internal/calendar"
	"github.com/ticklane/ticklane/ticker/internal/stamp"
)

const (
	upper = "upper"
	lower = "lower"
	keep  = "keep"
	// today, as a date, is the day on which an entry was stored.
	today = "today"
)

// Flags are a mapping as its user writes it. Each may be empty.
type Flags struct {
	// Fields says where each part of a tick is: under a name, at a dotted path into JSON,
	// in a column with a number from 1, or "none". A ? after it lets a tick lack that field.
	//
	//	symbol=Root+Suffix,price=data.last,time=Date+Time,size=4
	Fields string `json:"fields,omitempty"`
	// Where has conditions that must all hold. They compare texts or numbers with = and !=,
	// numbers with <, <=, > and >=, and match regular expressions with ~ and !~.
	//
	//	type=E,price>0,cond!~[ZT]
	Where string `json:"where,omitempty"`
	// Each is the dotted path of an array in a message, whose elements are the ticks.
	Each string `json:"each,omitempty"`
	// PriceScale and SizeScale are factors, such as 1e-9.
	PriceScale string `json:"price_scale,omitempty"`
	SizeScale  string `json:"size_scale,omitempty"`
	// Date is that of times of day: one such as 2025-03-03, or for plain entries "today".
	Date string `json:"date,omitempty"`
	// TimeFormat has the letters of strftime, and %f for a fraction of any length.
	TimeFormat string `json:"time_format,omitempty"`
	// SymbolCase is "upper", "lower" or "keep".
	SymbolCase string `json:"symbol_case,omitempty"`
	// Zone is that of times that name none, such as Asia/Jakarta. A file's [Notation] goes first.
	Zone string `json:"input_tz,omitempty"`
	// Assume lists an [Assumption] for each doubt that it settles.
	Assume string `json:"assume,omitempty"`
}

// Parse returns the Spec of ticks, or an error that names the flag at fault.
func (f Flags) Parse() (Spec, error) {
	s, err := f.ParseAny()
	if s.Keyed() {
		return Spec{}, errors.New("--fields: key= is for the entries of ticklane run; a tick has symbol=")
	}
	return s, err
}

// ParseAny is Parse for plain entries, which need not be ticks.
func (f Flags) ParseAny() (Spec, error) {
	s := Spec{each: strings.TrimSpace(f.Each), fieldsText: f.Fields}
	r := &s.values
	for _, flag := range []struct {
		name, text string
		read       func(text string) error
	}{
		{"each", f.Each, checkPath},
		{"price-scale", f.PriceScale, into(&r.priceScale, parseScale)},
		{"size-scale", f.SizeScale, into(&r.sizeScale, parseScale)},
		{"date", f.Date, into(&r.date, parseDate)},
		{"time-format", f.TimeFormat, into(&r.layout, stamp.ParseLayout)},
		{"symbol-case", f.SymbolCase, into(&r.symbolCase, parseCase)},
		{"input-tz", f.Zone, into(&r.zone, calendar.LoadZone)},
		{"assume", f.Assume, into(&r.assumed, parseAssumed)},
	} {
		if len(flag.text) > maxSpec {
			return Spec{}, fmt.Errorf("--%s: %d bytes is over the limit of %d", flag.name, len(flag.text), maxSpec)
		} else if text := strings.TrimSpace(flag.text); text == "" {
			continue
		} else if err := flag.read(text); err != nil {
			return Spec{}, fmt.Errorf("--%s: %w", flag.name, err)
		}
	}
	if err := s.parseLists(f.Fields, f.Where); err != nil {
		return Spec{}, err
	}
	return s, s.checkKeyed()
}

func into[T any](to *T, parse func(string) (T, error)) func(string) error {
	return func(text string) (err error) {
		*to, err = parse(text)
		return err
	}
}

func checkPath(text string) error {
	if slices.Contains(strings.Split(text, "."), "") {
		return fmt.Errorf("%.64q is not a path such as data or events.trades", text)
	}
	return nil
}

func parseScale(text string) (ticker.Decimal, error) {
	scale, err := ticker.ParseDecimal(text)
	if err == nil && scale.Sign() <= 0 {
		err = errors.New("give a factor of at least 1e-24, such as 0.01 or 1e-9")
	}
	return scale, err
}

func parseDate(text string) (string, error) {
	if _, err := time.Parse(time.DateOnly, text); err != nil && text != today {
		return "", fmt.Errorf("%.64q is not a date such as 2025-03-03", text)
	}
	return text, nil
}

func parseCase(text string) (string, error) {
	if text != upper && text != lower && text != keep {
		return "", fmt.Errorf("%.64q is not upper, lower or keep", text)
	}
	return text, nil
}

// Flags returns the canonical ones: two Specs with the same Flags read alike.
func (s Spec) Flags() Flags {
	r := &s.values
	scale := func(d ticker.Decimal) string {
		if d.Sign() == 0 {
			return ""
		}
		return d.String()
	}
	f := Flags{
		Fields: joinItems(s.pairs()), Where: s.Where(), Each: s.each, Date: r.date, SymbolCase: r.symbolCase, Assume: r.assumed.String(),
		PriceScale: scale(r.priceScale), SizeScale: scale(r.sizeScale), TimeFormat: cmp.Or(r.layout, &stamp.Layout{}).String(),
	}
	if r.zone != nil {
		f.Zone = r.zone.String()
	}
	return f
}

// String spells f as a command line.
func (f Flags) String() string {
	text := fmt.Sprintf("--fields %q --where %q", f.Fields, f.Where)
	for _, flag := range [][2]string{
		{"each", f.Each}, {"price-scale", f.PriceScale}, {"size-scale", f.SizeScale}, {"date", f.Date},
		{"time-format", f.TimeFormat}, {"symbol-case", f.SymbolCase}, {"input-tz", f.Zone}, {"assume", f.Assume},
	} {
		if flag[1] != "" {
			text += fmt.Sprintf(" --%s %q", flag[0], flag[1])
		}
	}
	return text
}
