package decimal

import (
	"encoding/binary"
	"fmt"
	"math/bits"
	"slices"

	"github.com/ticklane/ticklane/ticker/internal/codec"
)

// HasPlaces reports whether d is not whole.
func HasPlaces(d Decimal) bool { return d.places > 0 }

// AnyHasPlaces reports whether one of some is not whole.
func AnyHasPlaces(some ...Decimal) bool { return slices.ContainsFunc(some, HasPlaces) }

// Append appends d's coefficient as a signed varint, then its places as a byte if withPlaces is set.
func Append(dst []byte, d Decimal, withPlaces bool) []byte {
	dst = binary.AppendVarint(dst, d.coef)
	if withPlaces {
		dst = append(dst, d.places)
	}
	return dst
}

// AppendSize is Append with an unsigned varint, and with places only if d has some.
func AppendSize(dst []byte, d Decimal) []byte {
	dst = binary.AppendUvarint(dst, uint64(d.coef))
	if d.places > 0 {
		dst = append(dst, d.places)
	}
	return dst
}

// Read completes the Decimal whose coefficient was just read. It gives zero for one that fails r, so that a caller may still compute.
func Read(r *codec.Reader, coef int64, withPlaces bool) Decimal {
	d := Decimal{coef: coef}
	if withPlaces {
		d.places = r.Byte()
	} else if -MaxCoef <= coef && coef <= MaxCoef {
		return d
	}
	if err := d.check(); err != nil {
		r.Fail(err)
		return Decimal{}
	}
	return d
}

// check tells why d, read from stored bytes, is not a proper Decimal.
func (d Decimal) check() error {
	switch {
	case d.coef < -MaxCoef || d.coef > MaxCoef:
		return fmt.Errorf("decimal has more than %d digits", maxDigits)
	case d.places > maxFinePlaces:
		return fmt.Errorf("decimal has more than %d places", maxFinePlaces)
	case d.fine() && d.magnitude() >= pow10[fineDigits]:
		return fmt.Errorf("decimal has more than %d places and more than %d digits", maxPlaces, fineDigits)
	case d.places > 0 && d.coef%10 == 0:
		return fmt.Errorf("decimal with %d places ends in a zero", d.places)
	}
	return nil
}

// AppendSortable appends a form of d whose bytes sort as the numbers do, also
// before a text that does not start with 0xff.
func AppendSortable(dst []byte, d Decimal) []byte {
	// In units of 10^-12 a Decimal is within ±2^100, so 2^103 more fits 13 bytes.
	const middle = 1 << (103 - 64)
	hi, lo := d.units()
	rest := d.rest()
	if d.coef < 0 {
		var borrow uint64
		if rest > 0 {
			rest, borrow = pow10[maxFinePlaces-maxPlaces]-rest, 1
		}
		lo, borrow = bits.Sub64(0, lo, borrow)
		hi = -hi - borrow
	}
	hi += middle
	dst = binary.BigEndian.AppendUint32(append(dst, byte(hi>>32)), uint32(hi))
	dst = binary.BigEndian.AppendUint64(dst, lo)
	if rest > 0 {
		dst = binary.BigEndian.AppendUint64(dst, 0xff<<56|rest)
	}
	return dst
}
