package live

import (
	"context"
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"github.com/ticklane/ticklane/integration/localredis/redistest"
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/admin"
	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/sim"
)

const (
	benchTicks  = 5_000_000
	benchRules  = 1_000_000
	benchOwners = 200_000
	benchGap    = 50_000
)

// A span is the lowest and the highest price of a symbol.
type span struct{ low, high int64 }

func whole(d ticker.Decimal) int64 {
	n, _ := strconv.ParseInt(d.String(), 10, 64) // the simulator has no fractions
	return n
}

// millionRules returns rules of all four kinds, with IDs and owners, a tenth of them on BBCA. One in
// a hundred has a level that the ticks will reach. The rest lie beyond, most of
// them within a fifth of the price.
func millionRules(b *testing.B) []ticker.Rule {
	exchange, err := sim.New(sim.Config{})
	must(b, err)
	spans, symbols := map[string]span{}, []string{}
	for t, i := new(ticker.Tick), 0; i < benchTicks; i++ {
		exchange.Next(t)
		price := whole(t.Price)
		s, known := spans[t.Symbol]
		if !known {
			s, symbols = span{price, price}, append(symbols, t.Symbol)
		}
		spans[t.Symbol] = span{min(s.low, price), max(s.high, price)}
	}

	rng, rules := rand.New(rand.NewPCG(1, 2)), make([]ticker.Rule, benchRules)
	for i := range rules {
		symbol := symbols[rng.IntN(len(symbols))]
		if i%10 == 0 {
			symbol = "BBCA"
		}
		s := spans[symbol]
		beyond := 1 + rng.Int64N(1+s.high/5)
		if rng.IntN(100) == 0 {
			rules[i] = ruleOf("", symbol, []ticker.When{ticker.Above, ticker.Below}[i%2], s.low+rng.Int64N(s.high-s.low+1))
			continue
		}
		rules[i] = []ticker.Rule{
			ruleOf("", symbol, ticker.Above, s.high+beyond), ruleOf("", symbol, ticker.Below, s.low-beyond),
			ruleOf("", symbol, ticker.Crosses, s.high+beyond), ruleOf("", symbol, ticker.Moves, 36+rng.Int64N(20)),
		}[rng.IntN(4)]
	}
	for i := range rules {
		rules[i].ID, rules[i].Owner = strconv.FormatUint(rng.Uint64(), 36), "user-"+strconv.Itoa(rng.IntN(benchOwners))
	}
	return rules
}

func timed(work func()) float64 {
	start := time.Now()
	work()
	return time.Since(start).Seconds()
}

// BenchmarkMillionRules has a group with rules and one without drain the same
// ticks of 1,000 symbols. Then a member with the rules dies, and last a
// gap in BBCA fires 50,000 more.
func BenchmarkMillionRules(b *testing.B) {
	rules := millionRules(b)
	for b.Loop() {
		addr := redistest.RealAddr(b)
		topic := newTopic(b, addr)
		drain(b, topic, group)
		b.ReportMetric(benchRules/timed(func() {
			put(b, topic, group, rules...)
			drain(b, topic, group)
		}), "rules-added/s")

		drain(b, topic, "bare")
		simulate(b, NewPublisher(topic), 1000, benchTicks, func(ticker.Tick) {})
		without, with := timed(func() { drain(b, topic, "bare") }), timed(func() { drain(b, topic, group) })
		b.ReportMetric(benchTicks/without, "ticks/s-without")
		b.ReportMetric(benchTicks/with, "ticks/s-with")
		b.ReportMetric(without/with, "ratio")
		b.ReportMetric(float64(len(fired(b, topic, group))), "fired")

		b.ReportMetric(takeover(b, addr, topic), "s-takeover")
		b.ReportMetric(gap(b, topic), "s-gap")
	}
}

// takeover times from the end of one of two members until the other has
// committed a tick of every symbol.
func takeover(b *testing.B, addr string, topic *shard.Topic) float64 {
	quotes, err := Quotes(b.Context(), topic, group)
	must(b, err)
	tickAll := func() {
		want, ticks := handled(b, topic)+len(quotes), make([]ticker.Tick, len(quotes))
		for i, q := range quotes {
			ticks[i] = trade(q.Symbol, q.Time.Unix(), whole(q.Last))
		}
		publish(b, NewPublisher(topic), ticks...)
		redistest.Eventually(b, "every symbol's tick is committed", func() bool { return handled(b, topic) == want })
	}
	kill := startDoomed(b, addr, Config{})
	defer background(b, func(ctx context.Context) error { return Evaluate(ctx, topic, group, Config{}) })()
	ops, err := admin.Open(b.Context(), redistest.Client(b, addr), topic.Name())
	must(b, err)
	redistest.Eventually(b, "two members share the shards", func() bool {
		s, err := ops.Status(b.Context(), group)
		return err == nil && len(s.Members) == 2 && s.Members[0].Shards == topic.Shards()/2 && s.Members[1].Shards == topic.Shards()/2
	})
	tickAll()
	return timed(func() {
		kill()
		tickAll()
	})
}

// gap times one tick that fires benchGap rules, and checks that none is lost.
func gap(b *testing.B, topic *shard.Topic) float64 {
	rules, awaited := make([]ticker.Rule, benchGap), map[string]bool{}
	for i := range rules {
		rules[i] = ruleOf("", "BBCA", ticker.Above, int64(1_000_000+i))
		rules[i].Owner = "user-" + strconv.Itoa(i)
	}
	quotes, err := Quotes(b.Context(), topic, group, "BBCA")
	must(b, err)
	now := quotes[0].Time.Unix() // a late tick would fire nothing
	// The rules that lie on the way go first.
	publish(b, NewPublisher(topic), trade("BBCA", now, 999_999))
	put(b, topic, group, rules...)
	drain(b, topic, group)
	for _, rule := range rules {
		awaited[rule.ID] = true
	}
	before := len(fired(b, topic, group))

	took := timed(func() {
		publish(b, NewPublisher(topic), trade("BBCA", now, 2_000_000))
		drain(b, topic, group)
	})
	alerts := fired(b, topic, group)
	for _, a := range alerts {
		delete(awaited, a.ID)
	}
	if len(awaited) > 0 || len(alerts) != before+benchGap {
		b.Fatalf("the gap fired %d alerts, and missed %d rules", len(alerts)-before, len(awaited))
	}
	return took
}
