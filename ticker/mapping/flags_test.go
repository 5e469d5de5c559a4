package mapping

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ticklane/ticklane/ticker"
)

// readEntry returns the tick of X with these further fields, then the warnings, or else the error.
func readEntry(s Spec, fields ...string) string {
	var tick ticker.Tick
	var warnings []string
	justAfterMidnight := time.Date(2025, 3, 4, 0, 0, 1, 0, time.UTC)
	e := &Entry{Fields: slices.Concat([]string{"symbol", "X", "price", "1"}, fields), Stored: justAfterMidnight}
	ok, err := s.NewEntryReader().Read(e, &tick, func(text string) { warnings = append(warnings, text) })
	switch {
	case err != nil:
		return err.Error()
	case !ok:
		return "filtered"
	}
	return strings.Join(slices.Concat(AppendEntry(nil, &tick), []string{tick.EventID}, warnings), " ")
}

func TestConditions(t *testing.T) {
	for where, c := range map[string]struct{ kept, dropped []string }{
		"v!=0":          {[]string{"1", "", "x"}, []string{"0", "0.00", "-0", "0E-8"}},
		"v=7":           {[]string{"7", "7.0"}, []string{"007", "7e0", ""}},
		"v=007":         {[]string{"007"}, []string{"7"}},
		"v>0,v<=1e3":    {[]string{"4e-13", "1000"}, []string{"0", "", "1000.1"}},
		"v >= -1,v < 0": {[]string{"-1"}, []string{"0", "-2"}},
		"v!~[ZT]":       {[]string{"", "@F"}, []string{"@ T", "Z"}},
		`v~^a{1\,2}$`:   {[]string{"a", "aa"}, []string{"aaa"}},
		`v=a\,b`:        {[]string{"a,b"}, []string{"a"}},
		"v=a<b":         {[]string{"a<b"}, []string{"a"}},
		"v>0,type=T":    {nil, []string{"junk"}},
	} {
		for _, value := range slices.Concat(c.kept, c.dropped) {
			if got := readEntry(mustParse(t, "", where), "v", value); (got == "filtered") == slices.Contains(c.kept, value) || strings.Contains(got, `"`) {
				t.Errorf("%s for %q: %s", where, value, got)
			}
		}
	}
	for where, fields := range map[string][]string{"<TICKER>=SBER": {"<TICKER>", "SBER"}, "<PER>>=2": {"<PER>", "3"}, "n!=5": {"n!", "5", "n", "5"}, "a<b=c": {"a<b", "c"}} {
		if got := readEntry(mustParse(t, "", where), fields...); got != "symbol X price 1 " {
			t.Errorf("%s for %q: %s", where, fields, got)
		}
	}
}

func TestFlags(t *testing.T) {
	for _, c := range []struct {
		flags  Flags
		fields []string
		want   string
	}{
		{Flags{PriceScale: "1e-9", SizeScale: "0.25"}, []string{"price", "9223372036854775807", "size", "3", "prev_close", "5"}, "price 9223372036.85477581 size 0.75 prev_close 0.000000005"},
		{Flags{PriceScale: "1e12"}, []string{"price", "1.234567890123456e-13"}, "price 0.123456789012 "},
		{Flags{}, []string{"price", "4e-25"}, "would become 0"},
		{Flags{}, []string{"size", "0.0000000000014"}, "size 0.000000000001 "},
		{Flags{SymbolCase: "lower"}, nil, "symbol x"},
		{Flags{Date: "2025-03-03", Zone: "America/New_York"}, []string{"time", "09:31:12.25"}, "2025-03-03T14:31:12.25Z"},
		{Flags{Date: "today"}, []string{"time", "00:00:00"}, "2025-03-04T00:00:00Z"},
		{Flags{Date: "today"}, []string{"time", "23:59:59"}, "2025-03-03T23:59:59Z"},
		{Flags{Date: "2025-03-03", TimeFormat: "%s.%f"}, []string{"time", "34200.004"}, "2025-03-03T09:30:00.004Z"},
		{Flags{TimeFormat: "%a %e %b %y %I:%M %p %z"}, []string{"time", "Mon  3 Mar 25 12:05 am +0700"}, "2025-03-02T17:05:00Z"},
		{Flags{TimeFormat: "%Y/%j %T.%f"}, []string{"time", "2024/366 10:00:00"}, "2024-12-31T10:00:00Z"},
		{Flags{TimeFormat: "%d.%m.%Y %H%M", Fields: "time=d+t"}, []string{"d", "01.02.2025", "t", "0930"}, "2025-02-01T09:30:00Z"},
		{Flags{TimeFormat: "%F"}, []string{"time", "2025-02-29"}, "not a date in the calendar"},
		{Flags{TimeFormat: "%F"}, []string{"time", "2025-02-28 10:00"}, "does not fit --time-format"},
		{Flags{TimeFormat: "%R"}, []string{"time", "10:00"}, "give --date"},
		{Flags{Fields: "event_id=id,total_volume=v"}, []string{"id", "7", "v", "70", "size", "1"}, "total_volume 70 7"},
		{Flags{Fields: "size=q"}, nil, `field "q": it is missing`},
		{Flags{Fields: "time=ts"}, []string{"ts", ""}, `field "ts": it is missing`},
		{Flags{Fields: "prev_close=pc"}, nil, "symbol X price 1 "},
		{Flags{}, []string{"TradeQty", "5", "ts", "1741012201"}, "size 5 time 2025-03-03T14:30:01Z"},
		{Flags{}, []string{"TradeQty", "5", "qty", "6"}, "size 6"},
		{Flags{}, []string{"qty", "5", "volume", "6"}, "price 1  the entries' size is left out"},
		{Flags{}, []string{"ts", "09:30:01", "total_volume", "1,000"}, "price 1  the entries' total_volume is left out"},
		{Flags{}, []string{"ts", "09:30:01", "date", "2025-03-03"}, "time 2025-03-03T09:30:01Z"},
		{Flags{}, []string{"ts", "17"}, "price 1  the entries' time is left out"},
	} {
		s, err := c.flags.Parse()
		if got := readEntry(s, c.fields...); err != nil || !strings.Contains(got, c.want) {
			t.Errorf("%v for %q: got %q, %v, want %q", c.flags, c.fields, got, err, c.want)
		}
	}
}

func TestFlagsRefused(t *testing.T) {
	for want, f := range map[string]Flags{
		"--each":               {Each: "a..b"},
		"--price-scale":        {PriceScale: "0"},
		"--size-scale":         {SizeScale: "1/3"},
		"--date":               {Date: "3/3/2025"},
		`"%q" is not known`:    {TimeFormat: "%H%q"},
		`"%" is not known`:     {TimeFormat: "%H%"},
		"needs a year":         {TimeFormat: "%m-%d %T"},
		"need each other":      {TimeFormat: "%I:%M"},
		"--symbol-case":        {SymbolCase: "title"},
		"--input-tz":           {Zone: "Local"},
		"not a decimal number": {Where: "price>=high"},
		"missing closing":      {Where: "cond~[Z"},
		"not both":             {Fields: "size=a,total_volume=b"},
	} {
		_, err := f.Parse()
		wantError(t, err, want)
	}
}

// Whatever is accepted must survive being stored, and read any entry.
func FuzzFlags(f *testing.F) {
	f.Add("size=v,time=d+v", `v!=0,<A>>=1,c~a\,b`, "%Y%m%d %H%M%S %f", "1e-9", "20250303 093000 125")
	f.Add("", "a> =,b< =1", "", "", "")
	f.Fuzz(func(t *testing.T, fields, where, layout, scale, value string) {
		s, err := Flags{Fields: fields, Where: where, TimeFormat: layout, PriceScale: scale, Date: today}.Parse()
		if err != nil {
			return
		}
		stored, err := s.Flags().Parse()
		entry := []string{"v", value, "time", value, "price", scale}
		if err != nil || stored.Flags() != s.Flags() || readEntry(stored, entry...) != readEntry(s, entry...) {
			t.Errorf("%v is read back as %v, %v", s.Flags(), stored.Flags(), err)
		}
	})
}
