package board

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/ticklane/ticklane/ticker"
)

func TestPagesAddUpToTheSortedQuotes(t *testing.T) {
	dice := rand.New(rand.NewPCG(1, 2))
	var quotes []ticker.Quote
	for _, i := range dice.Perm(900) {
		quotes = append(quotes, ticker.Quote{
			Symbol: fmt.Sprint([]string{"ab", "AB", "c~"}[i%3], i), Ticks: dice.Uint64N(9), Volume: fmt.Sprint(dice.IntN(50)), ChangePct: new(fmt.Sprint(dice.IntN(9) - 4)),
		})
	}
	for order, compare := range map[Order]func(a, b ticker.Quote) int{
		BySymbol: func(_, _ ticker.Quote) int { return 0 },
		ByTicks:  func(a, b ticker.Quote) int { return cmp.Compare(b.Ticks, a.Ticks) },
		ByVolume: func(a, b ticker.Quote) int { return cmp.Compare(roughly(b.Volume), roughly(a.Volume)) },
		ByChange: func(a, b ticker.Quote) int { return cmp.Compare(roughly(*b.ChangePct), roughly(*a.ChangePct)) },
		ByFall:   func(a, b ticker.Quote) int { return cmp.Compare(roughly(*a.ChangePct), roughly(*b.ChangePct)) },
	} {
		for _, prefix := range []string{"", "aB"} {
			want := slices.DeleteFunc(slices.Clone(quotes), func(q ticker.Quote) bool { return prefix != "" && q.Symbol[0] == 'c' })
			slices.SortFunc(want, func(a, b ticker.Quote) int { return cmp.Or(compare(a, b), strings.Compare(a.Symbol, b.Symbol)) })
			var got []ticker.Quote
			for q := (Query{Order: order, Prefix: prefix, Limit: 25}); len(got) == 0 || q.After != (Place{}); {
				page, next := q.Of(quotes)
				if len(page) != 25 {
					t.Fatalf("by %s, a page after %d has %d quotes", order, len(got), len(page))
				}
				got = append(got, page...)
				q.After, _ = ParsePlace(next.String()) // the last has none
			}
			if !slices.Equal(got, want) {
				t.Errorf("by %s with the prefix %q, the pages have %d quotes that are not the %d sorted ones", order, prefix, len(got), len(want))
			}
		}
	}
}
