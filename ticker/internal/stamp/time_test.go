package stamp

import (
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"pgregory.net/rapid"
)

func readTime(d *Reader, text string) (string, error) {
	ns, err := d.Read("", text)
	return time.Unix(0, ns).UTC().Format(time.RFC3339Nano), err
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("error = %v, want one with %q", err, want)
	}
}

func TestTimeSpellings(t *testing.T) {
	for want, spellings := range map[string][]string{
		"2024-03-15T14:30:02Z": {
			"2024-03-15T14:30:02Z", "2024-03-15t14:30:02z", "2024-03-15 14:30:02", "2024/3/15 14:30:02 UTC",
			"2024-03-15T21:30:02+07:00", "2024-03-15 20:00:02 +0530", "2024-03-15 10:30:02-04", "2024.03.15D14:30:02",
			"20240315143002", "20240315 143002", "20240315T143002Z", "20240315-14:30:02",
			"15/03/2024 14:30:02", "3/15/2024 2:30:02 PM", "3/15/2024, 2:30:02pm", "15.03.2024 15:30:02 GMT+0100",
			"15-MAR-2024 14:30:02", "15Mar2024 14:30:02", "March 15, 2024 14:30:02", "Fri, 15 Mar 2024 14:30:02 GMT",
			"1710513002", "1710513002.0", "1710513002000", "1710513002000000", "1710513002000000000", "1.710513002E9",
		},
		"2024-03-15T14:30:02.123Z":       {"20240315143002123", "2024-03-15 14:30:02,123", "1710513002,123", "1710513002123"},
		"2024-03-15T14:30:02.123456789Z": {"2024-03-15T14:30:02.1234567891Z", "1710513002.123456789", "1710513002123.456789", "1710513002123456.789"},
		"2024-03-05T00:00:00Z":           {"2024-03-05", "20240305", "05.03.2024", "5 Mar 2024", "2024-03-05 12:00 AM"},
		"2024-03-03T12:05:00Z":           {"03/03/2024 12:05 PM"},
		"1999-01-04T00:00:00Z":           {"915408000", "915408000000"},
	} {
		for _, text := range spellings {
			if got, err := readTime(new(Reader), text); err != nil || got != want {
				t.Errorf("%q = %s, %v, want %s", text, got, err, want)
			}
		}
	}
}

func TestTimesRefused(t *testing.T) {
	for want, texts := range map[string][]string{
		errSpelling.Error(): {
			"yesterday", "7", "45356", "45356.6", "34200.123", "-1710513002", "2024-03", "202403151430", "2024-03-15T",
			"2024-03-15 24:00", "2024-03-15 14:3", "2024-03-15 14:30:0", "2024-03-15 14:30:02.", "2024-03-15 14:30 PM",
			"2024-03-15 14:30 EST", "2024-03-15 14:30+07:0", "2024-03-15 14:30+", "2024-03-15 14:30Z+1",
		},
		errCalendar.Error():          {"2023-02-29", "2024-13-01", "15/15/2024", "03.15.2024", "9999999999999999999"},
		RangeError{}.Error():         {"1600-01-01", "2263-01-01"},
		errNoDate.Error():            {"14:30:02", "095943"},
		"the day or the month first": {"01/02/2024", "1-2-2024 10:00"},
		"which number is the year":   {"24/03/15", "15-MAR-24"},
	} {
		for _, text := range texts {
			t.Run(text, func(t *testing.T) {
				_, err := readTime(new(Reader), text)
				wantError(t, err, want)
			})
		}
	}
}

func TestDateOrder(t *testing.T) {
	for _, c := range []struct{ order, earlier, text, want string }{
		{order: DayFirst, text: "01/02/2024", want: "2024-02-01"},
		{order: MonthFirst, text: "01.02.2024", want: "2024-01-02"},
		{order: YearFirst, text: "01/02/03", want: "2001-02-03"},
		{order: DayFirst, text: "27-DEC-99", want: "1999-12-27"},
		{order: DayFirst, text: "2024-01-02", want: "2024-01-02"},
		{earlier: "31/01/2024", text: "01/02/2024", want: "2024-02-01"},
		{earlier: "1/31/2024", text: "2/1/2024", want: "2024-02-01"},
		{earlier: "2024-1-1", text: "2024-1-12", want: "2024-01-12"},
		{earlier: "2024-01-02 09:00", text: "2024-01-02 10:00", want: "2024-01-02"},
		{earlier: "31/01/2024", text: "01/31/2024"},
		{earlier: "45/01/2024", text: "01/02/2024"},
		{earlier: "01/01/2024", text: "01/02/2024"},
	} {
		d := Reader{DateOrder: c.order}
		_, _ = readTime(&d, c.earlier)
		if got, err := readTime(&d, c.text); (err != nil) != (c.want == "") || err == nil && got[:10] != c.want {
			t.Errorf("%+v: got %s, %v", c, got, err)
		}
	}
}

func TestZone(t *testing.T) {
	zone, err := time.LoadLocation("America/New_York")
	if err != nil {
		t.Fatal(err)
	}
	d := Reader{Zone: zone}
	for _, c := range [][2]string{
		{"2024-03-10 01:59:00", "2024-03-10T06:59:00Z"},
		{"2024-03-10 01:59:59", "2024-03-10T06:59:59Z"},
		{"2024-03-10 03:00:00", "2024-03-10T07:00:00Z"},
		{"2024-11-03 00:59:59", "2024-11-03T04:59:59Z"},
		{"2024-11-03 02:00:00", "2024-11-03T07:00:00Z"},
		{"2024-11-03 01:30:00Z", "2024-11-03T01:30:00Z"},
		{"1710513002", "2024-03-15T14:30:02Z"},
	} {
		if got, err := readTime(&d, c[0]); err != nil || got != c[1] {
			t.Errorf("%q = %s, %v, want %s", c[0], got, err, c[1])
		}
	}
	_, err = readTime(&d, "2024-03-10 02:30:00")
	wantError(t, err, errSkipped.Error())
	_, err = readTime(&d, "2024-11-03 01:30:00")
	wantError(t, err, errRepeated.Error())
}

func TestTimesThatGoWrites(t *testing.T) {
	layouts := []string{time.RFC3339, time.RFC1123Z, "Jan 2, 2006 3:04:05 PM -07:00", "20060102T150405-0700", "02.01.2006 15:04:05 Z07:00"}
	rapid.Check(t, func(t *rapid.T) {
		zone := time.FixedZone("", rapid.IntRange(-48, 56).Draw(t, "quarter hours")*900)
		want := time.Unix(rapid.Int64Range(-9e9, 9e9).Draw(t, "seconds"), 0).In(zone)
		text := want.Format(rapid.SampledFrom(layouts).Draw(t, "layout"))
		if got, err := new(Reader).Read("", text); err != nil || got != want.UnixNano() {
			t.Fatalf("%q = %d, %v, want %d", text, got, err, want.UnixNano())
		}
	})
}

func TestALayoutReadsWhatGoWrites(t *testing.T) {
	l, err := ParseLayout("%A, %d %B %Y %I:%M:%S.%f %p %z")
	rapid.Check(t, func(t *rapid.T) {
		want := time.Unix(0, rapid.Int64Range(0, 1<<62).Draw(t, "time")).In(time.FixedZone("", 900*rapid.IntRange(-48, 56).Draw(t, "zone")))
		text := want.Format("Monday, 02 January 2006 03:04:05.000000000 PM -0700")
		if got, readErr := new(Reader).ReadBy(l, "", text); err != nil || readErr != nil || got != want.UnixNano() {
			t.Fatalf("%q = %d, %v, %v", text, got, err, readErr)
		}
	})
}
