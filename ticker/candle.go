package ticker

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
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
	// Under a [Market] a late tick can still change it.
	Closed bool `json:"closed"`
	// Revision counts from 1 how often it has been closed. Only [Candle.DecodeValue] sets it.
	Revision uint64 `json:"revision,omitempty"`
	// Length is set if the interval is no whole minutes, or more than a day.
	Length Length `json:"-"`
}

// CandleColumns returns the JSON names of a candle's fields, in the order of
// [Candle.Row].
func CandleColumns() []string {
	return []string{"symbol", "start", "interval", "open", "high", "low", "close", "volume", "vwap", "ticks", "closed"}
}

// Row returns c's fields as JSON spells them, without quotes and with "" for null.
func (c Candle) Row() []string {
	return []string{
		c.Symbol, c.Start.Format(time.RFC3339), c.length().String(),
		c.Open.String(), c.High.String(), c.Low.String(), c.Close.String(), c.Volume, orEmpty(c.VWAP),
		strconv.FormatUint(c.Ticks, 10), strconv.FormatBool(c.Closed),
	}
}

func (c Candle) length() Length { return cmp.Or(c.Length, c.Interval.Length()) }

// candleJSON spells the interval from the length.
type candleJSON struct {
	Symbol string    `json:"symbol"`
	Start  time.Time `json:"start"`
	Length Length    `json:"interval"`
	*candleFields
}

type candleFields Candle

// MarshalJSON has the length as the interval.
func (c Candle) MarshalJSON() ([]byte, error) {
	return json.Marshal(candleJSON{c.Symbol, c.Start, c.length(), (*candleFields)(&c)})
}

// UnmarshalJSON is the reverse of MarshalJSON.
func (c *Candle) UnmarshalJSON(data []byte) error {
	in := candleJSON{c.Symbol, c.Start, c.length(), (*candleFields)(c)}
	err := json.Unmarshal(data, &in)
	c.Symbol, c.Start = in.Symbol, in.Start
	c.setLength(in.Length)
	return err
}

func (c *Candle) setLength(l Length) {
	c.Interval, c.Length = Interval(l/minuteLong), 0
	if l%minuteLong != 0 || l > dayLong {
		c.Length = l
	}
}

// DecodeValue sets every field but Symbol from the value of a closed candle. On an error c is unchanged.
func (c *Candle) DecodeValue(b []byte) error {
	r := reader{buf: b}
	length := Length(r.uvarint32())
	s := r.span(r.varint())
	if !length.valid() || s.revision == 0 || s.ticks == 0 {
		r.fail(errors.New("it is no closed candle"))
	}
	if err := r.finish(); err != nil {
		return fmt.Errorf("decode candle: %w", err)
	}
	*c = s.candle(c.Symbol, length)
	c.Closed, c.Revision = true, s.revision
	return nil
}

func (s *span) candle(symbol string, l Length) Candle {
	c := Candle{Symbol: symbol, Start: time.Unix(s.start, 0).UTC(), Open: s.open, High: s.high, Low: s.low, Close: s.close, Ticks: s.ticks}
	c.setLength(l)
	c.Volume, c.VWAP = s.figures(s.open, s.high, s.low, s.close)
	if s.noVWAP {
		c.VWAP = nil
	}
	return c
}
