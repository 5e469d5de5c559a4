package ticker

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// A traded symbol is one under a Market, with a clock that rings its alarm and the candles that it has closed.
type traded struct {
	symbol
	rapid.TB
	now, alarm time.Time
	closed     []Candle
}

var opening = time.Date(2025, 3, 7, 14, 30, 0, 0, time.UTC) // a Friday, before New York's clocks change

func newTraded(t rapid.TB, zone, session, keeps string) *traded {
	s := &traded{TB: t, now: opening.AddDate(1, 6, 0)}
	s.MaxAhead, s.CloseAfter = 24*time.Hour, 2*time.Second
	var errs [3]error
	s.Zone, errs[0] = time.LoadLocation(zone)
	s.Session, errs[1] = ParseSession(cmp.Or(session, "00:00-24:00"))
	s.Keeps, errs[2] = ParseKeeps(cmp.Or(keeps, DefaultKeeps().String()))
	s.must(errors.Join(errs[:]...))
	return s
}

func (s *traded) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *traded) CloseCandle(value []byte) {
	c := Candle{Symbol: "X"}
	s.must(c.DecodeValue(value))
	s.closed = append(s.closed, c)
}

func (s *traded) setAlarm() {
	if at, sooner := s.Alarm(&s.State); sooner {
		s.alarm = at
	}
}

func (s *traded) wait(d time.Duration) {
	for s.now = s.now.Add(d); !s.alarm.IsZero() && !s.alarm.After(s.now); s.setAlarm() {
		at := s.alarm
		s.alarm = time.Time{}
		s.must(s.Close(&s.State, at, s))
	}
}

func (s *traded) trade(at time.Time, price int64) []Alert {
	s.Helper()
	alerts, err := s.Market.Apply(&s.State, &Tick{Symbol: "X", Time: at.UnixNano(), Price: Int(price), Size: Int(1)}, Arrival{Stored: s.now}, s)
	s.must(err)
	s.setAlarm()
	return alerts
}

func (s *traded) served(length string) []Candle {
	s.Helper()
	l, err := ParseLength(length)
	s.must(err)
	candles, err := s.Candles("X", CandleQuery{Length: l, Now: s.now}, s.Zone, s.Rows)
	s.must(err)
	return candles
}

func brief(c Candle) string {
	return fmt.Sprint(c.Start.Format(time.RFC3339), c.Open, c.High, c.Low, c.Close, c.Ticks)
}

func briefs(candles []Candle) (all []string) {
	for _, c := range candles {
		all = append(all, brief(c))
	}
	return all
}

// want compares the candles that are served, and if they are stored the last revision of each that was closed.
func (s *traded) want(length string, want []string) {
	s.Helper()
	if got := briefs(s.served(length)); !slices.Equal(got, want) {
		s.Fatalf("%s: served\n%q, want\n%q", length, got, want)
	}
	last, stored := map[string]Candle{}, false
	for _, c := range s.closed {
		start := c.Start.Format(time.RFC3339)
		if c.length().String() == length {
			if c.Revision != last[start].Revision+1 || c.Ticks <= last[start].Ticks {
				s.Fatalf("%+v comes after %+v", c, last[start])
			}
			last[start], stored = c, true
		}
	}
	if got := slices.Sorted(slices.Values(briefs(slices.Collect(maps.Values(last))))); stored && !slices.Equal(got, want) {
		s.Fatalf("%s: closed\n%q, want\n%q", length, got, want)
	}
}

type sale struct {
	at    time.Time
	price int64
}

// model sorts sales by time, and cuts them by the wall clock.
func (s *traded) model(sales []sale, length string) []string {
	l, _ := ParseLength(length)
	var candles []Candle
	for _, p := range slices.SortedFunc(slices.Values(sales), func(a, b sale) int { return a.at.Compare(b.at) }) {
		hour, minute, second := p.at.In(s.Zone).Clock()
		sinceOpen := (hour*3600 + minute*60 + second - int(s.Session.open) + secondsPerDay) % secondsPerDay
		if l == dayLong && sinceOpen >= int(secondsPerDay-s.Session.pause) {
			continue
		}
		start := p.at.Truncate(time.Second).Add(-time.Duration(sinceOpen%int(l)) * time.Second)
		if l == dayLong {
			year, month, day := p.at.In(s.Zone).Date()
			start = time.Date(year, month, day, 0, 0, int(s.Session.open), 0, s.Zone)
			if start.After(p.at) {
				start = time.Date(year, month, day-1, 0, 0, int(s.Session.open), 0, s.Zone)
			}
		}
		price := Int(p.price)
		if n := len(candles); n == 0 || !candles[n-1].Start.Equal(start) {
			candles = append(candles, Candle{Start: start.UTC(), Open: price, High: price, Low: price})
		}
		c := &candles[len(candles)-1]
		c.High, c.Low, c.Close, c.Ticks = higher(c.High, price), lower(c.Low, price), price, c.Ticks+1
	}
	return briefs(candles)
}

func TestCandlesAreTheSameForAnyOrderAndSpeed(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		place := rapid.SampledFrom([][2]string{{"UTC", ""}, {"Asia/Kolkata", ""}, {"America/New_York", "09:00-16:10"}, {"America/Chicago", "17:00-16:00"}}).Draw(t, "place")
		s := newTraded(t, place[0], place[1], rapid.SampledFrom([]string{"", "5s:forever,1m:1y,1h:1y,1d:forever", "1m:1y,15m:1y,1d:9"}).Draw(t, "keeps"))
		spread := rapid.SampledFrom([]time.Duration{3 * time.Minute, 3 * time.Hour, 100 * time.Hour}).Draw(t, "spread")
		offsets := rapid.SliceOfNDistinct(rapid.Int64Range(0, 4000), 1, 120, rapid.ID).Draw(t, "offsets")
		if rapid.Bool().Draw(t, "nearly sorted") {
			slices.SortStableFunc(offsets, func(a, b int64) int { return cmp.Compare(a/100, b/100) })
		}
		// A live feed has ticks from the past and the future.
		s.MaxAhead = 0
		if rapid.Bool().Draw(t, "live") {
			s.now = opening.Add(spread / 2)
		}
		var sales []sale
		for _, offset := range offsets {
			p := sale{opening.Add(spread / 4000 * time.Duration(offset)), rapid.Int64Range(1, 50).Draw(t, "price")}
			s.trade(p.at, p.price)
			s.wait(rapid.SampledFrom([]time.Duration{0, 0, 0, time.Second, spread / 50}).Draw(t, "pause"))
			sales = append(sales, p)
			s.reload(t)
		}
		for _, length := range []string{"1m", "1d"} {
			if got, want := briefs(s.served(length)), s.model(sales, length); !slices.Equal(got, want) {
				t.Fatalf("%s before the close:\n%q, want\n%q", length, got, want)
			}
		}
		s.wait(200 * time.Hour)
		for _, length := range []string{"1m", "15m", "1h", "1d"} {
			s.want(length, s.model(sales, length))
		}
	})
}

func TestAYearOfMinutesGivesItsDaysEachOnceWithoutARead(t *testing.T) {
	s := newTraded(t, "America/New_York", "09:30-16:00", "")
	var sales []sale
	for day := range 250 {
		for minute := range 390 {
			p := sale{time.Date(2025, 1, 1+day, 9, 30+minute, 7, 0, s.Zone), int64(1 + (day*31+minute*17)%97)}
			s.trade(p.at, p.price)
			sales = append(sales, p)
		}
	}
	s.wait(2 * time.Second)
	if s.reads > 0 || len(s.closed) != 250*(390+7+1) {
		t.Errorf("%d reads, and %d candles closed", s.reads, len(s.closed))
	}
	s.want("1d", s.model(sales, "1d"))
	if minutes, weeks := s.served("1m"), s.served("1w"); len(minutes) < KeptCandles || len(minutes) > KeptCandles*4/3 || weeks[1].Start.In(s.Zone).Weekday() != time.Monday {
		t.Errorf("%d minutes are kept, and a week starts at %v", len(minutes), weeks[1].Start)
	}
	for _, c := range s.served("13m") {
		if c.Ticks != 13 {
			t.Fatalf("%+v is not whole", c)
		}
	}
	if rows := len(s.sorted); rows > 250*8+500 {
		t.Errorf("there are %d rows", rows)
	}
}

func TestALateTickIsNotTheLastAndFiresNoRule(t *testing.T) {
	for rule, want := range map[LateRule]string{ReviseLate: "25 20 2 0", ApplyLate: "10 10 3 1"} {
		s := newTraded(t, "UTC", "", "")
		s.Late = rule
		stop := NewRule("X", Below, Int(15))
		stop.ID = "stop"
		s.must(s.AddRule(stop, Seq{}, s))
		s.trade(opening.Add(time.Hour), 25)
		s.trade(opening, 20)
		alerts := s.trade(opening.Add(-24*time.Hour), 10)
		if q := s.Quote("X"); fmt.Sprint(q.Last, " ", q.Low, " ", q.Volume, " ", len(alerts)) != want {
			t.Errorf("rule %d: got %+v and %v, want %s", rule, q, alerts, want)
		}
	}
}

func TestAStampFromTheFutureSpoilsOneCandleOnly(t *testing.T) {
	s := newTraded(t, "UTC", "", "")
	s.now = opening
	for i := range int64(6) {
		at := s.now
		if i == 2 {
			s.trade(at.Add(20*time.Hour), 99)
		} else {
			s.trade(at, 10+i)
		}
		s.wait(30 * time.Second)
	}
	if q := s.Quote("X"); q.Late > 0 || q.Last != Int(15) || q.Volume != "6" || q.PrevClose != nil || len(s.closed) != 2 {
		t.Errorf("got %+v, and %v closed", q, briefs(s.closed))
	}
	_, err := s.Market.Apply(&s.State, &Tick{Time: s.now.Add(25 * time.Hour).UnixNano()}, Arrival{Stored: s.now}, s)
	if !errors.Is(err, ErrTooFarAhead) || s.RunsAhead() {
		t.Errorf("got %v", err)
	}
	for i := range int64(5) {
		s.trade(s.now.Add(7*time.Hour), 20+i)
		s.wait(time.Minute)
	}
	if q := s.Quote("X"); !s.RunsAhead() || q.Last != Int(24) || q.Late > 0 {
		t.Errorf("a feed that is always ahead gives %+v", q)
	}
}

func TestAHistoryOfFormat1GainsItsDaysAndHeals(t *testing.T) {
	s := newTraded(t, "UTC", "", "")
	var sales []sale
	for i := range KeptCandles + 2000 {
		p := sale{opening.Add(time.Duration(i) * time.Minute), int64(i)}
		s.applyFormat1(Tick{Time: p.at.UnixNano(), Price: Int(p.price)})
		sales = append(sales, p)
	}
	s.applyFormat1(Tick{Time: opening.AddDate(127, 0, 0).UnixNano(), Price: Int(1)})
	want := s.model(sales, "1d")[2:] // the oldest that has minutes lacks some
	if got := briefs(s.served("1d")); !slices.Equal(got[:len(got)-1], want) {
		t.Errorf("before: got %q, want %q", got, want)
	}
	next := sale{opening.AddDate(0, 1, 0), 7}
	s.trade(next.at, next.price)
	s.reload(t)
	if got, q := briefs(s.served("1d")), s.Quote("X"); !slices.Equal(got, append(want, s.model([]sale{next}, "1d")...)) || q.Late > 0 || q.Open != Int(7) {
		t.Errorf("after: got %q and %+v", got, q)
	}
	if first := s.served("4h")[0]; first.Ticks != 240 {
		t.Errorf("%+v is not whole", first)
	}
	if slices.ContainsFunc(s.sorted, func(r memoryRow) bool { return r.name[0] == pageRows }) || len(s.closed) != 3 {
		t.Errorf("old rows are left, or other candles than the last were closed: %v", briefs(s.closed))
	}
}

func TestResetAndImport(t *testing.T) {
	s := newTraded(t, "America/New_York", "09:30-16:00", "")
	s.trade(opening, 10)
	s.trade(opening.AddDate(1, 0, 0), 99)
	s.must(s.Reset(&s.State, s))
	s.trade(opening.Add(time.Second), 11)
	if q := s.Quote("X"); q.Late > 0 || q.Last != Int(11) || brief(s.served("1d")[0]) != "2025-03-07T14:30:00Z10 11 10 11 2" {
		t.Errorf("got %+v and %v", q, briefs(s.served("1d")))
	}

	var data []byte
	for _, day := range []int{7, 6} {
		var err error
		data, err = s.AppendImport(data, dayLong, OHLCV{Start: time.Date(2025, 3, day, 0, 0, 0, 0, time.UTC), Open: Int(2), High: Int(4), Low: Int(1), Close: Int(3), Volume: Int(9)})
		s.must(err)
	}
	before := s.Quote("X").Row()
	s.must(s.Import(&s.State, dayLong, data, s))
	days := s.served("1d")
	if got := briefs(days[:2]); got[0] != "2025-03-06T14:30:00Z2 4 1 3 0" || got[1] != "2025-03-07T14:30:00Z2 4 1 3 0" || days[0].VWAP != nil || !days[0].Closed {
		t.Errorf("got %+v", days)
	}
	if !slices.Equal(s.Quote("X").Row(), before) || s.served("1m")[0].Ticks != 2 {
		t.Error("the quote or the minutes have changed")
	}
	for want, c := range map[string]OHLCV{"starts at": {Start: opening.Add(time.Minute)}, "not between": {Start: opening, Open: Int(1)}} {
		if _, err := s.AppendImport(nil, hourLong, c); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestACandleOfSecondsInJSON(t *testing.T) {
	s := newTraded(t, "UTC", "", "5s:1h")
	s.trade(opening, 1)
	text, err := json.Marshal(s.served("10s")[0])
	var back Candle
	s.must(cmp.Or(err, json.Unmarshal(text, &back)))
	if !strings.Contains(string(text), `Z","interval":"10s","open"`) || back.Length != 10 || back.Ticks != 1 {
		t.Errorf("got %s and %+v", text, back)
	}
	if _, err := s.Candles("X", CandleQuery{Length: 7}, s.Zone, s.Rows); !errors.As(err, new(IntervalError)) {
		t.Errorf("got %v", err)
	}
}

func TestKeepsRefused(t *testing.T) {
	for _, text := range []string{"", "1m", "7m:1d", "90s:1d", "1w:forever", "1m:0", "1h:1m", "1m:1d,60s:2d", "1s:1,2s:1,3s:1,4s:1,5s:1,6s:1,1m:1,2m:1,3m:1"} {
		if keeps, err := ParseKeeps(text); err == nil {
			t.Errorf("%q gives %v", text, keeps)
		}
	}
}

func TestAStampFromTheFutureMakesNoTickOfADelayedFeedLate(t *testing.T) {
	s := newTraded(t, "UTC", "", "5s:1h")
	s.now = opening
	for i := range int64(10) {
		at := s.now.Add(-15 * time.Minute)
		if i == 3 {
			s.trade(at.Add(7*time.Hour), 99)
		} else {
			s.trade(at, i)
		}
		s.wait(time.Minute)
	}
	if q := s.Quote("X"); q.Late > 0 || q.Last != Int(9) || len(s.served("5s")) != 10 {
		t.Errorf("got %+v and %v", q, briefs(s.served("5s")))
	}
}

func TestAWrongStampOfThePastAgesNoCandle(t *testing.T) {
	s := newTraded(t, "UTC", "", "1m:7d")
	for i := range 200 {
		at := opening.Add(time.Duration(i) * time.Minute)
		if i == 100 {
			s.trade(at.AddDate(0, 1, 0), 99)
			s.wait(time.Minute)
			s.must(s.Reset(&s.State, s))
		} else {
			s.trade(at, 1)
		}
	}
	if got := len(s.served("1m")); got != 200 {
		t.Errorf("%d minutes are left", got)
	}
}

func TestAFirstTickFromTheNearFutureClosesOnlyItsMinute(t *testing.T) {
	s := newTraded(t, "UTC", "", "")
	s.now = opening
	s.trade(opening.Add(3*time.Second), 1)
	s.wait(2 * time.Minute)
	if len(s.closed) != 1 || s.closed[0].Interval != Minute {
		t.Errorf("got %+v", s.closed)
	}
}

func TestAResetKeepsTheRunningTotal(t *testing.T) {
	s := newTraded(t, "UTC", "", "")
	for i, total := range []int64{1000, 1010, 1020} {
		if i == 2 {
			s.must(s.Reset(&s.State, s))
			s.reload(t)
		}
		_, err := s.Market.Apply(&s.State, &Tick{Time: opening.UnixNano() + int64(i), Size: Int(total), SizeIsTotal: true}, Arrival{Stored: s.now}, s)
		s.must(err)
	}
	if day := s.served("1d")[0]; day.Volume != "1020" {
		t.Errorf("got %+v", day)
	}
}

func TestMigrationIntoASessionAndOutOfAFrozenDay(t *testing.T) {
	overnight, frozen := newTraded(t, "UTC", "17:00-16:00", ""), newTraded(t, "UTC", "", "")
	for _, s := range []*traded{overnight, frozen} {
		s.applyFormat1(Tick{Time: opening.UnixNano(), Price: Int(100)})
	}
	overnight.trade(opening.Add(4*time.Hour), 120)
	if q := overnight.Quote("X"); q.Open != Int(120) || spell(q.PrevClose) != "100" {
		t.Errorf("got %+v", q)
	}
	frozen.applyFormat1(Tick{Time: opening.AddDate(127, 0, 0).UnixNano(), Price: Int(100)})
	frozen.applyFormat1(Tick{Time: opening.Add(5 * time.Minute).UnixNano(), Price: Int(101)})
	frozen.trade(opening.Add(4*time.Minute), 102)
	frozen.reload(t)
}

func (s *traded) applyFormat1(t Tick) {
	_, err := s.State.Apply(&t, Seq{}, Seq{}, s.Zone, s)
	s.must(err)
}
