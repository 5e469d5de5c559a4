package harness

import (
	"encoding/binary"
	"fmt"
	"iter"
	"strconv"
	"time"

	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/sim"
)

// TickSize is the size of a raw tick: its time in 8 bytes, its symbol's
// number and its price in 4 each, and its size in 8.
const TickSize = 24

// Raw is any number of raw ticks. It holds no pointers, so a long tape
// costs the garbage collector nothing.
type Raw []byte

// Len returns the number of ticks.
func (p Raw) Len() int { return len(p) / TickSize }

// Each yields the ticks one by one.
func (p Raw) Each() iter.Seq[Raw] {
	return func(yield func(Raw) bool) {
		for i := range p.Len() {
			if !yield(p.slice(i, i+1)) {
				return
			}
		}
	}
}

// Places yields the place of each tick in the order of publishing.
func (p Raw) Places() iter.Seq[Place] {
	return func(yield func(Place) bool) {
		for tick := range p.Each() {
			if !yield(Place{Major: uint64(tick.time())}) {
				return
			}
		}
	}
}

func (p Raw) slice(from, to int) Raw { return p[from*TickSize : to*TickSize] }

// These read the first tick.
func (p Raw) time() int64    { return int64(binary.LittleEndian.Uint64(p)) }
func (p Raw) symbol() uint32 { return binary.LittleEndian.Uint32(p[8:]) }
func (p Raw) price() uint32  { return binary.LittleEndian.Uint32(p[12:]) }
func (p Raw) size() int64    { return int64(binary.LittleEndian.Uint64(p[16:])) }

// A Tape is a simulated market, recorded before the clock starts. Every run
// takes its ticks from the start. No two have the same time, which is how a
// handler can tell their order.
type Tape struct {
	// Lap, unless it is 0, is the most that is recorded. A longer run gets
	// those ticks again and again, each time some whole days later.
	Lap int

	// live is set during a run whose ticks are stamped with the present.
	live    *live
	market  *sim.Market
	ticks   Raw
	last    int64 // the time of the last tick
	symbols []string
	numbers map[string]uint32
}

// NewTape returns a tape that records as much as runs ask for.
func NewTape(market sim.Config) (*Tape, error) {
	m, err := sim.New(market)
	return &Tape{market: m, numbers: map[string]uint32{}}, err
}

// record prepares for a run of up to n ticks. It must not be called during one.
func (t *Tape) record(n int) {
	if t.Lap > 0 {
		n = min(n, t.Lap)
	}
	if n*TickSize > cap(t.ticks) {
		t.ticks = append(make(Raw, 0, n*TickSize), t.ticks...)
	}
	for tick := new(ticker.Tick); t.ticks.Len() < n; {
		t.market.Next(tick)
		tick.Time = max(tick.Time, t.last+int64(time.Millisecond))
		t.last = tick.Time
		number, known := t.numbers[tick.Symbol]
		if !known {
			number = uint32(len(t.symbols))
			t.numbers[tick.Symbol] = number
			t.symbols = append(t.symbols, tick.Symbol)
		}
		t.ticks = encode(t.ticks, number, tick)
	}
}

// play returns the ticks from one to another, or to the end of its lap. It uses the buffer for those that it changes.
func (t *Tape) play(from, to int, buffer *Raw) Raw {
	const day = int64(24 * time.Hour)
	lap, at := from/t.ticks.Len(), from%t.ticks.Len()
	ticks := t.ticks.slice(at, min(at+to-from, t.ticks.Len()))
	if t.live != nil {
		*buffer = append((*buffer)[:0], ticks...)
		t.live.stamp(*buffer, from)
		return *buffer
	} else if lap == 0 {
		return ticks
	}
	later := int64(lap) * ((t.last-t.ticks.time())/day + 1) * day
	*buffer = append((*buffer)[:0], ticks...)
	for tick := range buffer.Each() {
		binary.LittleEndian.PutUint64(tick, uint64(tick.time()+later))
	}
	return *buffer
}

// First yields the first n ticks, each of which is valid until the next.
func (t *Tape) First(n int) iter.Seq[Raw] {
	const atOnce = 1000
	return func(yield func(Raw) bool) {
		var buffer Raw
		for at := 0; at < n; {
			for tick := range t.play(at, min(at+atOnce, n), &buffer).Each() {
				at++
				if !yield(tick) {
					return
				}
			}
		}
	}
}

// Symbol returns the symbol of one of the tape's ticks.
func (t *Tape) Symbol(tick Raw) string { return t.symbols[tick.symbol()] }

// Decode sets dst to one of the tape's ticks.
func (t *Tape) Decode(dst *ticker.Tick, tick Raw) {
	dst.Symbol, dst.Time, dst.HasTime = t.Symbol(tick), tick.time(), true
	dst.Price, dst.Size = ticker.Int(int64(tick.price())), ticker.Int(tick.size())
}

// Encode appends a tick that has come back in another form.
func (t *Tape) Encode(dst Raw, tick *ticker.Tick) (Raw, error) {
	number, known := t.numbers[tick.Symbol]
	if !known {
		return dst, fmt.Errorf("no tick of %q was published", tick.Symbol)
	}
	return encode(dst, number, tick), nil
}

func encode(dst Raw, symbol uint32, t *ticker.Tick) Raw {
	dst = binary.LittleEndian.AppendUint64(dst, uint64(t.Time))
	dst = binary.LittleEndian.AppendUint32(dst, symbol)
	dst = binary.LittleEndian.AppendUint32(dst, uint32(integer(t.Price)))
	return binary.LittleEndian.AppendUint64(dst, integer(t.Size))
}

// integer returns a price or a size of the simulator, which has no fractions.
// Anything else is 0, and so fails the check.
func integer(d ticker.Decimal) uint64 {
	text, _ := d.AppendText(make([]byte, 0, 24))
	n, _ := strconv.ParseUint(string(text), 10, 64)
	return n
}
