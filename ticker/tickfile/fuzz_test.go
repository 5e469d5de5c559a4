package tickfile

import (
	"testing"

	"github.com/ticklane/ticklane/ticker/mapping"
)

// A file of bars is read or refused, and a blank line at its end changes nothing.
func FuzzBars(f *testing.F) {
	f.Add("time,symbol,open,high,low,close\n2025-01-02 09:00,A,1,2,1,2\n2025-01-02 09:05,A,2,3,1,2\n")
	f.Add("Price,Close,High,Low,Open,Volume\nTicker,A,A,A,A,A\nDate,,,,,\n2025-01-02,2,2,1,1,5\n2025-01-03,2,2,1,1,5\n")
	f.Fuzz(func(t *testing.T, text string) {
		want, err := readBars(t, text+"\n", mapping.Flags{}, BarOptions{})
		if err != nil {
			return
		}
		if got, err := readBars(t, text+"\n\n", mapping.Flags{}, BarOptions{}); err != nil || got != want {
			t.Errorf("got %q, %v with a blank line, and %q without", got, err, want)
		}
	})
}
