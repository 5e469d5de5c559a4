package ticker

import "github.com/ticklane/ticklane/ticker/internal/decimal"

// A Decimal is an exact number of up to 18 significant digits, at most 12 of them after the point.
// One below 0.1 has up to 12 significant digits in up to 24 places. Each number has one
// representation, so == is numeric equality. The zero value is 0.
//
// Its methods are Cmp, Sign and String, and those of a text. In JSON it is a string.
type Decimal = decimal.Decimal

// Int returns n as a Decimal. It panics if n has more than 18 digits; use
// [ParseDecimal] for numbers that come from outside.
func Int(n int64) Decimal { return decimal.Int(n) }

// ParseDecimal reads a number such as "9025", "-37.63", ".5" or "3.844E-5". Digits that a Decimal has no
// room for are rounded half away from zero, so float noise like "12.509999999999999" becomes 12.51.
// More than 18 digits before the point are an error, as are NaN, infinities and digit separators.
func ParseDecimal(s string) (Decimal, error) { return decimal.Parse(s) }
