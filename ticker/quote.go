package ticker

import (
	"fmt"
	"math/big"
	"strconv"
	"strings"
	"time"
)

// pctPlaces is where a percentage is rounded.
const pctPlaces = 4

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
	Upticks    uint64 `json:"upticks"`      // priced above the tick handled before
	Downticks  uint64 `json:"downticks"`    // priced below it
	OutOfOrder uint64 `json:"out_of_order"` // handled after a tick with a higher Seq
	Late       uint64 `json:"late"`         // handled after a tick of a later minute
}

func (st *stats) quote(symbol string) Quote {
	q := Quote{
		Symbol: symbol, Last: st.last,
		Open: st.open, High: st.high, Low: st.low,
		Ticks: st.ticks, Upticks: st.upticks, Downticks: st.downticks,
		OutOfOrder: st.outOfOrder, Late: st.late,
	}
	if st.ticks > 0 {
		q.Time = time.Unix(0, st.time).UTC()
	}

	if st.hasPrevClose {
		q.PrevClose = new(st.prevClose)
	}
	places := int(max(st.last.places, st.base().places))
	base := st.base().scaled(places)
	change := st.last.scaled(places)
	q.Change = formatUnits(change.Sub(change, base), places)
	if base.Sign() != 0 {
		q.ChangePct = new(formatUnits(quotient(change.Mul(change, bigPow10(2+pctPlaces)), base.Abs(base)), pctPlaces))
	}

	q.Volume, q.VWAP = st.figures(st.open, st.high, st.low, st.last)
	return q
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

func (d Decimal) rat() *big.Rat {
	r := big.NewRat(d.coef, int64(pow10[min(d.places, maxPlaces)]))
	if d.Fine() {
		r.Quo(r, big.NewRat(int64(pow10[d.places-maxPlaces]), 1))
	}
	return r
}

// scaled returns d in units of 10^-places, which must be whole.
func (d Decimal) scaled(places int) *big.Int {
	n := big.NewInt(d.coef)
	return n.Mul(n, bigPow10(places-int(d.places)))
}

func bigPow10(n int) *big.Int {
	p := new(big.Int).SetUint64(pow10[min(n, maxPlaces)])
	if n > maxPlaces {
		p.Mul(p, bigPow10(n-maxPlaces))
	}
	return p
}

// quotient returns n/d for a positive d, rounded half away from zero.
func quotient(n, d *big.Int) *big.Int {
	q, rest := new(big.Int).QuoRem(n, d, new(big.Int))
	if rest.Lsh(rest, 1).CmpAbs(d) >= 0 {
		q.Add(q, big.NewInt(int64(n.Sign())))
	}
	return q
}

// formatUnits spells n × 10^-places like a Decimal.
func formatUnits(n *big.Int, places int) string {
	digits, negative := strings.CutPrefix(n.String(), "-")
	digits = strings.Repeat("0", max(0, places+1-len(digits))) + digits
	text, fraction := digits[:len(digits)-places], strings.TrimRight(digits[len(digits)-places:], "0")
	if fraction != "" {
		text += "." + fraction
	}
	if negative {
		return "-" + text
	}
	return text
}

// AppendQuote appends the quote as a record's value, which [Quote.DecodeValue] reads.
func (s *State) AppendQuote(dst []byte) []byte { return appendStats(dst, &s.stats) }

// DecodeValue sets every field but Symbol from what [State.AppendQuote] wrote. On an error q is unchanged.
func (q *Quote) DecodeValue(b []byte) error {
	r := reader{buf: b}
	st := r.stats()
	if err := r.finish(); err != nil {
		return fmt.Errorf("decode quote: %w", err)
	}
	*q = st.quote(q.Symbol)
	return nil
}
