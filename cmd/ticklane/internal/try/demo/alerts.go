package demo

import (
	"cmp"
	"context"
	"maps"
	"math/big"
	"slices"
	"time"

	"github.com/ticklane/ticklane/shard/admin"
	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/committed"
	"github.com/ticklane/ticklane/ticker/live"
)

// rulesFor returns a rule for each symbol whose price moves: for when it crosses
// a level halfway between its two middle prices.
func rulesFor(ticks []ticker.Tick) (rules []ticker.Rule) {
	prices := map[string][]ticker.Decimal{}
	for _, t := range ticks {
		prices[t.Symbol] = append(prices[t.Symbol], t.Price)
	}
	for _, symbol := range slices.Sorted(maps.Keys(prices)) {
		levels := slices.Compact(slices.SortedFunc(slices.Values(prices[symbol]), ticker.Decimal.Cmp))
		if middle := len(levels) / 2; middle > 0 {
			rule := ticker.NewRule(symbol, ticker.Crosses, halfway(levels[middle-1], levels[middle]))
			rule.ID = "middle"
			rules = append(rules, rule)
		}
	}
	return rules
}

func halfway(a, b ticker.Decimal) ticker.Decimal {
	x, _ := new(big.Rat).SetString(a.String())
	y, _ := new(big.Rat).SetString(b.String())
	half, _ := ticker.ParseDecimal(x.Quo(x.Add(x, y), big.NewRat(2, 1)).FloatString(12)) // it lies between two decimals
	return half
}

// arm returns once the group has the rules, so that only ticks can overtake each other.
func (g group) arm(ctx context.Context, rules []ticker.Rule) error {
	editor := live.NewEditor(g.topic, g.name)
	_, err := editor.Put(ctx, rules)
	if err := cmp.Or(err, editor.Close(ctx)); err != nil {
		return err
	}
	_, err = g.await(ctx, "group "+g.name+" has the rules", func(s admin.Status) bool { return s.Handled >= int64(len(rules)) })
	return err
}

// alertCounts compare a group's alerts with those that one sequential pass fires.
type alertCounts struct{ due, missed, undue int64 }

// countAlerts knows an alert by its tick. One without a time gets another in each group.
func (g group) countAlerts(ctx context.Context, due []ticker.Alert, timed bool) (alertCounts, error) {
	type crossing struct {
		symbol string
		price  ticker.Decimal
		time   time.Time
	}
	crossingOf := func(a ticker.Alert) crossing {
		if !timed {
			a.Time = time.Time{}
		}
		return crossing{a.Symbol, a.Price, a.Time}
	}
	counts, awaited := alertCounts{due: int64(len(due)), missed: int64(len(due))}, map[crossing]int{}
	for _, a := range due {
		awaited[crossingOf(a)]++
	}
	err := committed.Fired(ctx, g.topic, g.name, time.Time{}, false, func(a ticker.Alert) error {
		if c := crossingOf(a); awaited[c] > 0 {
			awaited[c]--
			counts.missed--
		} else {
			counts.undue++
		}
		return nil
	})
	return counts, err
}
