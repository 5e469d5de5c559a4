package ticker

import (
	"cmp"
	"strconv"
	"time"
)

// A Candle sums up the ticks whose own time is in [Start, Start+Interval).
// A tick that was handled after one of a later minute is in none.
type Candle struct {
	Symbol   string    `json:"symbol"`
	Start    time.Time `json:"start"` // in UTC
	Interval Interval  `json:"interval"`

	Open   Decimal `json:"open"`
	High   Decimal `json:"high"`
	Low    Decimal `json:"low"`
	Close  Decimal `json:"close"`
	Volume string  `json:"volume"` // exact
	VWAP   *string `json:"vwap"`   // rounded to 12 places; nil without volume
	Ticks  uint64  `json:"ticks"`

	// Closed is set once the symbol has traded after the candle's end. It
	// then never changes.
	Closed bool `json:"closed"`
}

// CandleColumns returns the JSON names of a candle's fields, in the order of
// [Candle.Row].
func CandleColumns() []string {
	return []string{"symbol", "start", "interval", "open", "high", "low", "close", "volume", "vwap", "ticks", "closed"}
}

// Row returns c's fields as JSON spells them, without quotes and with "" for null.
func (c Candle) Row() []string {
	return []string{
		c.Symbol, c.Start.Format(time.RFC3339), c.Interval.String(),
		c.Open.String(), c.High.String(), c.Low.String(), c.Close.String(), c.Volume, orEmpty(c.VWAP),
		strconv.FormatUint(c.Ticks, 10), strconv.FormatBool(c.Closed),
	}
}

// A CandleQuery chooses candles. The zero value has all those of one minute.
type CandleQuery struct {
	Interval Interval
	// A candle is chosen, whole, if it starts in [Since, Until). A zero time is no bound.
	Since, Until time.Time
}

func (q CandleQuery) has(start time.Time) bool {
	return !start.Before(q.Since) && (q.Until.IsZero() || start.Before(q.Until))
}

// Candles returns the chosen candles, oldest first, and none for a time without
// trades. Those longer than a minute follow the clocks of zone: 1d is a trading day.
func (s *State) Candles(symbol string, q CandleQuery, zone *time.Location, scan Scan) ([]Candle, error) {
	interval := cmp.Or(q.Interval, Minute)
	if interval < Minute || interval > Day {
		return nil, errInterval
	}
	if s.stats.ticks == 0 {
		return nil, nil
	}
	// No more bars can have closed since then than there are minutes.
	bars, err := s.history.bars(s.stats.minute, int64(s.stats.minute)-floorDiv(q.Since.Unix(), 60), scan)
	if err != nil {
		return nil, err
	}

	var candles []Candle
	for len(bars) > 0 {
		start, whole := interval.start(bars[0].minute, zone), bars[0].bar
		for bars = bars[1:]; len(bars) > 0 && interval.start(bars[0].minute, zone) <= start; bars = bars[1:] {
			whole.merge(&bars[0].bar)
		}
		c := Candle{
			Symbol: symbol, Start: time.Unix(start, 0).UTC(), Interval: interval,
			Open: whole.open, High: whole.high, Low: whole.low, Close: whole.close,
			Ticks: whole.ticks, Closed: len(bars) > 0,
		}
		if q.has(c.Start) {
			c.Volume, c.VWAP = whole.figures(whole.open, whole.high, whole.low, whole.close)
			candles = append(candles, c)
		}
	}
	return candles, nil
}
