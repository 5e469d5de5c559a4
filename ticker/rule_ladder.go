package ticker

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/bits"
)

// A ladder is a run of rows with a symbol's rules, in the order in which a
// moving price reaches them. Rows can only be read upwards, so on a ladder for
// falling prices a rule's height is its price negated.
type ladder int

const (
	aboveLadder ladder = iota
	belowLadder
	crossUpLadder
	crossDownLadder
	movesLadder // by percent
	ladders
)

// laddersOf lists the ladders on which a rule stands.
var laddersOf = map[When][]ladder{
	Above:   {aboveLadder},
	Below:   {belowLadder},
	Crosses: {crossUpLadder, crossDownLadder},
	Moves:   {movesLadder},
}

// The ends of every ladder.
var (
	bottom = Decimal{coef: -maxCoef}
	top    = Decimal{coef: maxCoef}
)

// heading returns +1 if a rising price climbs l, and -1 if a falling one does.
func (l ladder) heading() int {
	if l == belowLadder || l == crossDownLadder {
		return -1
	}
	return +1
}

func (l ladder) height(level Decimal) Decimal {
	return Decimal{level.coef * int64(l.heading()), level.places}
}

// rowName returns a name that sorts by height, and then by ID.
func (l ladder) rowName(height Decimal, id string) string {
	// In units of 10^-12 a height is within ±2^100, so 2^103 more fits 13 bytes.
	const middle = 1 << (103 - 64)
	hi, lo := height.units()
	rest := height.rest()
	if height.coef < 0 {
		var borrow uint64
		if rest > 0 {
			rest, borrow = pow10[maxFinePlaces-maxPlaces]-rest, 1
		}
		lo, borrow = bits.Sub64(0, lo, borrow)
		hi = -hi - borrow
	}
	name := binary.BigEndian.AppendUint64(make([]byte, 0, 16), hi+middle)[2:]
	name[0] = ladderRows + byte(l)
	name = binary.BigEndian.AppendUint64(name, lo)
	if rest > 0 { // no ID starts with 0xff
		name = binary.BigEndian.AppendUint64(name, 0xff<<56|rest)
	}
	return string(name) + id
}

// end returns a name after all of l's.
func (l ladder) end() string { return string([]byte{ladderRows + byte(l) + 1}) }

// A rung is a rule as a ladder holds it.
type rung struct {
	Rule
	// after is the last plain entry that was older than the rule.
	after Seq
	// firedOn is the trading day on which a Moves rule last fired.
	firedOn int32
	// restFrom is the time of the tick that last fired a rule with a cooldown, or 0.
	restFrom int64
	// firings counts those of a rule with an owner, and series is the time of the first.
	firings, series uint64
}

// put writes the rule to its ladders.
func (r *rung) put(write func(name string, value []byte)) {
	value := r.value()
	for _, l := range laddersOf[r.When] {
		write(r.rowName(l), value)
	}
}

const never = math.MinInt32

func (r *rung) rowName(l ladder) string { return l.rowName(l.height(r.Level()), r.ID) }

func (r *rung) value() []byte {
	value := appendSeq(r.AppendValue(make([]byte, 0, 40+len(r.ID)+len(r.Meta))), r.after)
	value = binary.AppendVarint(value, int64(r.firedOn))
	if r.restFrom == 0 && r.firings == 0 {
		return value
	}
	return binary.AppendUvarint(binary.AppendUvarint(binary.AppendVarint(value, r.restFrom), r.firings), r.series)
}

func decodeRung(symbol string, value []byte) (rung, error) {
	r := reader{buf: value}
	in := rung{Rule: r.rule(symbol), after: r.seq(), firedOn: r.varint32()}
	if r.more() {
		in.restFrom, in.firings, in.series = r.varint(), r.uvarint(), r.uvarint()
	}
	if err := r.finish(); err != nil {
		return in, fmt.Errorf("decode rule: %w", err)
	}
	return in, nil
}

func appendSeq(dst []byte, s Seq) []byte {
	return binary.AppendUvarint(binary.AppendUvarint(dst, s.Major), s.Minor)
}

func (r *reader) seq() Seq { return Seq{r.uvarint(), r.uvarint()} }
