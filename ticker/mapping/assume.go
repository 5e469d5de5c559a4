package mapping

import (
	"fmt"
	"slices"
	"strings"
)

// An Assumption is a word of --assume. Each settles a doubt that no other flag does.
type Assumption string

// The assumptions.
const (
	// AllTrades counts a row as a trade, whatever a column such as type says.
	AllTrades Assumption = "all-trades"
	// ZeroPrices counts every price of 0, even one with a size of 0.
	ZeroPrices Assumption = "zero-prices"
	// SignedSizes takes the sign of a size for its side.
	SignedSizes Assumption = "signed-sizes"
	// ScaledFractions lets a --price-scale below 1 apply to prices that have fractions.
	ScaledFractions Assumption = "scaled-fractions"
	// QuotedLines takes lines between quotes for one cell, and StrayQuotes for rows.
	QuotedLines Assumption = "quoted-lines"
	StrayQuotes Assumption = "stray-quotes"
	// WrongTimes leaves out a row whose time makes many ticks after it late, and LateTicks believes it.
	WrongTimes Assumption = "wrong-times"
	LateTicks  Assumption = "late-ticks"
	// SparseBars believes an --interval that is shorter than the time between a file's bars.
	SparseBars Assumption = "sparse-bars"
)

var assumptions = [...]Assumption{AllTrades, ZeroPrices, SignedSizes, ScaledFractions, QuotedLines, StrayQuotes, WrongTimes, LateTicks, SparseBars}

// assumed has a bit for each of the assumptions.
type assumed uint16

func parseAssumed(text string) (set assumed, err error) {
	err = eachItem(text, func(item string) error {
		if !slices.Contains(assumptions[:], Assumption(item)) {
			return fmt.Errorf("%.64q is not one of %v", item, assumptions)
		}
		set = set.with(Assumption(item))
		return nil
	})
	if set.has(QuotedLines) && set.has(StrayQuotes) {
		err = fmt.Errorf("give %s or %s, and not both", QuotedLines, StrayQuotes)
	}
	return set, err
}

func (set assumed) with(a Assumption) assumed { return set | 1<<slices.Index(assumptions[:], a) }
func (set assumed) has(a Assumption) bool     { return set != 0 && set.with(a) == set }

func (set assumed) String() string {
	var words []string
	for _, a := range assumptions {
		if set.has(a) {
			words = append(words, string(a))
		}
	}
	return strings.Join(words, ",")
}

// Assumes reports whether s was given an assumption.
func (s *Spec) Assumes(a Assumption) bool { return s.values.assumed.has(a) }
