package ticker

import (
	"strconv"
	"time"
)

// Quote is a symbol's prices and counts, as people and other programs read it.
//
// Figures derived from prices and sizes can outgrow a [Decimal], so they are
// strings in the same plain notation. Rounding is half away from zero. Some
// fields are pointers: compare two quotes by [Quote.Row], not with ==.
type Quote struct {
	Symbol string    `json:"symbol"`
	Time   time.Time `json:"time"` // of the last tick handled, in UTC
	Last   Decimal   `json:"last"`

	// Change is exact. Its base is PrevClose, or Open if there is none.
	Change string `json:"change"`
	// ChangePct is Change in percent of the base's absolute value, so a rise
	// is positive from a negative base too. It is rounded to 4 places, and
	// nil if the base is 0.
	ChangePct *string `json:"change_pct"`
	// PrevClose is nil on a symbol's first day, unless the feed gave one.
	PrevClose *Decimal `json:"prev_close"`

	// These cover the present trading day.
	Open   Decimal `json:"open"`
	High   Decimal `json:"high"`
	Low    Decimal `json:"low"`
	Volume string  `json:"volume"` // exact
	VWAP   *string `json:"vwap"`   // rounded to 12 places; nil without volume

	// These count from the symbol's first tick.
	Ticks      uint64 `json:"ticks"`
	Upticks    uint64 `json:"upticks"`      // priced above the last tick before it
	Downticks  uint64 `json:"downticks"`    // priced below it
	OutOfOrder uint64 `json:"out_of_order"` // handled after a tick with a higher Seq
	Late       uint64 `json:"late"`         // handled after a tick of a later minute
}

// QuoteColumns returns the JSON names of a quote's fields, in the order of
// [Quote.Row].
func QuoteColumns() []string {
	return []string{
		"symbol", "time", "last", "change", "change_pct", "prev_close",
		"open", "high", "low", "volume", "vwap",
		"ticks", "upticks", "downticks", "out_of_order", "late",
	}
}

// Row returns q's fields as JSON spells them, without quotes and with "" for
// null.
func (q Quote) Row() []string {
	count := func(n uint64) string { return strconv.FormatUint(n, 10) }
	return []string{
		q.Symbol, q.Time.Format(time.RFC3339Nano), q.Last.String(), q.Change, orEmpty(q.ChangePct), spell(q.PrevClose),
		q.Open.String(), q.High.String(), q.Low.String(), q.Volume, orEmpty(q.VWAP),
		count(q.Ticks), count(q.Upticks), count(q.Downticks), count(q.OutOfOrder), count(q.Late),
	}
}

func spell(d *Decimal) string {
	if d == nil {
		return ""
	}
	return d.String()
}

func orEmpty(s *string) string {
	if s == nil {
		return ""
	}
	return *s
}
