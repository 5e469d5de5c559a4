package ticker

import (
	"encoding/binary"
	"errors"
	"fmt"
)

// A tier is what a book knows of one stored interval. That of the base length has no open candle.
type tier struct {
	length Length
	// Candles that start before floor have aged out, and the rows before trimmed are deleted.
	floor, trimmed int64
	// No row has a later candle than latest.
	latest int64

	// open is the newest candle, if end is after its start. It is filed when the next one begins.
	open    span
	end     int64
	changed bool // since it was last closed

	// If a number of candles are kept, marks has where each countSteps-th part of them began, and count is of those since the last.
	// If a time is, its one mark is the newest start so far.
	marks []int64
	count uint32
}

const countSteps = 8

func (t *tier) hasOpen() bool { return t.end > t.open.start }

// age raises the floor, given the start of the newest candle and how many have closed since the last call.
func (t *tier) age(k Keep, newest int64, closed uint32) {
	switch {
	case k.Seconds > 0 && len(t.marks) > 0 && newest <= t.marks[0]:
	case k.Seconds > 0: // A leap past all that is kept may be a wrong stamp, so it counts only with the next.
		if len(t.marks) == 0 || newest-t.marks[0] <= k.Seconds {
			t.floor = max(t.floor, newest-k.Seconds)
		} else {
			t.floor = max(t.floor, t.marks[0]-k.Seconds)
		}
		t.marks = []int64{newest}
	case k.Count > 0:
		t.count += closed
		if int(t.count)*countSteps >= k.Count {
			t.marks, t.count = append(t.marks, newest), 0
		}
		if len(t.marks) > countSteps {
			t.floor, t.marks = max(t.floor, min(t.marks[0], newest)), t.marks[1:]
		}
	}
}

func encodeTiers(session Session, tiers []tier) string {
	dst := binary.AppendUvarint(binary.AppendUvarint(make([]byte, 0, 512), uint64(session.open)), uint64(session.pause))
	for i := range tiers {
		t := &tiers[i]
		head := uint64(t.length) << 2
		if t.hasOpen() {
			head |= 1
		}
		if t.changed {
			head |= 2
		}
		dst = binary.AppendUvarint(binary.AppendUvarint(binary.AppendUvarint(dst, head), uint64(t.count)), uint64(len(t.marks)))
		for _, n := range append(t.marks[:len(t.marks):len(t.marks)], t.floor, t.trimmed, t.latest) {
			dst = binary.AppendVarint(dst, n)
		}
		if t.hasOpen() {
			dst = binary.AppendVarint(appendSpan(dst, &t.open, 0), t.end-t.open.start)
		}
	}
	return string(dst)
}

func decodeTiers(stored string) (session Session, tiers []tier, err error) {
	r := reader{buf: []byte(stored)}
	session, tiers = Session{int32(r.uvarint32()), int32(r.uvarint32())}, make([]tier, 0, 3)
	for r.pos < len(r.buf) && r.err == nil {
		head := r.uvarint32()
		t := tier{length: Length(head >> 2), changed: head&2 != 0, count: r.uvarint32()}
		for range min(r.uvarint(), countSteps) {
			t.marks = append(t.marks, r.varint())
		}
		t.floor, t.trimmed, t.latest = r.varint(), r.varint(), r.varint()
		if head&1 != 0 {
			t.open = r.span(0)
			t.end = t.open.start + r.varint()
		}
		tiers = append(tiers, t)
		if !t.length.valid() {
			r.fail(errLength)
		}
	}
	if len(tiers) == 0 {
		r.fail(errors.New("there is no interval"))
	}
	if r.err != nil {
		return Session{}, nil, fmt.Errorf("decode candles: %w", r.err)
	}
	return session, tiers, nil
}
