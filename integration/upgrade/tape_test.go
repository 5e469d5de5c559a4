//go:build unix

package upgrade_test

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

const (
	zone = "Asia/Jakarta"

	ticksAMinute = 3
	minutesADay  = 20
	roundsADay   = ticksAMinute * minutesADay
)

// opening is ten minutes before midnight in the zone, so each day's trading crosses an hour and a date.
var opening = time.Date(2025, 1, 20, 16, 50, 0, 0, time.UTC)

type tick struct {
	symbol      string
	time        time.Time
	price, size int
}

// tickOf returns a symbol's tick in a round. The prices climb from base through base+50 and fall back, again and again.
func tickOf(symbol string, round, base int) tick {
	sinceOpening := time.Duration(round%roundsADay) * time.Minute / ticksAMinute
	return tick{
		symbol: symbol,
		time:   opening.AddDate(0, 0, round/roundsADay).Add(sinceOpening),
		price:  base + (round/4+int(symbol[2]))%7*20 + round%4,
		size:   100 + round,
	}
}

// entry returns the fields for XADD. The same tick has the same idempotency key.
func (t tick) entry() []string {
	stamp := t.time.Format(time.RFC3339)
	return []string{"symbol", t.symbol, "price", strconv.Itoa(t.price), "size", strconv.Itoa(t.size), "time", stamp, "event_id", stamp}
}

func csv(ticks []tick) string {
	var text strings.Builder
	text.WriteString("time,symbol,price,size\n")
	for _, t := range ticks {
		fmt.Fprintf(&text, "%s,%s,%d,%d\n", t.time.Format(time.RFC3339), t.symbol, t.price, t.size)
	}
	return text.String()
}

// An event is a run of ticks, or else the arguments of alert add.
type event struct {
	ticks []tick
	rule  string
}

// A tape is all that a group should have handled once it has caught up, in order.
type tape []event

func (tape tape) ticks() (ticks []tick) {
	for _, e := range tape {
		ticks = append(ticks, e.ticks...)
	}
	return ticks
}

func (tape tape) records() (n int) {
	for _, e := range tape {
		n += max(1, len(e.ticks))
	}
	return n
}
