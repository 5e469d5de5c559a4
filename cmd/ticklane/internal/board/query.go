package board

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/ticklane/ticklane/ticker"
)

// An Order is a way to sort quotes. Those that are level in it go by symbol.
type Order string

// The orders put the highest first, but for BySymbol and ByFall. A change counts in percent.
const (
	BySymbol Order = "symbol"
	ByTicks  Order = "ticks"
	ByVolume Order = "volume"
	ByChange Order = "change"
	ByFall   Order = "fall"
)

// Orders lists them, the default first.
var Orders = []Order{BySymbol, ByTicks, ByVolume, ByChange, ByFall}

// Keys are what a quote is found and sorted by.
type Keys struct {
	Symbol, folded        string
	ticks, volume, change float64
}

// KeysOf returns those of q.
func KeysOf(q *ticker.Quote) Keys {
	return Keys{q.Symbol, strings.ToUpper(q.Symbol), float64(q.Ticks), roughly(q.Volume), roughly(orBlank(q.ChangePct))}
}

// A Place is where a quote comes in an order. The zero place is before the first.
type Place struct {
	rank   float64
	symbol string
}

func (o Order) rank() func(*Keys) float64 {
	switch o {
	case ByTicks:
		return func(k *Keys) float64 { return -k.ticks }
	case ByVolume:
		return func(k *Keys) float64 { return -k.volume }
	case ByChange:
		return func(k *Keys) float64 { return -k.change }
	case ByFall:
		return func(k *Keys) float64 { return k.change }
	default:
		return func(*Keys) float64 { return 0 }
	}
}

func (p Place) compare(other Place) int {
	if p.rank != other.rank {
		return cmp.Compare(p.rank, other.rank)
	}
	return strings.Compare(p.symbol, other.symbol)
}

// String returns what ParsePlace reads, or "" for the zero place.
func (p Place) String() string {
	if p.symbol == "" {
		return ""
	}
	return strconv.FormatFloat(p.rank, 'f', -1, 64) + "~" + p.symbol
}

// ParsePlace reads the cursor of a page.
func ParsePlace(text string) (Place, error) {
	digits, symbol, _ := strings.Cut(text, "~")
	rank, err := strconv.ParseFloat(digits, 64)
	if err != nil || symbol == "" || math.IsNaN(rank) {
		return Place{}, errors.New("it is not a cursor that an earlier page gave")
	}
	return Place{rank, symbol}, nil
}

// A Query asks for a page of quotes.
type Query struct {
	Order Order
	// Prefix is how a symbol begins, and Contains is any part of it, both in any letter case.
	Prefix, Contains string
	After            Place
	// Limit is 0 for all.
	Limit int
}

// Select returns the indexes of the page's quotes, and the place after which the next page begins,
// if there is one. It sorts little more than the page.
func (q Query) Select(keys []Keys) (page []int, next Place) {
	type found struct {
		Place
		index int
	}
	var best []found
	var worst Place
	limit, rank, prefix := cmp.Or(q.Limit, len(keys)), q.Order.rank(), strings.ToUpper(q.Prefix)
	part := strings.ToUpper(q.Contains)
	matches := func(folded string) bool { return strings.HasPrefix(folded, prefix) && strings.Contains(folded, part) }
	cut := func() {
		slices.SortFunc(best, func(a, b found) int { return a.compare(b.Place) })
		if len(best) > limit {
			best, worst = best[:limit], best[limit-1].Place
		}
	}
	for i := range keys {
		k := &keys[i]
		p := Place{rank(k), k.Symbol}
		if worst.symbol != "" && (p.rank > worst.rank || p.compare(worst) > 0) || !matches(k.folded) || q.After.symbol != "" && p.compare(q.After) <= 0 {
			continue
		}
		best = append(best, found{p, i})
		if len(best) > 2*limit+64 {
			cut()
		}
	}
	cut()
	for _, f := range best {
		page = append(page, f.index)
	}
	return page, worst
}

// Busiest returns up to n quotes, those with the most ticks first.
func Busiest(quotes []ticker.Quote, n int) []ticker.Quote {
	page, _ := Query{Order: ByTicks, Limit: n}.Of(quotes)
	return page
}

// Of is Select for quotes whose keys are not at hand.
func (q Query) Of(quotes []ticker.Quote) (page []ticker.Quote, next Place) {
	keys := make([]Keys, len(quotes))
	for i := range quotes {
		keys[i] = KeysOf(&quotes[i])
	}
	indexes, next := q.Select(keys)
	for _, i := range indexes {
		page = append(page, quotes[i])
	}
	return page, next
}
