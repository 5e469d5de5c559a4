package ticker

import (
	"cmp"
	"fmt"
	"math/big"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func (s *symbol) candleRows(t rapid.TB, q CandleQuery) (rows [][]string) {
	t.Helper()
	candles, err := s.Candles("X", q, s.Zone, s.Rows)
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range candles {
		rows = append(rows, c.Row())
	}
	return rows
}

// modelCandles works in UTC, from all the ticks, with package big alone.
func modelCandles(history []Tick, q CandleQuery) (rows [][]string) {
	var starts []time.Time
	groups := map[time.Time][]Tick{}
	byTime := func(a, b Tick) int { return cmp.Compare(a.Time, b.Time) }
	for _, t := range slices.SortedStableFunc(slices.Values(history), byTime) {
		at := time.Unix(0, t.Time).UTC()
		start := at.Truncate(time.Duration(q.Interval) * time.Minute)
		groups[start] = append(groups[start], t)
		if len(groups[start]) == 1 {
			starts = append(starts, start)
		}
	}
	for i, start := range starts {
		if start.Before(q.Since) || !q.Until.IsZero() && !start.Before(q.Until) {
			continue
		}
		var prices []*big.Rat
		volume, turnover, vwap := new(big.Rat), new(big.Rat), ""
		for _, t := range groups[start] {
			price, size := exact(t.Price.String()), exact(t.Size.String())
			prices = append(prices, price)
			volume.Add(volume, size)
			turnover.Add(turnover, size.Mul(size, price))
		}
		if volume.Sign() != 0 {
			vwap = rounded(turnover.Quo(turnover, volume), 12)
		}
		rows = append(rows, []string{
			"X", start.Format(time.RFC3339), q.Interval.String(),
			rounded(prices[0], 12), rounded(slices.MaxFunc(prices, (*big.Rat).Cmp), 12),
			rounded(slices.MinFunc(prices, (*big.Rat).Cmp), 12), rounded(prices[len(prices)-1], 12),
			rounded(volume, 12), vwap, fmt.Sprint(len(prices)), fmt.Sprint(i < len(starts)-1),
		})
	}
	return rows
}

func TestCandlesAgreeWithModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		history := rapid.SliceOfN(ticks, 1, 60).Draw(t, "history")
		s, at := newSymbol(), rapid.SampledFrom([]int64{-600e9, 1740103200e9}).Draw(t, "start")
		for i := range history {
			at += rapid.SampledFrom([]int64{0, 1, -1, 30e9, 60e9, -90e9, 7 * 60e9, 20 * 3600e9}).Draw(t, "step")
			history[i].Time = at
			s.apply(history[i], 0)
			s.reload(t)
		}
		bound := func(name string) time.Time {
			if rapid.Bool().Draw(t, "no "+name) {
				return time.Time{}
			}
			return time.Unix(0, rapid.SampledFrom(history).Draw(t, name).Time)
		}
		q := CandleQuery{Interval: rapid.SampledFrom([]Interval{Minute, 5, Hour, Day}).Draw(t, "interval"), Since: bound("since"), Until: bound("until")}
		if got, want := s.candleRows(t, q), modelCandles(history, q); !slices.EqualFunc(got, want, slices.Equal) {
			t.Fatalf("candles\n got %q\nwant %q", got, want)
		}
	})
}

func TestOnlyTheLatestCandlesAreKept(t *testing.T) {
	s, history := newSymbol(), make([]Tick, 2*KeptCandles)
	for i := range history {
		history[i] = Tick{Time: int64(i) * 3600e9, Price: Int(int64(i)), Size: Int(100)}
		s.apply(history[i], 0)
	}
	if s.reads != 0 {
		t.Errorf("%d reads of rows", s.reads)
	}
	q := CandleQuery{Interval: Minute}
	got := s.candleRows(t, q)
	want := modelCandles(history[len(history)-max(len(got), KeptCandles+1):], q)
	if len(got) > KeptCandles*4/3 || !slices.EqualFunc(got, want, slices.Equal) {
		t.Errorf("got %d candles from %q, want %d from %q", len(got), got[0], len(want), want[0])
	}
	stored := 0
	for range s.Rows(candleRowName(minuteLong, startOfTime), candleRowName(minuteLong+1, startOfTime)) {
		stored++ // these minutes are so far apart that each has a row
	}
	if stored > len(got)+2*barsInRow {
		t.Errorf("the rows still hold %d candles", stored)
	}
}

func TestCandlesAreThoseOfTheStateWhileRowsMoveOn(t *testing.T) {
	s := newSymbol()
	var earlier State
	for i := range int64(200) {
		s.apply(Tick{Time: i * 60e9, Price: Int(i)}, 0)
		if i == 99 {
			earlier = s.State
		}
	}
	s.State = earlier
	if got := s.candleRows(t, CandleQuery{}); len(got) != 100 || got[99][3] != "99" {
		t.Errorf("got %q", got)
	}
}

func TestLongCandlesFollowTheZone(t *testing.T) {
	for _, tc := range awkwardDays {
		s := newSymbol()
		var date time.Time
		s.Zone, date = zoneAndDate(t, tc.zone, tc.date)
		var dates []string
		for at := date.Add(-48 * time.Hour); at.Before(date.Add(48 * time.Hour)); at = at.Add(20 * time.Minute) {
			s.apply(Tick{Time: at.UnixNano()}, 0)
			dates = append(dates, at.In(s.Zone).Format(time.DateOnly))
		}
		days, err := s.Candles("X", CandleQuery{Interval: Day}, s.Zone, s.Rows)
		slices.Sort(dates)
		if err != nil || len(days) != len(slices.Compact(dates)) {
			t.Fatalf("%v: days %v, %v", tc, days, err)
		}
		for i, day := range days {
			date, before := day.Start.In(s.Zone).Format(time.DateOnly), day.Start.Add(-time.Second).In(s.Zone).Format(time.DateOnly)
			if date != dates[i] || before == date {
				t.Errorf("%v: %s starts at %v", tc, dates[i], day.Start.In(s.Zone))
			}
		}
		hours, _ := s.Candles("X", CandleQuery{Interval: Hour}, s.Zone, s.Rows)
		if i := slices.IndexFunc(hours, func(c Candle) bool { return c.Ticks > 3 }); i >= 0 {
			t.Errorf("%v: an hour has more than an hour's ticks: %v", tc, hours[i])
		}
	}
}

func TestParseInterval(t *testing.T) {
	for text, want := range map[string]string{"1m": "1m", "60s": "1m", "1h30m": "90m", "120m": "2h", "24h": "1d", "1d": "1d"} {
		if got, err := ParseInterval(text); err != nil || got.String() != want {
			t.Errorf("%s is %v, %v, want %s", text, got, err, want)
		}
	}
	for _, text := range []string{"", "5", "0m", "-5m", "90s", "25h", "2d"} {
		if got, err := ParseInterval(text); err == nil {
			t.Errorf("%q is taken for %v", text, got)
		}
	}
}

func TestDamagedCandlesAreAnError(t *testing.T) {
	s := newSymbol()
	for i := range int64(100) {
		s.apply(Tick{Time: i * 60e9}, 0)
	}
	s.sorted[0].value = s.sorted[0].value[:len(s.sorted[0].value)-1]
	if _, err := s.Candles("X", CandleQuery{}, s.Zone, s.Rows); err == nil {
		t.Error("a row that is cut short was read")
	}
}
