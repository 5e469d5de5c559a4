package quote

import (
	"bytes"
	"strings"
	"testing"

	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/internal/codec"
	"github.com/ticklane/ticklane/ticker/internal/tickertest"
)

// storedStats pins the stored format of sampleStats, a field to a word.
const storedStats = "23 02 00 01 00 00 01 00 00b08ef01b000000 04 00 00 1d01 0400 0400 1d01 0600" +
	" 0a 03 0d 01"

func sampleStats() Stats {
	return statsOf(
		tickertest.WithPrevClose(tickertest.Trade("1970-01-01T00:01:00Z", "2", "1"), "3"),
		tickertest.Trade("1970-01-01T00:02:00Z", "-1.5", "2"),
	)
}

func TestStatsStoredFormat(t *testing.T) {
	want := sampleStats()
	if got := want.Append(nil); !bytes.Equal(got, tickertest.Unhex(storedStats)) {
		t.Errorf("stored as %x, want %s", got, storedStats)
	}
	var got Stats
	if err := got.load(tickertest.Unhex(storedStats)); err != nil || got != want {
		t.Errorf("loaded as %+v, %v, want %+v", got, err, want)
	}
	empty := new(Stats).Append(nil)
	if err := got.load(empty); err != nil || got != (Stats{}) {
		t.Errorf("the empty stats are loaded as %+v, %v", got, err)
	}
}

func (st *Stats) load(stored []byte) error {
	r := codec.NewReader(stored)
	*st = Read(&r)
	return r.Finish()
}

func TestDamagedStatsAreRefused(t *testing.T) {
	refuses := func(stored []byte, want string) {
		t.Helper()
		if err := new(Stats).load(stored); err == nil || err.Error() != want {
			t.Errorf("%x: error = %v, want %s", stored, err, want)
		}
	}

	for n := range tickertest.Unhex(storedStats) {
		refuses(tickertest.Unhex(storedStats)[:n], "ends too early")
	}
	refuses(tickertest.Unhex(storedStats+"00"), "trailing bytes: 1")
	for _, tc := range []struct{ from, to, want string }{
		{"23 02", "a3 02", "unknown flags 0xa3"},
		{" 04 ", " 8080808010 ", "malformed varint"},
		{"1d01", "1401", "decimal with 1 places ends in a zero"},
		{"1d01", "1d00", "whole prices are stored with places"},
		{"0a 03", "8802", "malformed sum"},
		{"0a 03", "01", "malformed sum"},
		{"0a 03", "12 0300", "malformed sum"},
		{"0a 03", "30 0030ef7dba02", "malformed sum"},
		{"0a 03", "0b 03", "volume is negative"},
		{"0a 03", "00", "turnover without volume"},
	} {
		refuses(tickertest.Unhex(strings.ReplaceAll(storedStats, tc.from, tc.to)), tc.want)
	}
	for want, damage := range map[string]func(*Stats){
		"counts do not fit in 0 ticks":            func(st *Stats) { st.Ticks = 0 },
		"counts do not fit in 2 ticks":            func(st *Stats) { st.upticks = 1 },
		"last tick is past the latest minute":     func(st *Stats) { st.Minute-- },
		"open or last is outside the day's range": func(st *Stats) { st.Last = ticker.Int(7) },
	} {
		st := sampleStats()
		damage(&st)
		stored := st.Append(nil)
		refuses(stored, want)
	}
}

func FuzzStoredStats(f *testing.F) {
	for _, st := range []Stats{{}, sampleStats(), statsOf(tickertest.TypicalTick)} {
		stored := st.Append(nil)
		f.Add(stored)
	}
	f.Fuzz(func(t *testing.T, stored []byte) {
		var st Stats
		if st.load(stored) != nil {
			return
		}
		if again := st.Append(nil); !bytes.Equal(again, stored) {
			t.Fatalf("%x is stored again as %x", stored, again)
		}
		if volume := st.Quote("X").Volume; tickertest.Exact(volume).Sign() < 0 {
			t.Fatalf("%x has volume %s", stored, volume)
		}
	})
}

func BenchmarkStoreStats(b *testing.B) {
	st := statsOf(tickertest.TypicalTick)
	var buf []byte
	for b.Loop() {
		buf = st.Append(buf[:0])
	}
	b.ReportMetric(float64(len(buf)), "bytes")
}

func BenchmarkLoadStats(b *testing.B) {
	st := statsOf(tickertest.TypicalTick)
	stored := st.Append(nil)
	for b.Loop() {
		if err := st.load(stored); err != nil {
			b.Fatal(err)
		}
	}
}
