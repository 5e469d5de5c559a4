package tickertest

import (
	"encoding/hex"
	"fmt"
	"math/big"
	"strings"

	"pgregory.net/rapid"

	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/internal/decimal"
)

// Dec parses a number that the test knows to be good.
func Dec(s string) ticker.Decimal {
	d, err := ticker.ParseDecimal(s)
	if err != nil {
		panic(err)
	}
	return d
}

// Decimals draws from the whole range, and often from a few close values so
// that ties occur.
var Decimals = rapid.Map(AnyDecimals, decimal.Coarse)

// AnyDecimals draws fine ones too.
var AnyDecimals = rapid.Custom(func(t *rapid.T) ticker.Decimal {
	coef := rapid.OneOf(
		rapid.Int64Range(-3, 3),
		rapid.Int64Range(-decimal.MaxCoef, decimal.MaxCoef),
		rapid.SampledFrom([]int64{-decimal.MaxCoef, decimal.MaxCoef}),
	).Draw(t, "coef")
	return Dec(fmt.Sprintf("%de-%d", coef, rapid.OneOf(rapid.IntRange(0, 12), rapid.IntRange(0, 30)).Draw(t, "places")))
})

// Exact parses a number without rounding it.
func Exact(s string) *big.Rat {
	r, ok := new(big.Rat).SetString(s)
	if !ok {
		panic("not a number: " + s)
	}
	return r
}

// Rounded is the model of rounding half away from zero and of plain notation.
func Rounded(r *big.Rat, places int) string {
	scaled := new(big.Rat).Mul(new(big.Rat).Abs(r), Exact(fmt.Sprint("1e", places)))
	scaled.Add(scaled, big.NewRat(1, 2))
	digits := fmt.Sprintf("%0*d", places+1, new(big.Int).Quo(scaled.Num(), scaled.Denom()))
	s := digits[:len(digits)-places]
	if fraction := strings.TrimRight(digits[len(s):], "0"); fraction != "" {
		s += "." + fraction
	}
	if r.Sign() < 0 && s != "0" {
		s = "-" + s
	}
	return s
}

// Unhex decodes hexadecimal digits, between which there may be spaces.
func Unhex(s string) []byte {
	b, err := hex.DecodeString(strings.ReplaceAll(s, " ", ""))
	if err != nil {
		panic(err)
	}
	return b
}
