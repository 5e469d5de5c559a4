package live

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ticklane/ticklane/ticker/committed"
	"github.com/ticklane/ticklane/ticker/internal/rule"
	"github.com/ticklane/ticklane/ticker/verify"

	"github.com/ticklane/ticklane/integration/localredis/redistest"
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/ticker"
)

func ruleOf(id, symbol string, when ticker.When, level int64) ticker.Rule {
	rule := ticker.NewRule(symbol, when, ticker.Int(level))
	rule.ID = id
	return rule
}

func put(t testing.TB, topic *shard.Topic, group string, rules ...ticker.Rule) {
	t.Helper()
	editor := NewEditor(topic, group)
	_, err := editor.Put(t.Context(), rules)
	must(t, errors.Join(err, editor.Close(t.Context())))
}

func publish(t testing.TB, pub *Publisher, ticks ...ticker.Tick) {
	t.Helper()
	for i := range ticks {
		must(t, pub.EnqueueTick(t.Context(), &ticks[i]))
	}
	must(t, pub.Close(t.Context()))
}

func drain(t testing.TB, topic *shard.Topic, group string, opts ...shard.Option) {
	t.Helper()
	must(t, Evaluate(t.Context(), topic, group, Config{Time: prompt}, append(opts, shard.Drain())...))
}

// fired returns a group's alerts by symbol, and checks that each has its own event ID.
func fired(t testing.TB, topic *shard.Topic, group string) (alerts []ticker.Alert) {
	t.Helper()
	seen := map[string]bool{"": true}
	must(t, committed.Fired(t.Context(), topic, group, time.Time{}, false, func(a ticker.Alert) error {
		if seen[a.EventID] {
			return fmt.Errorf("%+v has no event ID of its own", a)
		}
		seen[a.EventID], a.EventID, a.FiredAt = true, "", a.Time // as those of a pass
		alerts = append(alerts, a)
		return nil
	}))
	return bySymbol(alerts)
}

func bySymbol(alerts []ticker.Alert) []ticker.Alert {
	return slices.SortedStableFunc(slices.Values(alerts), func(a, b ticker.Alert) int { return strings.Compare(a.Symbol, b.Symbol) })
}

// background runs work until the function that it returns is called, or the test ends.
func background(t testing.TB, work func(context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error)
	go func() { ended <- work(ctx) }()
	stop = sync.OnceFunc(func() {
		cancel()
		if err := <-ended; err != nil && !errors.Is(err, context.Canceled) {
			t.Error(err)
		}
	})
	t.Cleanup(stop)
	return stop
}

func TestARuleSkipsTheBacklogInBothModes(t *testing.T) {
	for name, opts := range map[string][]shard.Option{"ordered": nil, "competing": {shard.Competing()}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			addr := redistest.Addr(t)
			topic := newTopic(t, addr, shard.WithShards(2))
			publish(t, NewPublisher(topic, Plain()), trade("BBCA", 1, 9000), trade("BBCA", 2, 10500))
			put(t, topic, group, ruleOf("up", "BBCA", ticker.Above, 10000), ruleOf("idle", "GOTO", ticker.Above, 1))
			drain(t, topic, group, opts...)
			if alerts := fired(t, topic, group); len(alerts) > 0 {
				t.Fatalf("the backlog fired %v", alerts)
			}

			publish(t, NewPublisher(topic, Plain()), trade("BBCA", 3, 9999), trade("BBCA", 4, 10000), trade("BBCA", 5, 10025))
			drain(t, topic, group, opts...)
			drain(t, topic, "other", opts...)
			if alerts := fired(t, topic, group); len(alerts) != 1 || alerts[0].Time.Unix() != 4 {
				t.Errorf("fired %v, want the tick at 10000", alerts)
			}
			if alerts := fired(t, topic, "other"); len(alerts) > 0 {
				t.Errorf("another group fired %v", alerts)
			}
			if n := redistest.Client(t, addr).XLen(t.Context(), topic.Name()).Val(); n != 5 {
				t.Errorf("the plain stream has %d entries for 5 ticks", n)
			}
			if quotes, err := Quotes(t.Context(), topic, group); err != nil || len(quotes) != 1 {
				t.Errorf("a symbol without ticks has a quote: %v, %v", quotes, err)
			}
		})
	}
}

// startDoomed starts a member whose connections kill ends for good. To Redis
// that is the end of its process: it can hand nothing over.
func startDoomed(t testing.TB, addr string, c Config) (kill func()) {
	link := redistest.NewLink(t, addr)
	topic := newTopic(t, link.Addr)
	background(t, func(ctx context.Context) error {
		_ = Evaluate(ctx, topic, group, c, shard.WithGrace(50*time.Millisecond)) // it ends without Redis
		return nil
	})
	return link.Cut
}

func TestAlertsAndCandlesSurviveLostMembers(t *testing.T) {
	t.Parallel()
	const symbols, ticks, members = 8, 1200, 3
	addr := redistest.RealAddr(t)
	topic, pass := newTopic(t, addr, shard.WithShards(2)), verify.NewPass(time.UTC)
	var history []ticker.Tick
	var rules []ticker.Rule
	for i := range int64(ticks) {
		history = append(history, trade(fmt.Sprint("S", i%symbols), i*400, 100+i*i%1009%21))
	}
	for _, tick := range history[:symbols] {
		for when, level := range map[ticker.When]int64{ticker.Above: 120, ticker.Below: 100, ticker.Crosses: 110, ticker.Moves: 3} {
			rule := ruleOf(string(when), tick.Symbol, when, level)
			must(t, pass.AddRule(rule))
			rules = append(rules, rule)
		}
	}
	for _, tick := range history {
		pass.Add(tick)
	}
	put(t, topic, group, rules...)
	publish(t, NewPublisher(topic), history...)

	for i := range members {
		kill := startDoomed(t, addr, Config{Delay: time.Microsecond})
		redistest.Eventually(t, "the member has done its part", func() bool { return handled(t, topic) > (i+1)*ticks/(members+2) })
		kill()
	}
	drain(t, topic, group)

	if wrong, err := pass.Verify(t.Context(), topic, group); err != nil || len(wrong) > 0 {
		t.Errorf("wrong: %v, %v", wrong, err)
	}
	got, want := fired(t, topic, group), bySymbol(pass.Alerts())
	if len(want) < ticks/10 || !slices.EqualFunc(got, want, func(a, b ticker.Alert) bool { return slices.Equal(a.Row(), b.Row()) }) {
		t.Errorf("fired %d alerts, want %d and the same", len(got), len(want))
	}
}

func TestRulesArePagedReplacedAndDeleted(t *testing.T) {
	ctx, topic := t.Context(), newTopic(t, redistest.Addr(t), shard.WithShards(2))
	var want []string
	var rules []ticker.Rule
	for _, symbol := range []string{"A", "B/C", "D"} {
		for _, id := range []string{"1", "2", "3"} {
			rules = append(rules, ruleOf(id, symbol, ticker.Crosses, 5), ruleOf(id, symbol, ticker.Below, 7))
			want = append(want, id+" "+symbol+" below 7")
		}
	}
	put(t, topic, group, append(rules, ruleOf("0", "A", ticker.Moves, 1), ruleOf("0", "E", ticker.Moves, 1))...)
	editor := NewEditor(topic, group)
	must(t, errors.Join(editor.Delete(ctx, "A", "0", "none"), editor.Delete(ctx, "E", "0"), editor.Close(ctx)))
	drain(t, topic, group)

	for _, limit := range []int{1, 2, 3, 9, 10} {
		var got []string
		for from, more := (committed.RuleCursor{}), true; more; {
			page, next, err := committed.Rules(ctx, topic, group, from, limit)
			if err != nil || len(page) == 0 || len(page) > limit {
				t.Fatalf("a page of %d has %d rules: %v", limit, len(page), err)
			}
			for _, rule := range page {
				got = append(got, strings.Join(rule.Row()[:4], " "))
			}
			more = next != committed.RuleCursor{}
			from, err = committed.ParseRuleCursor(next.String())
			must(t, err)
		}
		if !slices.Equal(got, want) {
			t.Errorf("pages of %d have %q", limit, got)
		}
	}
}

// fullOfMeta returns rules of BBCA that leave no room for another like them.
func fullOfMeta() []ticker.Rule {
	const maxMeta = 4 << 10
	rules := make([]ticker.Rule, rule.MaxRuleBytes/maxMeta)
	meta := bytes.Repeat([]byte("1"), maxMeta-len("BBCA")-len("00000"))
	for i := range rules {
		rules[i] = ruleOf(fmt.Sprintf("%05d", i), "BBCA", ticker.Above, 1)
		rules[i].Meta = meta
	}
	return rules
}

func TestAnEditorRefusesRulesPastTheLimit(t *testing.T) {
	rules := fullOfMeta()
	topic := newTopic(t, redistest.Addr(t), shard.WithShards(1))
	put(t, topic, group, rules[0])
	drain(t, topic, group)
	editor := NewEditor(topic, group)
	editor.rooms["BBCA"] = new(room) // as if all had been sent
	for i := range rules {
		must(t, editor.rooms["BBCA"].Add(&rules[i]))
	}
	stored, err := editor.Put(t.Context(), []ticker.Rule{rules[0], ruleOf("", "TLKM", ticker.Above, 1), ruleOf("", "BBCA", ticker.Above, 1)})
	if stored != 2 || !errors.Is(err, ticker.ErrTooManyRules) {
		t.Errorf("stored %d, want the replacement and the other symbol's: %v", stored, err)
	}
	must(t, editor.Close(t.Context()))
}

func TestRulesThatAreLoadedAgainLeaveRoomForNewOnes(t *testing.T) {
	rules := fullOfMeta()
	topic := newTopic(t, redistest.Addr(t), shard.WithShards(1))
	put(t, topic, group, rules[0])
	drain(t, topic, group)
	background(t, func(ctx context.Context) error { return Evaluate(ctx, topic, group, Config{}) })
	put(t, topic, group, rules[0])
	_, err := topic.Await(t.Context(), group, time.Minute) // until the member runs
	must(t, err)
	editor := NewEditor(topic, group)
	editor.rooms["BBCA"] = &room{guessed: true} // as if all had been replaced
	for i := range rules {
		must(t, editor.rooms["BBCA"].Add(&rules[i]))
	}
	_, err = editor.Put(t.Context(), rules[:2])
	must(t, errors.Join(err, editor.Close(t.Context())))
}

func TestAGapFiresEveryRule(t *testing.T) {
	topic, rules := newTopic(t, redistest.Addr(t), shard.WithShards(1)), make([]ticker.Rule, 1000)
	for i := range rules {
		rules[i] = ruleOf("", "BBCA", ticker.Below, int64(8000+i))
		rules[i].Meta = strconv.AppendInt(nil, int64(i), 10)
	}
	put(t, topic, group, rules...)
	drain(t, topic, group)
	publish(t, NewPublisher(topic), trade("BBCA", 1, 9000), trade("BBCA", 2, 7000), trade("BBCA", 3, 6000))
	drain(t, topic, group)

	alerts := fired(t, topic, group)
	slices.Reverse(alerts) // the price met the highest first
	if !slices.EqualFunc(alerts, rules, func(a ticker.Alert, r ticker.Rule) bool { return a.ID == r.ID && bytes.Equal(a.Meta, r.Meta) }) {
		t.Errorf("%d alerts are not those of the %d rules", len(alerts), len(rules))
	}
	if left, _, err := committed.Rules(t.Context(), topic, group, committed.RuleCursor{}, 1); err != nil || len(left) > 0 {
		t.Errorf("left %v, %v", left, err)
	}
}
