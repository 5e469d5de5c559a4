// Package codec reads and writes the pieces of which ticker's stored forms are made.
package codec

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"
	"strconv"
)

// The errors of a Reader.
var (
	ErrTruncated = errors.New("ends too early")
	ErrVarint    = errors.New("malformed varint")
)

// AppendField appends a uvarint length and that many bytes.
func AppendField[T ~string | ~[]byte](dst []byte, value T) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(value))), value...)
}

// Reader takes the stored formats apart. It remembers its first error, so a
// decoder reads every field and then asks once, with Finish.
type Reader struct {
	buf []byte
	pos int
	err error
}

// NewReader returns a Reader of b, which it does not copy.
func NewReader(b []byte) Reader { return Reader{buf: b} }

// Rest returns the bytes that are not yet read.
func (r *Reader) Rest() []byte { return r.buf[r.pos:] }

// Err returns the first error so far.
func (r *Reader) Err() error { return r.err }

// Fail notes an error, unless there is one already.
func (r *Reader) Fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

// Finish returns the first error, counting unread bytes as one.
func (r *Reader) Finish() error {
	if r.err == nil && r.pos < len(r.buf) {
		return fmt.Errorf("trailing bytes: %d", len(r.buf)-r.pos)
	}
	return r.err
}

// More reports whether an optional part follows.
func (r *Reader) More() bool { return r.err == nil && r.pos < len(r.buf) }

// Byte reads one byte.
func (r *Reader) Byte() byte {
	if r.pos == len(r.buf) {
		r.Fail(ErrTruncated)
		return 0
	}
	r.pos++
	return r.buf[r.pos-1]
}

// Bytes returns the next n bytes, which it does not copy.
func (r *Reader) Bytes(n uint64) []byte {
	if uint64(len(r.buf)-r.pos) < n {
		r.Fail(ErrTruncated)
		return nil
	}
	r.pos += int(n)
	return r.buf[r.pos-int(n) : r.pos]
}

// Field reads what AppendField wrote.
func (r *Reader) Field() []byte { return r.Bytes(r.Uvarint()) }

// Word reads eight little-endian bytes.
func (r *Reader) Word() uint64 {
	if len(r.buf)-r.pos < 8 {
		r.Fail(ErrTruncated)
		return 0
	}
	r.pos += 8
	return binary.LittleEndian.Uint64(r.buf[r.pos-8:])
}

// Uvarint reads an unsigned varint, which must be in its shortest form.
func (r *Reader) Uvarint() uint64 {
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
				r.Fail(ErrVarint)
			}
			r.pos = i + 1
			return v
		}
	}
	r.Fail(ErrTruncated)
	return 0
}

// Varint reads a signed (zigzag) varint.
func (r *Reader) Varint() int64 {
	v := r.Uvarint()
	return int64(v>>1) ^ -int64(v&1)
}

// Varint32 reads a signed varint that must fit in 32 bits.
func (r *Reader) Varint32() int32 {
	v := r.Varint()
	if v != int64(int32(v)) {
		r.Fail(ErrVarint)
	}
	return int32(v)
}

// Uvarint32 reads an unsigned varint that must fit in 32 bits.
func (r *Reader) Uvarint32() uint32 {
	v := r.Uvarint()
	if v != uint64(uint32(v)) {
		r.Fail(ErrVarint)
	}
	return uint32(v)
}

// Excerpt quotes the start of s for an error message.
func Excerpt(s string) string {
	const limit = 40
	if len(s) > limit {
		return strconv.Quote(s[:limit]) + "..."
	}
	return strconv.Quote(s)
}
