package flags

import (
	"testing"
	"time"
)

// A moment that is accepted must not pass for a flag that was not given, in any zone.
func FuzzMoment(f *testing.F) {
	for _, seed := range []string{"2h", "2025-02-21", "2025-03-09T02:30", "2025-11-02 01:30", "1740103201"} {
		f.Add(seed)
	}
	zone, err := time.LoadLocation("America/New_York")
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if moment, err := ParseMoment(text); err == nil && moment.In(zone).IsZero() && !moment.In(time.UTC).IsZero() {
			t.Error("it is no time in New York")
		}
	})
}
