package tickfile

import (
	"io"
	"strings"
	"testing"

	"github.com/ticklane/ticklane/ticker"
)

func TestWriter(t *testing.T) {
	var out strings.Builder
	w := NewWriter(&out)
	for _, tick := range []ticker.Tick{
		{Symbol: "BBCA", Time: 1710513002e9 + 5e8, HasTime: true, Price: ticker.Int(9875), Size: ticker.Int(100)},
		{Symbol: `A,"B"`, Price: ticker.Int(-1)},
	} {
		if err := w.Write(&tick); err != nil {
			t.Fatal(err)
		}
	}
	wantError(t, w.Write(&ticker.Tick{Symbol: "A\nB"}), "line break")
	want := header + "2024-03-15T14:30:02.5Z,BBCA,9875,100\n" + `,"A,""B""",-1,0` + "\n"
	if err := w.Flush(); err != nil || out.String() != want {
		t.Errorf("got %q, %v, want %q", out.String(), err, want)
	}
}

func BenchmarkWrite(b *testing.B) {
	w := NewWriter(io.Discard)
	tick := ticker.Tick{Symbol: "BBCA", Time: 1710513002123456000, HasTime: true, Price: ticker.Int(9875), Size: ticker.Int(1600)}
	for b.Loop() {
		if err := w.Write(&tick); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "rows/s")
}
