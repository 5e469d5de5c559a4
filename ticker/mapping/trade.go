package mapping

import (
	"errors"
	"fmt"
	"strings"

	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/internal/decimal"
)

// ErrMarker is the error for a row whose price and size are both 0. Feeds send those, but they are no trades.
var ErrMarker = errors.New("the price and the size are 0")

func (r *valueRules) isMarker(v *values, t *ticker.Tick) bool {
	return t.Price.Sign() == 0 && t.Size.Sign() == 0 && (v[partSize] != "" || v[partTotal] != "") && !r.assumed.has(ZeroPrices)
}

// A side is that of a trade, as the sign that its size would have.
type side int

const sold, bought side = -1, +1

func sideOf(text string) side {
	for _, word := range [...]string{"sell", "s", "ask", "a"} {
		if len(text) == len(word) && strings.EqualFold(text, word) {
			return sold
		}
	}
	for _, word := range [...]string{"buy", "b", "bid"} {
		if len(text) == len(word) && strings.EqualFold(text, word) {
			return bought
		}
	}
	return 0
}

// isSigned reports whether a size's name is one that feeds give to a signed one.
func isSigned(name string) bool {
	name = fold(lastStep(name))
	return name == "amount" || strings.HasPrefix(name, "signed")
}

// unsign makes a negative size positive if that alone shows a sale, and else refuses it.
func (s *Spec) unsign(t *ticker.Tick, size *field, stated side) error {
	if !s.Assumes(SignedSizes) && stated != sold && (stated != 0 || !isSigned(size.name)) {
		return s.refuseSign(size, t.Size)
	}
	t.Size = decimal.Times(t.Size, -1)
	return nil
}

func (s *Spec) refuseSign(size *field, value ticker.Decimal) error {
	return size.refuse(fmt.Errorf("size %v is negative; use %s if the sign is the trade's side", value, s.Assuming(SignedSizes)))
}

// signs count what a file's sizes say about the meaning of a negative one.
type signs struct {
	// ticks counts all, and negative leaves out -1, which may stand for an unknown size.
	ticks, negative int64
	// Some sign has agreed with its row's side, or has gone against it.
	agree, disagree bool
}

func (s *signs) add(size ticker.Decimal, stated side) {
	s.ticks++
	if size.Sign() < 0 && size != ticker.Int(-1) {
		s.negative++
	}
	s.agree = s.agree || stated == sold && size.Sign() < 0
	s.disagree = s.disagree || int(stated)*size.Sign() < 0
}

// CheckSign refuses a negative size that Row has left, unless the rows so far show that signs are sides. They
// do if they agree with a column of sides, or without one if a fifth of the sizes are negative.
func (tb *Table) CheckSign(size ticker.Decimal) error {
	s, field := &tb.signs, &tb.fields[partSize]
	common := s.negative*5 >= s.ticks && (s.negative > 1 || isSigned(field.name))
	if tb.spec.Assumes(SignedSizes) || !s.disagree && (s.agree || common) {
		return nil
	}
	return tb.spec.refuseSign(field, size)
}
