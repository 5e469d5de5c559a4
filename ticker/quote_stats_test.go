package ticker

import (
	"encoding/json"
	"fmt"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
	_ "time/tzdata" // the tests must not depend on the host's zones

	"pgregory.net/rapid"
)

func trade(at, price, size string) Tick {
	parsed, err := time.Parse(time.RFC3339, at)
	if err != nil {
		panic(err)
	}
	return Tick{Time: parsed.UnixNano(), HasTime: true, Price: dec(price), Size: dec(size)}
}

func withPrevClose(t Tick, price string) Tick {
	t.PrevClose, t.HasPrevClose = dec(price), true
	return t
}

func statsOf(ticks ...Tick) (st stats) {
	for i := range ticks {
		st.apply(&ticks[i], Seq{Major: uint64(i)}, calendar{zone: time.UTC}, ApplyLate)
	}
	return st
}

func TestQuote(t *testing.T) {
	const mon, tue, most = "2025-02-24T09:00:00Z", "2025-02-25T09:00:00Z", "999999999999999999"
	for name, tc := range map[string]struct {
		ticks []Tick
		want  string
	}{
		"no ticks": {nil, "time=0001-01-01T00:00:00Z ticks=0 last=0 change=0 change_pct= volume=0 vwap="},
		"a first day is measured from its open": {
			[]Tick{trade(mon, "300", "1"), trade(mon, "302", "2")},
			"prev_close= change=2 change_pct=0.6667 vwap=301.333333333333 upticks=1",
		},
		"a later day is measured from the last close": {
			[]Tick{trade(mon, "10", "5"), trade(mon, "8", "5"), trade(tue, "9", "0")},
			"prev_close=8 change=1 open=9 high=9 low=9 volume=0 vwap= ticks=3 upticks=1 downticks=1",
		},
		"an earlier day counts in the present one": {
			[]Tick{trade(tue, "10", "1"), trade(mon, "8", "1"), trade(tue, "9", "1")},
			"prev_close= open=10 low=8 volume=3 late=1",
		},
		"the feed's close wins after a split": {
			[]Tick{trade(mon, "36600", "1"), withPrevClose(trade(tue, "7525", "1"), "7325")},
			"prev_close=7325 change=200 change_pct=2.7304",
		},
		"a rise from a negative base is positive": {
			[]Tick{trade(mon, "-40", "3"), trade(mon, "-30", "1")},
			"change=10 change_pct=25 vwap=-37.5",
		},
		"a base of zero has no percentage": {[]Tick{trade(mon, "0", "1"), trade(mon, "5", "1")}, "change=5 change_pct="},
		"a tiny fall is not minus zero":    {[]Tick{trade(mon, "1", "0"), trade(mon, "0.9999999", "0")}, "change_pct=0"},
		"halves round away from zero":      {[]Tick{trade(mon, "1", "0"), trade(mon, "0.9999995", "0")}, "change_pct=-0.0001"},
		"a negative size is none":          {[]Tick{trade(mon, "1", "-5")}, "volume=0 vwap="},
		"figures outgrow a decimal": {
			[]Tick{trade(mon, "1e-12", "1e-12"), trade(mon, most, most), trade(mon, most, most)},
			"change=999999999999999998.999999999999 volume=1999999999999999998.000000000001",
		},
	} {
		st := statsOf(tc.ticks...)
		row := st.quote("X").Row()
		for field := range strings.FieldsSeq(tc.want) {
			column, want, _ := strings.Cut(field, "=")
			if got := row[slices.Index(QuoteColumns(), column)]; got != want {
				t.Errorf("%s: %s = %q, want %q", name, column, got, want)
			}
		}
	}
}

func TestQuoteJSONMatchesItsRow(t *testing.T) {
	const firstCount = 11
	for _, st := range []stats{{}, statsOf(withPrevClose(trade("2025-02-21T09:00:00.25+07:00", "9025", "1.5"), "9000"))} {
		quote := st.quote("BBCA")
		var fields []string
		for i, cell := range quote.Row() {
			if cell == "" {
				cell = "null"
			} else if i < firstCount {
				cell = `"` + cell + `"`
			}
			fields = append(fields, fmt.Sprintf("%q:%s", QuoteColumns()[i], cell))
		}
		want := "{" + strings.Join(fields, ",") + "}"
		if got, err := json.Marshal(quote); err != nil || string(got) != want {
			t.Errorf("JSON = %s, %v\nwant   %s", got, err, want)
		}
	}
}

// modelRow computes a quote from a whole history, the slow and obvious way.
func modelRow(history []Tick, seqs []Seq, zone *time.Location) []string {
	var (
		today, prevClose                     string
		prices                               []*big.Rat
		volume, turnover                     *big.Rat
		upticks, downticks, outOfOrder, late int
	)
	for i, t := range history {
		at, price, size := time.Unix(0, t.Time), exact(t.Price.String()), exact(t.Size.String())
		if date := at.In(zone).Format(time.DateOnly); date > today {
			today, prices, volume, turnover = date, nil, new(big.Rat), new(big.Rat)
			if i > 0 {
				prevClose = history[i-1].Price.String()
			}
		}
		if t.HasPrevClose {
			prevClose = t.PrevClose.String()
		}
		prices = append(prices, price)
		volume.Add(volume, size)
		turnover.Add(turnover, new(big.Rat).Mul(price, size))

		switch price.Cmp(exact(history[max(i-1, 0)].Price.String())) {
		case +1:
			upticks++
		case -1:
			downticks++
		}
		if slices.ContainsFunc(seqs[:i], func(s Seq) bool {
			return slices.Compare([]uint64{s.Major, s.Minor}, []uint64{seqs[i].Major, seqs[i].Minor}) > 0
		}) {
			outOfOrder++
		}
		if slices.ContainsFunc(history[:i], func(u Tick) bool { return at.Before(time.Unix(0, u.Time).Truncate(time.Minute)) }) {
			late++
		}
	}

	base, last := prices[0], prices[len(prices)-1]
	if prevClose != "" {
		base = exact(prevClose)
	}
	change := new(big.Rat).Sub(last, base)
	ratio := func(a, b *big.Rat, places int) string {
		if b.Sign() == 0 {
			return ""
		}
		return rounded(new(big.Rat).Quo(a, new(big.Rat).Abs(b)), places)
	}
	return []string{
		"X", time.Unix(0, history[len(history)-1].Time).UTC().Format(time.RFC3339Nano),
		rounded(last, 12), rounded(change, 12), ratio(new(big.Rat).Mul(change, exact("100")), base, 4), prevClose,
		rounded(prices[0], 12), rounded(slices.MaxFunc(prices, (*big.Rat).Cmp), 12), rounded(slices.MinFunc(prices, (*big.Rat).Cmp), 12),
		rounded(volume, 12), ratio(turnover, volume, 12),
		fmt.Sprint(len(history)), fmt.Sprint(upticks), fmt.Sprint(downticks), fmt.Sprint(outOfOrder), fmt.Sprint(late),
	}
}

// awkwardDays are dates near which a zone's midnight is hard to find.
var awkwardDays = []struct{ zone, date string }{
	{"UTC", "1970-01-01"},
	{"Asia/Jakarta", "2025-02-21"},
	{"America/New_York", "2025-03-09"},  // 23 hours
	{"America/New_York", "2025-11-02"},  // 25 hours
	{"America/Sao_Paulo", "2018-11-04"}, // no midnight
	{"America/Sao_Paulo", "2019-02-17"}, // back from midnight
	{"America/Havana", "2024-11-03"},    // two midnights
	{"America/St_Johns", "2006-10-29"},  // back from 00:01 into the day before
	{"Pacific/Apia", "2011-12-30"},      // a date that was skipped
}

func zoneAndDate(tb testing.TB, zone, date string) (*time.Location, time.Time) {
	tb.Helper()
	loc, err := time.LoadLocation(zone)
	if err != nil {
		tb.Fatal(err)
	}
	return loc, time.Unix(0, trade(date+"T00:00:00Z", "0", "0").Time)
}

func TestDayEndsWhenTheDateChanges(t *testing.T) {
	for _, tc := range awkwardDays {
		zone, date := zoneAndDate(t, tc.zone, tc.date)
		var seconds []int64
		var dates []string
		for d := -48 * time.Hour; d <= 48*time.Hour; d += 30 * time.Minute {
			for _, at := range []time.Time{date.Add(d - time.Second), date.Add(d)} {
				seconds, dates = append(seconds, at.Unix()), append(dates, at.In(zone).Format(time.DateOnly))
			}
		}
		for i, opened := range seconds {
			day := dayOf(opened, calendar{zone: zone})
			for j, second := range seconds {
				if got := day.before(second, calendar{zone: zone}); got != (dates[i] < dates[j]) {
					t.Fatalf("%v: the day of %d (%s) is before %d (%s): %t", zone, opened, dates[i], second, dates[j], got)
				}
			}
		}
	}
}

func TestStatsAgreeWithModel(t *testing.T) {
	for _, tc := range awkwardDays {
		t.Run(tc.zone+"/"+tc.date, func(t *testing.T) {
			zone, date := zoneAndDate(t, tc.zone, tc.date)
			rapid.Check(t, func(t *rapid.T) {
				history := rapid.SliceOfN(ticks, 1, 20).Draw(t, "history")
				spread := rapid.SampledFrom([]int64{0, 1, 90e9, 48 * 3600e9}).Draw(t, "spread")
				seqs := make([]Seq, len(history))
				var st stats
				for i := range history {
					if spread > 0 { // else anywhere in the int64 range
						history[i].Time = date.UnixNano() + rapid.Int64Range(-spread, spread).Draw(t, "offset")
					}
					seqs[i] = Seq{rapid.Uint64Max(3).Draw(t, "major"), rapid.Uint64().Draw(t, "minor")}
					st.apply(&history[i], seqs[i], calendar{zone: zone}, ApplyLate)

					stored := appendStats(nil, &st)
					var loaded stats
					if err := loaded.load(stored); err != nil || loaded != st {
						t.Fatalf("%+v is loaded as %+v, %v", st, loaded, err)
					}
				}
				if got, want := st.quote("X").Row(), modelRow(history, seqs, zone); !slices.Equal(got, want) {
					t.Fatalf("quote\n got %q\nwant %q", got, want)
				}
			})
		})
	}
}

func TestSumHoldsTheLargestProducts(t *testing.T) {
	for _, price := range []int64{maxCoef, -maxCoef} {
		var s sum
		s.addProduct(Int(price), Int(maxCoef))
		for range 55 {
			s.addWords(s[0], s[1], s[2], s[3])
		}
		want := exact(fmt.Sprint(price, "e24")).Num()
		want.Mul(want, big.NewInt(maxCoef)).Lsh(want, 55)
		if s.bigInt().Cmp(want) != 0 {
			t.Errorf("2^55 products = %v, want %v", s.bigInt(), want)
		}
	}
}

func TestHotPathsDoNotAllocate(t *testing.T) {
	zone, _ := zoneAndDate(t, "America/New_York", "2025-03-09")
	tick, buf := typicalTick, make([]byte, 0, 256)
	var st stats
	allocs := testing.AllocsPerRun(100, func() {
		tick.Time += 5 * 3600e9
		tick.Price, _ = ParseDecimal("12.509999999999999")
		buf = tick.AppendValue(buf[:0])
		if err := tick.DecodeValue(buf); err != nil {
			t.Fatal(err)
		}
		st.apply(&tick, Seq{}, calendar{zone: zone}, ApplyLate)
		buf = appendStats(buf[:0], &st)
		if err := st.load(buf); err != nil {
			t.Fatal(err)
		}
	})
	if allocs != 0 {
		t.Errorf("%v allocations a tick", allocs)
	}
}

func BenchmarkApply(b *testing.B) {
	for name, format := range map[string]string{"whole": "%d", "cents": "%de-2"} {
		b.Run(name, func(b *testing.B) {
			zone, _ := zoneAndDate(b, "Asia/Jakarta", "2025-02-21")
			rng := rand.New(rand.NewPCG(1, 2))
			stream := new([1 << 14]Tick)
			for i := range stream {
				stream[i] = typicalTick
				stream[i].Price = dec(fmt.Sprintf(format, 9000+25*rng.IntN(3)))
			}
			var st stats
			for i := uint64(0); b.Loop(); i++ {
				st.apply(&stream[i%uint64(len(stream))], Seq{Minor: i}, calendar{zone: zone}, ApplyLate)
			}
		})
	}
}
