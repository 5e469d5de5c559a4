package market

import (
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/internal/decimal"
	"github.com/ticklane/ticklane/ticker/internal/rows"
	"github.com/ticklane/ticklane/ticker/internal/rule"
	"github.com/ticklane/ticklane/ticker/internal/tickertest"
)

// put adds or replaces a rule such as "above 100".
func (s *symbol) put(t rapid.TB, id, terms string, after uint64) {
	t.Helper()
	when, level, _ := strings.Cut(terms, " ")
	p := rule.Put{Rule: ticker.NewRule("X", ticker.When(when), tickertest.Dec(level)), After: Seq{Major: after}}
	p.Rule.ID = id
	if err := s.PutRule(&s.State, &p, s); err != nil {
		t.Fatal(err)
	}
}

func TestWhenRulesFire(t *testing.T) {
	// A word is a price, with ! if it fires. + adds the rule, and | begins a day.
	for _, tc := range [][2]string{
		{"above 100", "+ 99 100! 101 99 101"},
		{"above 100", "105 + 106! 107"},
		{"above 100", "105 + 99 100!"},
		{"below -1.5", "+ 0 -1.49 -37.63! -40"},
		{"crosses 100", "+ 101 99! 98 102! 103"},
		{"crosses 100", "99 + 100 99 100 100 101! 100 101 100 99!"},
		{"crosses 100", "+ 100 101 99!"},
		{"crosses 100", "99 100 + 101!"},
		{"moves 5", "+ 100 104.99 105! 100 90 | 90 94.5! 80 | 76!"},
		{"moves 5", "100 110 + 110! 111"},
		{"moves 5", "+ -100 -96 -95!"},
		{"moves 5", "+ 0 100 | 105!"},
	} {
		s, day := newSymbol(), int64(0)
		for i, word := range strings.Fields(tc[1]) {
			price, want := strings.CutSuffix(word, "!")
			switch word {
			case "+":
				s.put(t, "id", tc[0], 0)
			case "|":
				day++
			default:
				if fired := s.apply(ticker.Tick{Time: day * secondsPerDay * 1e9, Price: tickertest.Dec(price)}, 0); (len(fired) == 1) != want {
					t.Errorf("%s, word %d of %q: fired %q", tc[0], i+1, tc[1], fired)
				}
			}
		}
	}
}

// A modelRule looks at every tick, and at all those before it.
type modelRule struct {
	when    ticker.When
	level   *big.Rat
	after   uint64
	firedOn int64
}

func (r *modelRule) fires(prices []*big.Rat, base *big.Rat, day int64) bool {
	price := prices[len(prices)-1]
	switch r.when {
	case ticker.Above:
		return price.Cmp(r.level) >= 0
	case ticker.Below:
		return price.Cmp(r.level) <= 0
	case ticker.Crosses:
		for _, earlier := range slices.Backward(prices[:len(prices)-1]) {
			if side := earlier.Cmp(r.level); side != 0 {
				return side == -price.Cmp(r.level)
			}
		}
		return false
	}
	move, needed := new(big.Rat).Sub(price, base), new(big.Rat).Mul(r.level, base)
	return r.firedOn != day && base.Sign() != 0 && move.Abs(move.Mul(move, tickertest.Exact("100"))).Cmp(needed.Abs(needed)) >= 0
}

func TestAlertsAgreeWithModel(t *testing.T) {
	few := rapid.Map(rapid.SampledFrom([]string{"-2", "0", "1", "1.5", "2", "3", "4"}), tickertest.Dec)
	rapid.Check(t, func(t *rapid.T) {
		levels := rapid.SampledFrom([]*rapid.Generator[ticker.Decimal]{few, few, tickertest.Decimals, tickertest.AnyDecimals}).Draw(t, "levels")
		ids, entries := rapid.Map(rapid.IntRange(0, 12), strconv.Itoa), rapid.Uint64Max(4)
		s, rules, day := newSymbol(), map[string]*modelRule{}, int64(0)
		var prices []*big.Rat
		for range 150 {
			switch action := rapid.Uint64().Draw(t, "action") % 10; {
			case action == 9:
				id := ids.Draw(t, "delete")
				delete(rules, id)
				if err := s.Rules.Delete("X", id, "", s); err != nil {
					t.Fatal(err)
				}
			case action >= 6:
				id, when, level := ids.Draw(t, "put"), rapid.SampledFrom([]ticker.When{ticker.Above, ticker.Below, ticker.Crosses, ticker.Moves}).Draw(t, "when"), levels.Draw(t, "level").String()
				if when == ticker.Moves {
					level = rapid.SampledFrom([]string{"1e-12", "25", "33.333333333334", "50", "100", "1000000"}).Draw(t, "percent")
				}
				rules[id] = &modelRule{when, tickertest.Exact(level), entries.Draw(t, "after"), -1}
				s.put(t, id, fmt.Sprint(when, " ", level), rules[id].after)
			default:
				tick, entry := ticker.Tick{Price: levels.Draw(t, "price")}, entries.Draw(t, "entry")
				if action == 5 {
					day++
				} else if action == 4 {
					tick.PrevClose, tick.HasPrevClose = levels.Draw(t, "prev close"), true
				}
				tick.Time, prices = day*secondsPerDay*1e9, append(prices, decimal.Rat(tick.Price))
				got := s.apply(tick, entry)
				var want []string
				for _, id := range slices.Sorted(maps.Keys(rules)) {
					if r := rules[id]; (entry == 0 || entry > r.after) && r.fires(prices, decimal.Rat(s.Quote.Base()), day) {
						want, r.firedOn = append(want, id), day
						if r.when == ticker.Above || r.when == ticker.Below {
							delete(rules, id)
						}
					}
				}
				slices.Sort(got)
				if !slices.Equal(got, want) {
					t.Fatalf("fired %q, want %q", got, want)
				}
			}
			s.reload(t)
		}

		var listed []string
		for r, err := range rule.All("X", "", s.Rows) {
			listed = append(listed, r.ID)
			if err != nil {
				t.Fatal(err)
			}
		}
		load := s.Rules.Load()
		if want := slices.Sorted(maps.Keys(rules)); !slices.Equal(listed, want) || load.Rules() != len(want) {
			t.Fatalf("listed %q and counted %d, want %q", listed, load.Rules(), want)
		}
		for _, id := range listed {
			_ = s.Rules.Delete("X", id, "", s) // a failure leaves its rows
		}
		for s.Rules.SweepDue() != 0 { // which forgets what has fired
			if err := s.Rules.Sweep("X", time.UnixMilli(int64(s.Rules.SweepDue())), s); err != nil {
				t.Fatal(err)
			}
		}
		left := slices.DeleteFunc(s.rowNames("", "\xff"), func(name string) bool { return name[0] == rows.Candles })
		if len(left) > 0 || s.Rules.Load() != (rule.Load{}) {
			t.Fatalf("without rules, %+v and these rows are left: %q", s.Rules.Load(), left)
		}
	})
}

func TestABacklogIsPassedWithoutReads(t *testing.T) {
	s := newSymbol()
	for _, rule := range []string{"above 10", "below 90", "crosses 50", "moves 1"} {
		s.put(t, rule, rule, 1000)
	}
	for entry := range uint64(1000) {
		if fired := s.apply(ticker.Tick{Price: ticker.Int(int64(1 + entry*37%100))}, entry+1); fired != nil {
			t.Fatalf("entry %d fired %q", entry+1, fired)
		}
	}
	if s.reads > 10 {
		t.Errorf("%d reads", s.reads)
	}
	if fired := s.apply(ticker.Tick{Price: ticker.Int(20)}, 1001); len(fired) != 4 {
		t.Errorf("the first new entry fired %q", fired)
	}
}
