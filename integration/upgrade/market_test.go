//go:build unix

package upgrade_test

import (
	"fmt"
	"slices"
	"time"
)

const (
	marketTopic = "market-updates"
	// buried is a symbol whose only tick becomes a dead letter.
	buried = "SRIL"
	// spike is a price that the market reaches only at the end.
	spike = 9900
)

var (
	// The ticks of these are replayed from a file that grows. Another client adds those of the rest.
	replayed = []string{"BBCA", "BBRI", "TLKM", "GOTO"}
	// Only the build that creates the topic sees ticks of the quiet symbols, until the very end.
	busy    = []string{"BBCA", "BBRI", "TLKM", "ANTM"}
	quiet   = []string{"GOTO", "ICBP"}
	symbols = slices.Concat(busy, quiet)

	buriedTick = tick{symbol: buried, time: opening, price: 146, size: 500}
)

// A market is the part that evaluate keeps: quotes, candles, rules and alerts.
type market struct {
	*rig
	creator   build
	notifiers *notifiers
	tape      tape
	// file has the ticks of the replayed symbols.
	file []tick
	// round numbers each symbol's next tick, and repeats counts the entries that were added again.
	round, repeats int
}

func newMarket(r *rig) *market { return &market{rig: r, notifiers: newNotifiers(r)} }

func (m *market) topics() []string { return []string{marketTopic} }

func (m *market) create(b build) {
	m.creator = b
	m.run(b, m.evaluate("--drain --shards 4 --tz "+zone))
	m.run(b, "retain --age 48h --size 256MiB")
	for _, symbol := range []string{"BBCA", "ANTM", "GOTO"} {
		m.addRule(b, symbol+" crosses 9050")
	}
	m.addRule(b, "BBRI above 9100")
	m.addRule(b, fmt.Sprint("BBRI above ", spike))
	m.addRule(b, "ICBP moves 5")
	m.addRule(b, "TLKM moves 1")
	m.addRule(b, "GOTO below 50")
	m.addRule(b, "BBNI above 1") // it has no tick until the end
	if b.format >= 2 {
		m.addRule(b, "TLKM crosses 9050 --owner ana --cooldown 5m --expires 2199-01-01T00:00:00Z")
	}
	m.drain(b)
	// A month has enough minutes, hours and days to fill rows of each.
	m.trade(b, symbols, 30*roundsADay+10, 9000)
	m.drain(b)
	m.notifiers.create(b)

	m.xadd(marketTopic, buriedTick.entry(), []string{"symbol", "BBCA", "price", "dear"})
	member := m.start(b, m.evaluate("--delay 1h --timeout 20ms --attempts 1 --on-dead skip"))
	m.await(b, "", "both entries are dead letters", func(s status) bool { return s.Dead == 2 && s.Lag == 0 })
	member.Stop()
}

// work leaves alerts that no notifier has delivered.
func (m *market) work(b build) {
	m.catchUp(b)
	m.trade(b, busy, roundsADay, 9000)
	m.drain(b)
}

// leaveUnfinished kills a member that has held and parked records, or pending
// entries. Behind those it leaves unread ticks, a repeat of an old one, and a rule.
func (m *market) leaveUnfinished(b build) {
	m.trade(b, busy, 3, 9000)
	flags := "--delay 1h --timeout 20ms --attempts 1"
	stuck := func(s status) bool { return s.Held == len(busy) && s.Parked == s.Lag }
	if m.mode == competing {
		flags = "--delay 1h --timeout 2h --count 1000"
		stuck = func(s status) bool { return s.Pending == 3*len(busy) }
	}
	member := m.start(b, m.evaluate(flags))
	m.await(b, "", "the member is stuck", stuck)
	member.Kill()

	m.trade(b, busy, 3, 9000)
	m.xadd(marketTopic, tickOf("ANTM", 0, 9000).entry())
	m.repeats++
	m.addRule(b, fmt.Sprint("ANTM above ", spike))
}

func (m *market) lines() []string {
	lines := append(resultLines(symbols), "status", "retain", "dead list", "notify list", "notify dead list")
	if m.mode == competing {
		lines = append(lines, "pending list")
	} else { // only an ordered group routes entries to where tail reads
		lines = append(lines, "tail BBRI", "tail ANTM")
	}
	if m.creator.format >= 2 {
		lines = append(lines, "alert list --owner ana", "alert fired --owner ana", "tail --of candles BBCA")
	}
	return lines
}

func resultLines(symbols []string) []string {
	lines := []string{"quotes", "alert list", "alert fired"}
	for _, symbol := range symbols {
		for _, interval := range []string{"1m", "1h", "1d"} {
			lines = append(lines, "candles "+symbol+" --interval "+interval)
		}
	}
	return lines
}

func (m *market) members() []string { return []string{m.evaluate("--drain"), toStream} }

// finish settles the dead letters, fires the dormant rules and sends a late tick.
func (m *market) finish() {
	b := m.present
	m.catchUp(b)
	for _, letter := range m.rows(b, "dead list") {
		if includes(letter["fields"], map[string]any{"price": "dear"}) {
			m.run(b, "dead drop "+letter.text("id"))
		} else {
			m.run(b, "dead retry "+letter.text("id"))
		}
	}
	m.tape = append(m.tape, event{ticks: []tick{buriedTick}})
	m.trade(b, symbols, roundsADay, 9000)
	m.trade(b, append(slices.Clone(symbols), "BBNI"), 1, spike)
	late := tick{symbol: "ICBP", time: opening.Add(10 * time.Second), price: 7777, size: 1}
	m.xadd(marketTopic, late.entry())
	m.tape = append(m.tape, event{ticks: []tick{late}})
	m.catchUp(b)

	s, records := m.status(b, ""), m.tape.records()+m.notifiers.requests()
	if s.Handled != records || s.Duplicates != m.repeats || s.Lost+s.Parked+s.Pending+s.Dead != 0 {
		m.Errorf("the figures are %+v, want %d handled, %d duplicates, and none lost or unfinished", s, records, m.repeats)
	}
	last := m.rows(b, "quotes ICBP")[0].text("last")
	if (last == "7777") != (m.lateRule() == "apply") {
		m.Errorf("after a late tick at 7777 the last price is %s, so the group has lost --late %s", last, m.lateRule())
	}
	m.write("all.csv", csv(m.tape.ticks()))
	m.run(b, "verify all.csv")
	m.wantPrintout("at the end", m.sequentialPass())
	m.notifiers.finish()
}

// lateRule is the --late that the group began with.
func (m *market) lateRule() string {
	if m.creator.format == 1 {
		return "apply"
	}
	return "revise"
}

// sequentialPass returns the results of one member that handles the whole tape on a new topic.
func (m *market) sequentialPass() printout {
	fresh := newRig(m.T, ordered)
	for i, e := range m.tape {
		if e.rule != "" {
			fresh.run(m.present, "alert add --shards 1 "+e.rule)
			continue
		}
		file := fmt.Sprint(i, ".csv")
		fresh.write(file, csv(e.ticks))
		fresh.run(m.present, "replay "+file)
	}
	fresh.run(m.present, "evaluate --drain --tz "+zone+" --late "+m.lateRule())
	results := fresh.print(m.present, resultLines(append(slices.Clone(symbols), buried, "BBNI")))
	for _, rows := range results {
		for _, w := range rows {
			// These depend on when, in which topic and by which way a tick came.
			for _, field := range []string{"event_id", "tick_event_id", "fired_at", "price_before", "revision", "out_of_order"} {
				delete(w, field)
			}
		}
	}
	return results
}

// trade publishes so many more ticks of each symbol. The replay resumes where the last one, of any build, ended.
func (m *market) trade(b build, symbols []string, rounds, base int) {
	m.Helper()
	var ticks []tick
	var entries [][]string
	for range rounds {
		for _, symbol := range symbols {
			t := tickOf(symbol, m.round, base)
			ticks = append(ticks, t)
			if slices.Contains(replayed, symbol) {
				m.file = append(m.file, t)
			} else {
				entries = append(entries, t.entry())
			}
		}
		m.round++
	}
	m.tape = append(m.tape, event{ticks: ticks})
	m.xadd(marketTopic, entries...)
	m.write("feed.csv", csv(m.file))
	if m.mode == competing {
		m.run(b, "replay --plain feed.csv")
	} else {
		m.run(b, "replay feed.csv")
	}
}

func (m *market) addRule(b build, words string) {
	m.Helper()
	rule := fmt.Sprintf(`%s --id rule-%d --meta {"user":42}`, words, len(m.tape))
	m.run(b, "alert add "+rule)
	m.tape = append(m.tape, event{rule: rule})
}

func (m *market) drain(b build) {
	m.Helper()
	m.run(b, m.evaluate("--drain"))
}

// catchUp also waits for held and retried records, which a drain need not.
func (m *market) catchUp(b build) {
	m.Helper()
	caughtUp := func(s status) bool { return s.Handled >= m.tape.records() && s.Lag == 0 && s.Reshard == nil }
	if caughtUp(m.status(b, "")) {
		return // a member would be stopped before it can catch the signal
	}
	member := m.start(b, m.evaluate(""))
	m.await(b, "", "every record is handled", func(s status) bool {
		if member.Exited() {
			m.Fatalf("the member has ended: %v", member)
		}
		return caughtUp(s)
	})
	member.Stop()
}
