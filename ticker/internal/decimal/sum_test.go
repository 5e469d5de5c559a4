package decimal

import (
	"math/big"
	"testing"
)

func TestSumHoldsTheLargestProducts(t *testing.T) {
	for _, price := range []int64{MaxCoef, -MaxCoef} {
		var s sum
		s.addProduct(Int(price), Int(MaxCoef))
		for range 55 {
			s.addWords(s[0], s[1], s[2], s[3])
		}
		want := new(big.Int).Mul(big.NewInt(price), bigPow10(24))
		want.Mul(want, big.NewInt(MaxCoef)).Lsh(want, 55)
		if s.bigInt().Cmp(want) != 0 {
			t.Errorf("2^55 products = %v, want %v", s.bigInt(), want)
		}
	}
}
