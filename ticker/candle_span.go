package ticker

import (
	"encoding/binary"
	"slices"
)

// A span is a bar at its place in time: a stored candle, or some ticks of one.
type span struct {
	start int64 // Unix seconds
	bar
	// revision counts how often it has been closed.
	revision uint64
	// noVWAP is set if some of its volume was imported without prices.
	noVWAP bool
}

func (s *span) merge(other *span) {
	s.bar.merge(&other.bar)
	s.noVWAP = s.noVWAP || other.noVWAP
}

// insertSpan merges s into spans that are in order, and returns its place.
func insertSpan(spans []span, s *span) ([]span, int) {
	i, found := slices.BinarySearchFunc(spans, s.start, compareStart)
	if !found {
		return slices.Insert(spans, i, *s), i
	}
	spans[i].merge(s)
	return spans, i
}

func compareStart(s span, start int64) int {
	return int(min(max(s.start-start, -1), 1))
}

// maxSpanSize is the most that appendSpan appends.
const maxSpanSize = maxBarSize + 4*binary.MaxVarintLen64

// appendSpan appends the stored form of s.
//
//	start     varint     seconds after some origin
//	revision  uvarint    times 2, plus 1 without a VWAP
//	bar
//	times     2 uvarint  from the start to the first tick, and from that to the last: milliseconds
//	                     times 2, or else nanoseconds times 2 plus 1
func appendSpan(dst []byte, s *span, origin int64) []byte {
	head := s.revision << 1
	if s.noVWAP {
		head |= 1
	}
	dst = appendBar(binary.AppendUvarint(binary.AppendVarint(dst, s.start-origin), head), &s.bar)
	return appendTimes(dst, &s.bar, s.start)
}

func appendTimes(dst []byte, b *bar, start int64) []byte {
	for _, ns := range [...]uint64{uint64(b.firstAt - start*1e9), uint64(b.lastAt - b.firstAt)} {
		if ns%1e6 == 0 {
			dst = binary.AppendUvarint(dst, ns/1e6<<1)
		} else {
			dst = binary.AppendUvarint(dst, ns<<1|1)
		}
	}
	return dst
}

func (r *reader) span(origin int64) span {
	start, head := origin+r.varint(), r.uvarint()
	s := span{start: start, bar: r.bar(), revision: head >> 1, noVWAP: head&1 != 0}
	r.times(&s.bar, start)
	return s
}

func (r *reader) times(b *bar, start int64) {
	since := func() int64 {
		n := r.uvarint()
		if n&1 == 0 {
			return int64(n>>1) * 1e6
		}
		return int64(n >> 1)
	}
	b.firstAt = start*1e9 + since()
	b.lastAt = b.firstAt + since()
}

func encodeSpans(spans []span, origin int64) (data []byte) {
	for i := range spans {
		data = appendSpan(data, &spans[i], origin)
	}
	return data
}

func appendDecodedSpans(spans []span, data []byte, origin int64) ([]span, error) {
	r := reader{buf: data}
	for r.pos < len(data) && r.err == nil {
		spans = append(spans, r.span(origin))
	}
	return spans, r.err
}
