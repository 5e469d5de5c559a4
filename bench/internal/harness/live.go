package harness

import (
	"encoding/binary"
	"iter"
	"time"
)

const (
	// alertsASecond is how many ticks of a paced run fire an alert.
	alertsASecond = 100
	// The price of such a tick is above all earlier ones, from alertPrice on.
	alertPrice = 1_000_000_000
)

// floodStep parts the ticks of a live flood. No row is so fast that they would run ahead of the present.
const floodStep = 10 * time.Nanosecond

// live makes a tape's ticks those of a live feed. With a pace, each has the time at which it is due.
type live struct {
	start time.Time
	pace  int
}

// alertTick returns which tick fires the run's nth alert. They are spread unevenly, so as not to keep step with anything.
func alertTick(n, pace int) int {
	every := max(1, pace/alertsASecond)
	return n*every + int(uint64(n)*0x9e3779b97f4a7c15>>40)%every
}

// alertTicks yields the number of each alert that so many ticks fire, and that of its tick.
func alertTicks(ticks, pace int) iter.Seq2[int, int] {
	return func(yield func(n, tick int) bool) {
		for n := 0; alertTick(n, pace) < ticks && yield(n, alertTick(n, pace)); {
			n++
		}
	}
}

// stamp rewrites some ticks, of which the first has this number.
func (l live) stamp(ticks Raw, number int) {
	start, every := l.start.UnixNano(), max(1, l.pace/alertsASecond)
	for tick := range ticks.Each() {
		since := int64(number) * int64(floodStep)
		if l.pace > 0 {
			since = int64(number) * int64(time.Second) / int64(l.pace)
			if n := number / every; alertTick(n, l.pace) == number {
				binary.LittleEndian.PutUint32(tick[12:], uint32(alertPrice+n))
			}
		}
		binary.LittleEndian.PutUint64(tick, uint64(start+since))
		number++
	}
}

// Levels yields, for each alert of a paced run, a symbol and the price at which it fires.
func (r *Run) Levels(yield func(symbol string, price int64) bool) {
	if !r.Paced() {
		return
	}
	var buffer Raw
	for n, tick := range alertTicks(r.Ticks(), r.load.Pace) {
		if !yield(r.Tape.Symbol(r.Tape.play(tick, tick+1, &buffer)), int64(alertPrice+n)) {
			return
		}
	}
}
