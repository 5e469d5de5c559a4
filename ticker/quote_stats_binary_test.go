package ticker

import (
	"bytes"
	"strings"
	"testing"
)

// storedStats pins the stored format of sampleStats, a field to a word.
const storedStats = "03 02 00 01 00 00 01 00 00b08ef01b000000 04 00 00 1d01 0400 0400 1d01 0600" +
	" 0a 03 0d 01"

func sampleStats() stats {
	return statsOf(
		withPrevClose(trade("1970-01-01T00:01:00Z", "2", "1"), "3"),
		trade("1970-01-01T00:02:00Z", "-1.5", "2"),
	)
}

func TestStatsStoredFormat(t *testing.T) {
	want := sampleStats()
	if got := appendStats(nil, &want); !bytes.Equal(got, unhex(storedStats)) {
		t.Errorf("stored as %x, want %s", got, storedStats)
	}
	var got stats
	if err := got.load(unhex(storedStats)); err != nil || got != want {
		t.Errorf("loaded as %+v, %v, want %+v", got, err, want)
	}
	empty := appendStats(nil, new(stats))
	if err := got.load(empty); err != nil || got != (stats{}) {
		t.Errorf("the empty stats are loaded as %+v, %v", got, err)
	}
}

func (st *stats) load(stored []byte) error {
	r := reader{buf: stored}
	*st = r.stats()
	return r.finish()
}

func TestDamagedStatsAreRefused(t *testing.T) {
	refuses := func(stored []byte, want string) {
		t.Helper()
		if err := new(stats).load(stored); err == nil || err.Error() != want {
			t.Errorf("%x: error = %v, want %s", stored, err, want)
		}
	}

	for n := range unhex(storedStats) {
		refuses(unhex(storedStats)[:n], "ends too early")
	}
	refuses(unhex(storedStats+"00"), "trailing bytes: 1")
	for _, tc := range []struct{ from, to, want string }{
		{"03 02", "23 02", "unknown flags 0x23"},
		{" 04 ", " 8080808010 ", "malformed varint"},
		{"1d01", "1401", "decimal with 1 places ends in a zero"},
		{"1d01", "1d00", "whole prices are stored with places"},
		{"0a 03", "8802", "malformed sum"},
		{"0a 03", "01", "malformed sum"},
		{"0a 03", "12 0300", "malformed sum"},
		{"0a 03", "30 0030ef7dba02", "malformed sum"},
	} {
		refuses(unhex(strings.ReplaceAll(storedStats, tc.from, tc.to)), tc.want)
	}
	for want, damage := range map[string]func(*stats){
		"counts do not fit in 0 ticks":            func(st *stats) { st.ticks = 0 },
		"counts do not fit in 2 ticks":            func(st *stats) { st.upticks = 1 },
		"last tick is past the latest minute":     func(st *stats) { st.minute-- },
		"open or last is outside the day's range": func(st *stats) { st.last = Int(7) },
		"volume is negative":                      func(st *stats) { st.volume = st.volume.negated() },
		"turnover without volume":                 func(st *stats) { st.volume = sum{} },
	} {
		st := sampleStats()
		damage(&st)
		stored := appendStats(nil, &st)
		refuses(stored, want)
	}
}

func FuzzStoredStats(f *testing.F) {
	for _, st := range []stats{{}, sampleStats(), statsOf(typicalTick)} {
		stored := appendStats(nil, &st)
		f.Add(stored)
	}
	f.Fuzz(func(t *testing.T, stored []byte) {
		var st stats
		if st.load(stored) != nil {
			return
		}
		if again := appendStats(nil, &st); !bytes.Equal(again, stored) {
			t.Fatalf("%x is stored again as %x", stored, again)
		}
		if volume := st.quote("X").Volume; exact(volume).Sign() < 0 {
			t.Fatalf("%x has volume %s", stored, volume)
		}
	})
}

func BenchmarkStoreStats(b *testing.B) {
	st := statsOf(typicalTick)
	var buf []byte
	for b.Loop() {
		buf = appendStats(buf[:0], &st)
	}
	b.ReportMetric(float64(len(buf)), "bytes")
}

func BenchmarkLoadStats(b *testing.B) {
	st := statsOf(typicalTick)
	stored := appendStats(nil, &st)
	for b.Loop() {
		if err := st.load(stored); err != nil {
			b.Fatal(err)
		}
	}
}
