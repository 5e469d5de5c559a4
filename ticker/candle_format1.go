package ticker

import (
	"encoding/binary"
	"errors"
	"fmt"
)

// KeptCandles is how many closed one-minute candles a symbol keeps: a week's
// worth if it trades every minute.
const KeptCandles = 10_080

// pageSize is the room in a page, in bytes. Most symbols trade a few times a
// minute, so a row for each candle would cost far more than their ticks do.
const pageSize = 184

// A history is a symbol's one-minute bars as format 1 has them. A book takes over all but the open one.
// Closed ones gather in a page, which
// is filed as a row when it is full.
//
// A page's row is named by how many bars had been filed with it. That tells
// which rows are too old to keep, and none has to be read.
type history struct {
	open  bar // of the latest minute in the stats
	filed uint32
	page  page
}

// A page is a run of closed bars. Each is followed by a uvarint of the minutes
// until the next one.
type page struct {
	first       int32 // the minute of the first bar
	count, size uint8
	data        [pageSize]byte
}

func pageName(filed int64) string {
	return string(binary.BigEndian.AppendUint32([]byte{pageRows}, uint32(max(filed, 0))))
}

// closeBar ends the open bar, which is that of minute, for a tick of next.
func (h *history) closeBar(minute, next int32, rows Rows) {
	entry := appendBar(make([]byte, 0, maxBarSize+binary.MaxVarintLen32), &h.open)
	entry = binary.AppendUvarint(entry, uint64(next-minute))
	if int(h.page.size)+len(entry) > pageSize {
		h.file(rows)
	}
	if h.page.count == 0 {
		h.page.first = minute
	}
	h.page.count++
	h.page.size += uint8(copy(h.page.data[h.page.size:], entry))
	h.open = bar{}
}

// file moves the page to a row, and drops the rows that hold no kept bar.
func (h *history) file(rows Rows) {
	h.filed += uint32(h.page.count)
	rows.PutRow(pageName(int64(h.filed)), appendPage(make([]byte, 0, 2*binary.MaxVarintLen32+pageSize), &h.page))
	if tooOld := int64(h.filed) - KeptCandles; tooOld > 0 {
		rows.DeleteRows(pageName(0), pageName(tooOld+1))
	}
	h.page = page{}
}

// spans returns the kept bars in order, the open one last, and the start of the first if earlier
// ones have aged out. Of the closed ones it may leave out all but the latest few.
func (h *history) spans(openMinute int32, few int64, scan Scan) (bars []span, floor int64, err error) {
	few = max(0, min(few, KeptCandles))
	// Rows that were filed after h was stored are not looked at.
	if unwanted := int64(h.filed) + int64(h.page.count) - few; h.filed > 0 && unwanted < int64(h.filed) {
		for _, value := range scan(pageName(unwanted+1), pageName(int64(h.filed)+1)) {
			r := reader{buf: value}
			p := r.page()
			if bars, err = p.appendBars(bars); err != nil || r.finish() != nil {
				return nil, 0, fmt.Errorf("decode candles: %w", errors.Join(err, r.finish()))
			}
		}
	}
	if bars, err = h.page.appendBars(bars); err != nil {
		return nil, 0, fmt.Errorf("decode candles: %w", err)
	}
	bars, floor = append(bars[max(0, len(bars)-KeptCandles):], minuteSpan(openMinute, h.open)), startOfTime
	if len(bars) > KeptCandles && h.filed+uint32(h.page.count) > KeptCandles {
		floor = bars[0].start
	}
	return bars, floor, nil
}

// minuteSpan gives a bar's open and close the time of its start, since theirs are not known.
func minuteSpan(minute int32, b bar) span {
	b.firstAt, b.lastAt = int64(minute)*60e9, int64(minute)*60e9
	return span{start: int64(minute) * 60, bar: b}
}

func (p *page) appendBars(bars []span) ([]span, error) {
	r, minute := reader{buf: p.data[:p.size]}, p.first
	for range p.count {
		bars = append(bars, minuteSpan(minute, r.bar()))
		minute += int32(r.uvarint32())
	}
	return bars, r.finish()
}

// appendPage appends a byte with the number of bars, a varint with the first
// one's minute, and the bars as a field.
func appendPage(dst []byte, p *page) []byte {
	return appendField(binary.AppendVarint(append(dst, p.count), int64(p.first)), p.data[:p.size])
}

func (r *reader) page() page {
	p := page{count: r.byte(), first: r.varint32()}
	data := r.field()
	if len(data) > pageSize {
		r.fail(errors.New("page is too long"))
	}
	p.size = uint8(copy(p.data[:], data))
	return p
}
