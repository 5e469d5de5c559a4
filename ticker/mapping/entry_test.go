package mapping

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/ticklane/ticklane/ticker"
	_ "github.com/ticklane/ticklane/ticker/internal/tickertest" // which seeds the properties
)

func entry(pairs ...string) *Entry { return &Entry{Fields: pairs, Stored: time.Now()} }

func TestEntry(t *testing.T) {
	const nested = "symbol=data.code,price=data.last"
	for _, c := range []struct {
		name, fields, where string
		entry               []string
		want, wantErr       string // the tick as AppendEntry spells it; neither if filtered
	}{
		{name: "least", entry: []string{"symbol", " BBCA ", "price", "9875", "size", ""}, want: "symbol BBCA price 9875"},
		{
			name:  "most",
			entry: []string{"symbol", "WTI", "price", "-37.63", "size", "3.844E-5", "time", "1709649002123", "prev_close", "0"},
			want:  "symbol WTI price -37.63 size 0.00003844 time 2024-03-05T14:30:02.123Z prev_close 0",
		},
		{
			name: "JSON numbers keep every digit", fields: nested + ",time=data.at.0",
			entry: []string{"data", `{"code":"BBCA","last":123456.789012345678,"at":[1709649002123456789]}`},
			want:  "symbol BBCA price 123456.789012345678 time 2024-03-05T14:30:02.123456789Z",
		},
		{name: "a dot in a field's own name", fields: "price=a.b", entry: []string{"symbol", "X", "a.b", "1", "a", `{"b":2}`}, want: "symbol X price 1"},
		{name: "a path is no pattern", fields: "price=a.p*", entry: []string{"symbol", "X", "a", `{"px":1,"p*":2}`}, want: "symbol X price 2"},
		{name: "date and time", fields: "time=d+t", entry: []string{"symbol", "X", "price", "1", "d", "20240305", "t", "093000"}, want: "symbol X price 1 time 2024-03-05T09:30:00Z"},
		{name: "none", fields: "size=none", entry: []string{"symbol", "X", "price", "1", "size", "L", "none", "5"}, want: "symbol X price 1"},
		{name: "an optional field", fields: "size=q?", entry: []string{"symbol", "X", "price", "1", "q", "5"}, want: "symbol X price 1 size 5"},
		{name: "no optional field", fields: "size=q?", entry: []string{"symbol", "X", "price", "1", "size", "5"}, want: "symbol X price 1"},
		{name: "kept", where: "type=E,m.live=true", entry: []string{"type", "E", "m", `{"live":true}`, "symbol", "X", "price", "1"}, want: "symbol X price 1"},
		{name: "one condition fails", where: "type=E,board=RG", entry: []string{"type", "e", "board", "RG", "price", "junk"}},
		{name: "the condition's field is absent", where: "type=E", entry: []string{"symbol", "X", "price", "1"}},

		{name: "no symbol", entry: []string{"price", "1"}, wantErr: `field "symbol": no symbol`},
		{name: "null price", fields: nested, entry: []string{"data", `{"code":"X","last":null}`}, wantErr: `field "data.last": no price`},
		{name: "cut JSON", fields: nested, entry: []string{"data", `{"code":"X","last":98`}, wantErr: `field "data" is not valid JSON`},
		{name: "huge JSON", fields: nested, entry: []string{"data", strings.Repeat("[", maxJSON+1)}, wantErr: "over the limit of 1 MiB"},
		{name: "long symbol", entry: []string{"symbol", strings.Repeat("X", maxSymbol+1), "price", "1"}, wantErr: "over the limit of 1024"},
		{name: "comma", entry: []string{"symbol", "X", "price", "9,875"}, wantErr: `field "price": "9,875"`},
		{name: "negative size", entry: []string{"symbol", "X", "price", "1", "size", "-2"}, wantErr: `field "size": size -2 is negative`},
		{name: "bad close", entry: []string{"symbol", "X", "price", "1", "prev_close", "NaN"}, wantErr: `field "prev_close": "NaN"`},
		{name: "ambiguous date", entry: []string{"symbol", "X", "price", "1", "time", "01/02/2024"}, wantErr: "the day or the month first"},
	} {
		t.Run(c.name, func(t *testing.T) {
			var tick ticker.Tick
			ok, err := mustParse(t, c.fields, c.where).Entry(entry(c.entry...), &tick)
			got := ""
			if ok {
				got = strings.Join(AppendEntry(nil, &tick), " ")
			}
			if got != c.want || c.wantErr == "" && err != nil {
				t.Errorf("got %q, %v, want %q", got, err, c.want)
			}
			if c.wantErr != "" {
				wantError(t, err, c.wantErr)
			}
		})
	}
}

func TestEntryReadsBackAppendEntry(t *testing.T) {
	decimal := func(t *rapid.T, least int64) ticker.Decimal {
		d, err := ticker.ParseDecimal(fmt.Sprintf("%de-%d", rapid.Int64Range(least, 1e18-1).Draw(t, "digits"), rapid.IntRange(0, 12).Draw(t, "places")))
		if err != nil {
			t.Fatal(err)
		}
		return d
	}
	rapid.Check(t, func(t *rapid.T) {
		want := ticker.Tick{Symbol: rapid.StringMatching(`[!-~]{1,12}`).Draw(t, "symbol"), Price: decimal(t, 1-1e18), Size: decimal(t, 0)}
		want.HasTime = rapid.Bool().Draw(t, "has time")
		if want.HasTime {
			want.Time = rapid.Int64().Draw(t, "time")
		}
		want.HasPrevClose = rapid.Bool().Draw(t, "has close")
		if want.HasPrevClose {
			want.PrevClose = decimal(t, 1-1e18)
		}
		got := ticker.Tick{Time: 1, HasTime: true, PrevClose: ticker.Int(1), HasPrevClose: true}
		if ok, err := (Spec{}).Entry(entry(AppendEntry(nil, &want)...), &got); !ok || got != want {
			t.Fatalf("got %+v, %v, want %+v", got, err, want)
		}
	})
}

func BenchmarkEntry(b *testing.B) {
	for name, c := range map[string]struct {
		fields string
		entry  []string
	}{
		"plain": {"", []string{"symbol", "BBCA", "price", "9875", "size", "1200", "time", "2024-03-05T14:30:02.123Z"}},
		"JSON":  {"symbol=data.code,price=data.last", []string{"data", `{"code":"BBCA","last":9875,"board":"RG"}`}},
	} {
		b.Run(name, func(b *testing.B) {
			r, e := new(mustParse(b, c.fields, "")).NewEntryReader(), entry(c.entry...)
			var tick ticker.Tick
			for b.Loop() {
				if ok, err := r.Read(e, &tick, nil); !ok {
					b.Fatal(err)
				}
			}
		})
	}
}

func (s Spec) Entry(e *Entry, t *ticker.Tick) (ok bool, err error) {
	return s.NewEntryReader().Read(e, t, func(string) {})
}

func TestNoEntryShowsHowAnotherWritesItsDates(t *testing.T) {
	r := new(Spec).NewEntryReader()
	read := func(date string) error {
		_, err := r.Read(entry("symbol", "X", "price", "1", "time", date), new(ticker.Tick), nil)
		return err
	}
	if err := read("31/01/2024 10:00"); err != nil {
		t.Fatal(err)
	}
	wantError(t, read("01/02/2024 10:00"), "the day or the month first")
}
