package verify

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/ticklane/ticklane/ticker"
)

// A Mismatch is a symbol whose quote is not that of the Pass.
type Mismatch struct {
	Symbol      string       `json:"symbol"`
	Differences []Difference `json:"differences"`
}

// A Difference is one field of a quote, as [ticker.Quote.Row] spells it.
type Difference struct {
	Field    string `json:"field"`
	Expected string `json:"expected"`
	Actual   string `json:"actual"`
}

// Has reports whether the named field differs.
func (m Mismatch) Has(field string) bool {
	return slices.ContainsFunc(m.Differences, func(d Difference) bool { return d.Field == field })
}

// Compare returns the symbols, in order, for which quotes and the Pass
// disagree. One that only one side has differs in its ticks.
//
// A tick without a time takes that of its publishing, which a Pass cannot
// know. So for a symbol with such a tick, or with one from the future, time and late are not compared.
func (p *Pass) Compare(quotes []ticker.Quote) []Mismatch {
	var wrong []Mismatch
	unseen := maps.Clone(p.symbols)
	for _, q := range quotes {
		delete(unseen, q.Symbol)
		if own := p.symbols[q.Symbol]; own == nil {
			wrong = append(wrong, oneSided(q.Symbol, 0, q.Ticks))
		} else if d := own.differences(q); len(d) > 0 {
			wrong = append(wrong, Mismatch{q.Symbol, d})
		}
	}
	for symbol, own := range unseen {
		wrong = append(wrong, oneSided(symbol, own.Quote.Ticks, 0))
	}
	slices.SortFunc(wrong, func(a, b Mismatch) int { return strings.Compare(a.Symbol, b.Symbol) })
	return wrong
}

func oneSided(symbol string, expected, actual uint64) Mismatch {
	return Mismatch{symbol, []Difference{{"ticks", strconv.FormatUint(expected, 10), strconv.FormatUint(actual, 10)}}}
}

func (s *passSymbol) differences(q ticker.Quote) (d []Difference) {
	want := s.Quote.Quote(q.Symbol)
	if s.untimed {
		want.Time, want.Late = q.Time, q.Late
	}
	expected, actual := want.Row(), q.Row()
	for i, field := range ticker.QuoteColumns() {
		if expected[i] != actual[i] {
			d = append(d, Difference{field, expected[i], actual[i]})
		}
	}
	return d
}
