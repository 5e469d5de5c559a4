package live

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/ticker"
)

// A Pass applies ticks one after another, in memory. Its quotes and candles are
// those that a group must arrive at, however many members it had.
type Pass struct {
	zone    *time.Location
	market  *ticker.Market // nil for the rules of format 1
	now     int64          // stands in for the time of a tick that has none
	symbols map[string]*passSymbol
	ticks   uint64
	alerts  []ticker.Alert
}

type passSymbol struct {
	ticker.State
	rows    passRows
	untimed bool
	seen    map[string]bool // event IDs
}

// passRows tell of no closed candle.
type passRows struct{ ticker.MemoryRows }

func (*passRows) CloseCandle([]byte) {}

// PassFor returns a Pass with a group's rules of time.
func PassFor(ctx context.Context, topic *shard.Topic, group string) (*Pass, error) {
	zone, err := Zone(ctx, topic, group)
	p := NewPass(zone)
	if err == nil {
		p.market, err = marketOf(ctx, topic, group)
	}
	return p, err
}

// NewPass returns a Pass whose trading days are those of zone, with the rules of [ticker.State.Apply].
// Those give what a group with the default rules does, as long as each symbol's times only rise.
func NewPass(zone *time.Location) *Pass {
	return &Pass{zone: zone, now: time.Now().UnixNano(), symbols: map[string]*passSymbol{}}
}

func (p *Pass) of(symbol string) *passSymbol {
	own := p.symbols[symbol]
	if own == nil {
		own = new(passSymbol)
		p.symbols[strings.Clone(symbol)] = own
	}
	return own
}

// Add applies the next tick, unless it repeats the event ID of one of its symbol.
func (p *Pass) Add(t ticker.Tick) {
	own := p.of(t.Symbol)
	if t.EventID != "" {
		if own.seen[t.EventID] {
			return
		} else if own.seen == nil {
			own.seen = map[string]bool{}
		}
		own.seen[strings.Clone(t.EventID)] = true
	}
	if !t.HasTime {
		t.Time, own.untimed = p.now, true
	}
	p.ticks++
	var alerts []ticker.Alert
	seq := (ticker.Seq{Major: p.ticks})
	if p.market == nil {
		alerts, _ = own.Apply(&t, seq, ticker.Seq{}, p.zone, &own.rows) // rows in memory are never damaged
	} else if fired, err := p.market.Apply(&own.State, &t, ticker.Arrival{Seq: seq, Stored: time.Unix(0, p.now)}, &own.rows); err == nil {
		alerts, own.untimed = fired, own.untimed || t.Time > p.now
	} else { // it is a dead letter
		p.ticks--
		if own.Ticks() == 0 {
			delete(p.symbols, t.Symbol)
		}
	}
	p.alerts = append(p.alerts, alerts...)
}

// AddRule makes a rule with a new ID fire on the ticks that follow. Its symbol must get some.
func (p *Pass) AddRule(rule ticker.Rule) error {
	own := p.of(rule.Symbol)
	return own.AddRule(rule, ticker.Seq{}, &own.rows)
}

// Alerts returns those that have fired, in order and without event IDs.
func (p *Pass) Alerts() []ticker.Alert { return p.alerts }

// Ticks returns how many ticks were added.
func (p *Pass) Ticks() uint64 { return p.ticks }

// Symbols returns how many symbols they had.
func (p *Pass) Symbols() int { return len(p.symbols) }

// Quotes returns the quotes so far, by symbol.
func (p *Pass) Quotes() []ticker.Quote {
	var quotes []ticker.Quote
	for _, symbol := range slices.Sorted(maps.Keys(p.symbols)) {
		quotes = append(quotes, p.symbols[symbol].Quote(symbol))
	}
	return quotes
}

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
		wrong = append(wrong, oneSided(symbol, own.Ticks(), 0))
	}
	slices.SortFunc(wrong, func(a, b Mismatch) int { return strings.Compare(a.Symbol, b.Symbol) })
	return wrong
}

func oneSided(symbol string, expected, actual uint64) Mismatch {
	return Mismatch{symbol, []Difference{{"ticks", strconv.FormatUint(expected, 10), strconv.FormatUint(actual, 10)}}}
}

func (s *passSymbol) differences(q ticker.Quote) (d []Difference) {
	want := s.Quote(q.Symbol)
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
