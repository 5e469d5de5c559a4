package ticker

import (
	"errors"
	"strconv"
	"time"
)

// A Candle sums up the ticks whose own time is in [Start, Start+Interval).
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

	// Closed is set once the symbol has traded after the candle's end, or the clock has closed it.
	// A late tick can still change it.
	Closed bool `json:"closed"`
	// Revision counts from 1 how often it has been closed. It is set only in the output of closed candles.
	Revision uint64 `json:"revision,omitempty"`
}

// CandleColumns returns the JSON names of a candle's fields, in the order of [Candle.Row].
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

// ErrIntervalNotStored is wrapped by the error for a query whose interval is no multiple of a stored one.
var ErrIntervalNotStored = errors.New("cannot be made from those that are stored")

// An OHLCV is a bar from elsewhere.
type OHLCV struct {
	// Start may be any time of a daily bar's date, in the zone that it has.
	Start                          time.Time
	Open, High, Low, Close, Volume Decimal
	// VWAP is nil if it is not known.
	VWAP *Decimal
}
