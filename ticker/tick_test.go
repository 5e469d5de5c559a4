package ticker

import (
	"encoding/hex"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func unhex(s string) []byte {
	b, err := hex.DecodeString(strings.ReplaceAll(s, " ", ""))
	if err != nil {
		panic(err)
	}
	return b
}

var ticks = rapid.Custom(func(t *rapid.T) Tick {
	tick := Tick{Price: decimals.Draw(t, "price"), Size: decimals.Draw(t, "size")}
	tick.Size.coef = int64(tick.Size.magnitude())
	tick.HasTime = rapid.Bool().Draw(t, "has time")
	if tick.HasTime {
		unit := rapid.SampledFrom([]int64{1, 1e3, 1e6, 1e9}).Draw(t, "unit")
		tick.Time = rapid.Int64().Draw(t, "time") / unit * unit
	}
	tick.HasPrevClose = rapid.IntRange(0, 7).Draw(t, "has prev close") == 7
	if tick.HasPrevClose {
		tick.PrevClose = decimals.Draw(t, "prev close")
	}
	return tick
})

// storedTicks pins the stored format.
var storedTicks = map[string]Tick{
	"00 00 00":               {},
	"01 01 02 00":            {Time: -1e9, HasTime: true, Price: Int(1)},
	"02 d00e d08c01 f403":    {Time: 936e6, HasTime: true, Price: Int(9000), Size: Int(500)},
	"13 04 00 0501":          {Time: 2e3, HasTime: true, Size: dec("0.5")},
	"2c 0e e53a02 01 d80400": {Time: 7, HasTime: true, Price: dec("-37.63"), Size: Int(1), PrevClose: Int(300), HasPrevClose: true},
}

func TestTickStoredFormat(t *testing.T) {
	for stored, want := range storedTicks {
		if got := want.AppendValue(nil); string(got) != string(unhex(stored)) {
			t.Errorf("%+v is stored as %x, want %s", want, got, stored)
		}
		var got Tick
		if err := got.DecodeValue(unhex(stored)); err != nil || got != want {
			t.Errorf("%s decodes to %+v, %v, want %+v", stored, got, err, want)
		}
	}
}

func TestTickSurvivesStorage(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want, got := ticks.Draw(t, "tick"), ticks.Draw(t, "overwritten")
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
	negativeSize := Tick{Size: Int(-1)}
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
		before := Tick{Time: 1, Price: Int(2), Size: Int(3)}
		tick := before
		if err := tick.DecodeValue(unhex(stored)); err == nil || err.Error() != "decode tick: "+want {
			t.Errorf("%s: error = %v, want %s", stored, err, want)
		}
		if tick != before {
			t.Errorf("%s changed the tick to %+v", stored, tick)
		}
	}
}

func FuzzDecodeValue(f *testing.F) {
	for stored := range storedTicks {
		f.Add(unhex(stored))
	}
	f.Fuzz(func(t *testing.T, stored []byte) {
		var tick, again Tick
		if tick.DecodeValue(stored) != nil {
			return
		}
		if tick.Size.Sign() < 0 || dec(tick.Price.String()) != tick.Price {
			t.Fatalf("%x decodes to %#v", stored, tick)
		}
		if err := again.DecodeValue(tick.AppendValue(nil)); err != nil || again != tick {
			t.Fatalf("%+v comes back as %+v, %v", tick, again, err)
		}
	})
}

var typicalTick = Tick{Time: 1_740_103_200_123e6, HasTime: true, Price: Int(9025), Size: Int(1500)}

func BenchmarkAppendValue(b *testing.B) {
	var buf []byte
	for b.Loop() {
		buf = typicalTick.AppendValue(buf[:0])
	}
}

func BenchmarkDecodeValue(b *testing.B) {
	stored := typicalTick.AppendValue(nil)
	var tick Tick
	for b.Loop() {
		if err := tick.DecodeValue(stored); err != nil {
			b.Fatal(err)
		}
	}
}
