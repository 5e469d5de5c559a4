package ticker_test

import (
	"encoding/hex"
	"testing"

	"pgregory.net/rapid"

	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/internal/tickertest"
)

// storedTicks pins the stored format.
var storedTicks = map[string]ticker.Tick{
	"00 00 00":               {},
	"01 01 02 00":            {Time: -1e9, HasTime: true, Price: ticker.Int(1)},
	"02 d00e d08c01 f403":    {Time: 936e6, HasTime: true, Price: ticker.Int(9000), Size: ticker.Int(500)},
	"13 04 00 0501":          {Time: 2e3, HasTime: true, Size: tickertest.Dec("0.5")},
	"2c 0e e53a02 01 d80400": {Time: 7, HasTime: true, Price: tickertest.Dec("-37.63"), Size: ticker.Int(1), PrevClose: ticker.Int(300), HasPrevClose: true},
}

func TestTickStoredFormat(t *testing.T) {
	for stored, want := range storedTicks {
		if got := want.AppendValue(nil); string(got) != string(tickertest.Unhex(stored)) {
			t.Errorf("%+v is stored as %x, want %s", want, got, stored)
		}
		var got ticker.Tick
		if err := got.DecodeValue(tickertest.Unhex(stored)); err != nil || got != want {
			t.Errorf("%s decodes to %+v, %v, want %+v", stored, got, err, want)
		}
	}
}

func TestTickSurvivesStorage(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want, got := tickertest.Ticks.Draw(t, "tick"), tickertest.Ticks.Draw(t, "overwritten")
		want.Symbol, got.Symbol = "BBCA", "BBCA"
		stored := want.AppendValue([]byte("before"))[len("before"):]
		if err := got.DecodeValue(stored); err != nil || got != want {
			t.Fatalf("got %+v, %v, want %+v", got, err, want)
		}
		for n := range stored {
			if got.DecodeValue(stored[:n]) == nil {
				t.Fatalf("the first %d bytes of %x were accepted", n, stored)
			}
		}
	})
}

func TestDecodeValueRefuses(t *testing.T) {
	negativeSize := ticker.Tick{Size: ticker.Int(-1)}
	for stored, want := range map[string]string{
		"":                             "ends too early",
		"80 00 00":                     "unknown flags 0x80",
		"05 00 00 00":                  "unknown flags 0x05",
		"00 00 00 00":                  "trailing bytes: 1",
		"00 8000 00":                   "malformed varint",
		"00 ffffffffffffffffff7f 00":   "malformed varint",
		"00 8080808080808080808001 00": "malformed varint",
		"01 808080808001 00 00":        "time is out of range",
		"01 818080808001 00 00":        "time is out of range",
		"00 ffffffffffffffffff01 00":   "decimal has more than 18 digits",
		"08 0219 00":                   "decimal has more than 24 places",
		"08 1401 00":                   "decimal with 1 places ends in a zero",
		"20 00 00 0003":                "decimal with 3 places ends in a zero",

		hex.EncodeToString(negativeSize.AppendValue(nil)): "size is negative",
	} {
		before := ticker.Tick{Time: 1, Price: ticker.Int(2), Size: ticker.Int(3)}
		tick := before
		if err := tick.DecodeValue(tickertest.Unhex(stored)); err == nil || err.Error() != "decode tick: "+want {
			t.Errorf("%s: error = %v, want %s", stored, err, want)
		}
		if tick != before {
			t.Errorf("%s changed the tick to %+v", stored, tick)
		}
	}
}

func FuzzDecodeValue(f *testing.F) {
	for stored := range storedTicks {
		f.Add(tickertest.Unhex(stored))
	}
	f.Fuzz(func(t *testing.T, stored []byte) {
		var tick, again ticker.Tick
		if tick.DecodeValue(stored) != nil {
			return
		}
		if tick.Size.Sign() < 0 || tickertest.Dec(tick.Price.String()) != tick.Price {
			t.Fatalf("%x decodes to %#v", stored, tick)
		}
		if err := again.DecodeValue(tick.AppendValue(nil)); err != nil || again != tick {
			t.Fatalf("%+v comes back as %+v, %v", tick, again, err)
		}
	})
}

func BenchmarkAppendValue(b *testing.B) {
	var buf []byte
	for b.Loop() {
		buf = tickertest.TypicalTick.AppendValue(buf[:0])
	}
}

func BenchmarkDecodeValue(b *testing.B) {
	stored := tickertest.TypicalTick.AppendValue(nil)
	var tick ticker.Tick
	for b.Loop() {
		if err := tick.DecodeValue(stored); err != nil {
			b.Fatal(err)
		}
	}
}
