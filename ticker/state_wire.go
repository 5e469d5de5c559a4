package ticker

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"
)

var (
	errTruncated = errors.New("ends too early")
	errVarint    = errors.New("malformed varint")
)

// appendDecimal appends d's coefficient as a signed varint, then its places as
// a byte if withPlaces is set.
func appendDecimal(dst []byte, d Decimal, withPlaces bool) []byte {
	dst = binary.AppendVarint(dst, d.coef)
	if withPlaces {
		dst = append(dst, d.places)
	}
	return dst
}

// appendField appends a uvarint length and that many bytes.
func appendField[T ~string | ~[]byte](dst []byte, value T) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(value))), value...)
}

// reader takes the stored formats apart. It remembers its first error, so a
// decoder reads every field and then asks once, with finish.
type reader struct {
	buf []byte
	pos int
	err error
}

func (r *reader) fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

// finish returns the first error, counting unread bytes as one.
func (r *reader) finish() error {
	if r.err == nil && r.pos < len(r.buf) {
		return fmt.Errorf("trailing bytes: %d", len(r.buf)-r.pos)
	}
	return r.err
}

// more reports whether an optional part follows.
func (r *reader) more() bool { return r.err == nil && r.pos < len(r.buf) }

func (r *reader) byte() byte {
	if r.pos == len(r.buf) {
		r.fail(errTruncated)
		return 0
	}
	r.pos++
	return r.buf[r.pos-1]
}

// bytes returns the next n bytes, which it does not copy.
func (r *reader) bytes(n uint64) []byte {
	if uint64(len(r.buf)-r.pos) < n {
		r.fail(errTruncated)
		return nil
	}
	r.pos += int(n)
	return r.buf[r.pos-int(n) : r.pos]
}

// field reads what appendField wrote.
func (r *reader) field() []byte { return r.bytes(r.uvarint()) }

// word reads eight little-endian bytes.
func (r *reader) word() uint64 {
	if len(r.buf)-r.pos < 8 {
		r.fail(errTruncated)
		return 0
	}
	r.pos += 8
	return binary.LittleEndian.Uint64(r.buf[r.pos-8:])
}

// uvarint reads an unsigned varint, which must be in its shortest form.
func (r *reader) uvarint() uint64 {
	// By hand, because binary.Uvarint would be the largest cost of a tick.
	var v uint64
	buf := r.buf
	if len(buf)-r.pos >= 8 { // a time has six bytes, which are quicker taken together
		word := binary.LittleEndian.Uint64(buf[r.pos:])
		if last := bits.TrailingZeros64(^word&0x8080808080808080) &^ 7; last < 64 && word>>last&0x7f != 0 {
			v = word & (1<<(last+7) - 1)
			v = v&0x007f007f007f007f | v&0x7f007f007f007f00>>1
			v = v&0x00003fff00003fff | v&0x3fff00003fff0000>>2
			r.pos += last/8 + 1
			return v&0xfffffff | v>>32<<28
		}
	}
	for i, shift := r.pos, uint(0); i < len(buf); i, shift = i+1, shift+7 {
		c := buf[i]
		v |= uint64(c&0x7f) << (shift & 63)
		if c < 0x80 {
			padded, tooLarge := c == 0 && shift > 0, shift > 63 || shift == 63 && c > 1
			if padded || tooLarge {
				r.fail(errVarint)
			}
			r.pos = i + 1
			return v
		}
	}
	r.fail(errTruncated)
	return 0
}

// varint reads a signed (zigzag) varint.
func (r *reader) varint() int64 {
	v := r.uvarint()
	return int64(v>>1) ^ -int64(v&1)
}

// varint32 reads a signed varint that must fit in 32 bits.
func (r *reader) varint32() int32 {
	v := r.varint()
	if v != int64(int32(v)) {
		r.fail(errVarint)
	}
	return int32(v)
}

// uvarint32 reads an unsigned varint that must fit in 32 bits.
func (r *reader) uvarint32() uint32 {
	v := r.uvarint()
	if v != uint64(uint32(v)) {
		r.fail(errVarint)
	}
	return uint32(v)
}

// decimal completes the Decimal whose coefficient was just read.
func (r *reader) decimal(coef int64, withPlaces bool) Decimal {
	d := Decimal{coef: coef}
	if withPlaces {
		d.places = r.byte()
	} else if -maxCoef <= coef && coef <= maxCoef {
		return d
	}
	r.fail(d.check())
	return d
}
