package ticker

import (
	"encoding/binary"
	"errors"
	"math/big"
	"math/bits"
)

// sum is a 256-bit two's complement accumulator, lowest word first.
//
// A Decimal in units of 10^-12 is below 2^100, and a product of two is below
// 2^200. So a sum holds 2^55 of the largest products, which is over a century
// of ticks at ten million a second, and it starts again each trading day.
type sum [4]uint64

// add adds the magnitude of d, in units of 10^-12.
func (s *sum) add(d Decimal) {
	hi, lo := d.units()
	s.addWords(lo, hi, 0, 0)
}

// addProduct adds a × b, in units of 10^-24.
func (s *sum) addProduct(a, b Decimal) {
	a1, a0 := a.units()
	b1, b0 := b.units()

	// The high words are below 2^36, so the two middle terms add up
	// without leaving 128 bits.
	w1, w0 := bits.Mul64(a0, b0)
	w3, w2 := bits.Mul64(a1, b1)
	xHi, xLo := bits.Mul64(a0, b1)
	yHi, yLo := bits.Mul64(a1, b0)
	midLo, carry := bits.Add64(xLo, yLo, 0)
	midHi := xHi + yHi + carry
	w1, carry = bits.Add64(w1, midLo, 0)
	w2, carry = bits.Add64(w2, midHi, carry)
	w3 += carry

	if (a.coef < 0) != (b.coef < 0) {
		negated := sum{w0, w1, w2, w3}.negated()
		w0, w1, w2, w3 = negated[0], negated[1], negated[2], negated[3]
	}
	s.addWords(w0, w1, w2, w3)
}

func (s *sum) addWords(w0, w1, w2, w3 uint64) {
	var carry uint64
	s[0], carry = bits.Add64(s[0], w0, 0)
	s[1], carry = bits.Add64(s[1], w1, carry)
	s[2], carry = bits.Add64(s[2], w2, carry)
	s[3], _ = bits.Add64(s[3], w3, carry)
}

func (s sum) negative() bool { return int64(s[3]) < 0 }

func (s sum) negated() sum {
	n := sum{^s[0], ^s[1], ^s[2], ^s[3]}
	n.addWords(1, 0, 0, 0)
	return n
}

func (s sum) bigInt() *big.Int {
	n := big.NewInt(int64(s[3]))
	for i := 2; i >= 0; i-- {
		n.Lsh(n, 64).Add(n, new(big.Int).SetUint64(s[i]))
	}
	return n
}

// sumNegative marks a negative sum in its stored header.
const sumNegative = 0x80

// appendSum appends a header byte, holding the sign and a count of words, and
// then that many words of the magnitude: all but the high ones that are zero.
func appendSum(dst []byte, s sum) []byte {
	var sign byte
	if s.negative() {
		sign, s = sumNegative, s.negated()
	}
	words := s[:]
	for len(words) > 0 && words[len(words)-1] == 0 {
		words = words[:len(words)-1]
	}
	dst = append(dst, sign|byte(len(words)))
	for _, w := range words {
		dst = binary.LittleEndian.AppendUint64(dst, w)
	}
	return dst
}

var errSum = errors.New("malformed sum")

// sum reads what appendSum wrote.
func (r *reader) sum() (s sum) {
	header := r.byte()
	negative, words := header&sumNegative != 0, int(header&^sumNegative)
	if words > len(s) {
		r.fail(errSum)
		return s
	}
	for i := range words {
		s[i] = r.word()
	}
	padded := words > 0 && s[words-1] == 0
	if negative {
		s = s.negated()
	}
	if padded || s.negative() != negative {
		r.fail(errSum)
	}
	return s
}
