package wire

import (
	"encoding/binary"
	"fmt"
)

// The limits of one record.
const (
	MaxKey   = 1 << 10
	MaxValue = 1 << 20
	MaxExt   = 64 << 10
)

// A Record is a view of one encoded record:
//
//	uvarint  length of the key << 1 | 1 if there are extensions
//	bytes    key
//	field    value
//	field    extensions, if any
//
// A field is a uvarint length and that many bytes.
type Record struct {
	Key, Value []byte
	Ext        Ext
}

// Check refuses a record that is past a limit.
func Check(key string, value []byte, ext Ext) error {
	if len(key) <= MaxKey && len(value) <= MaxValue && len(ext) <= MaxExt {
		return nil
	}
	return tooLarge(key, value, ext)
}

// tooLarge is apart from Check so that the compiler inlines that.
func tooLarge(key string, value []byte, ext Ext) error {
	switch {
	case len(key) > MaxKey:
		return fmt.Errorf("the key has %d bytes; the limit is %d", len(key), MaxKey)
	case len(value) > MaxValue:
		return fmt.Errorf("the value has %d bytes; the limit is %d", len(value), MaxValue)
	}
	return fmt.Errorf("the headers and idempotency key have %d bytes; the limit is %d", len(ext), MaxExt)
}

// Records is a run of encoded records.
type Records []byte

// Append adds a record.
func (rs Records) Append(key string, value []byte, ext Ext) Records {
	head := uint64(len(key)) << 1
	if len(ext) > 0 {
		head |= 1
	}
	rs = appendField(append(binary.AppendUvarint(rs, head), key...), value)
	if len(ext) > 0 {
		rs = appendField(rs, ext)
	}
	return rs
}

// Next moves the first record into r. It reports false, and leaves rs as it
// is, if there is none or it is cut short.
func (rs *Records) Next(r *Record) bool {
	b := *rs
	// Most records have a short key, a short value, and at most some short extensions.
	if len(b) > 0 && b[0] < 0x80 {
		if key := 1 + int(b[0]>>1); key < len(b) && b[key] < 0x80 {
			value := key + 1 + int(b[key])
			if b[0]&1 == 0 && value <= len(b) {
				r.Key, r.Value, r.Ext, *rs = b[1:key:key], b[key+1:value:value], nil, b[value:]
				return true
			}
			if value < len(b) && b[value] < 0x80 && value+int(b[value]) < len(b) {
				end := value + 1 + int(b[value])
				r.Key, r.Value, r.Ext, *rs = b[1:key:key], b[key+1:value:value], Ext(b[value+1:end:end]), b[end:]
				return true
			}
		}
	}
	head, n := binary.Uvarint(b)
	if n <= 0 || head>>1 > uint64(len(b)-n) {
		return false
	}
	end := n + int(head>>1)
	r.Key, r.Ext = b[n:end:end], nil
	var ok bool
	if r.Value, b, ok = cutField(b[end:]); ok && head&1 != 0 {
		r.Ext, b, ok = cutField(b)
	}
	if ok {
		*rs = b
	}
	return ok
}

func appendField[T ~string | ~[]byte](dst []byte, field T) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(field))), field...)
}

func cutField(b []byte) (field, rest []byte, ok bool) {
	size, n := binary.Uvarint(b)
	if n <= 0 || size > uint64(len(b)-n) {
		return nil, nil, false
	}
	end := n + int(size)
	return b[n:end:end], b[end:], true
}

// AppendFields appends some texts, as the value of a record that is to become a plain entry.
func AppendFields(dst []byte, fields []string) []byte {
	for _, field := range fields {
		dst = appendField(dst, field)
	}
	return dst
}

// DecodeFields reads what AppendFields wrote. Its callers can count on pairs, whatever the bytes.
func DecodeFields(value []byte) (fields []string) {
	text := string(value)
	for field, rest, ok := cutField(value); ok; field, rest, ok = cutField(rest) {
		end := len(text) - len(rest)
		fields = append(fields, text[end-len(field):end])
	}
	return fields[:len(fields)-len(fields)%2]
}
