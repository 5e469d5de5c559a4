package stamp

import (
	"testing"
	"time"
)

// A reader remembers the last date and minute, which must make no difference.
func FuzzTimes(f *testing.F) {
	f.Add("2025-03-09 01:59:59.5", "", "2025-03-09 03:00:00", "")
	f.Add("2:30 PM", "15.03.2024", "1710513002123", "")
	f.Add("20250303 093000 125", "", "20250303 093001 125", "%Y%m%d %H%M%S %f")
	zone, err := time.LoadLocation("America/New_York")
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, before, date, text, format string) {
		read := (*Reader).Read
		if format != "" {
			layout, err := ParseLayout(format)
			if err != nil {
				return
			}
			read = func(r *Reader, date, text string) (int64, error) { return r.ReadBy(layout, date, text) }
		}
		fresh, used := Reader{Zone: zone, DateOrder: DayFirst}, Reader{Zone: zone, DateOrder: DayFirst}
		_, _ = read(&used, date, before)
		want, wantErr := read(&fresh, date, text)
		got, err := read(&used, date, text)
		if (err == nil) != (wantErr == nil) || err == nil && got != want {
			t.Errorf("got %d, %v after another time, and %d, %v alone", got, err, want, wantErr)
		}
	})
}
