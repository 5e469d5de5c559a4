package ticker

import (
	"cmp"
	"encoding/binary"
	"slices"
	"sync"
)

// A writer changes a symbol's book for one record. It remembers its first error.
type writer struct {
	*book
	calendar
	bar    *bar // the open one
	market *Market
	to     Effects
	err    error
}

func (m *Market) writer(s *State, to Effects) writer {
	w := writer{book: &s.book, calendar: m.calendar(), bar: &s.history.open, market: m, to: to}
	if !s.HasMarket() {
		w.begin(s)
	}
	return w
}

func (w *writer) fail(err error) { w.err = cmp.Or(w.err, err) }

// add takes a tick that was stored at a Unix millisecond.
func (w *writer) add(t *Tick, stored int64, ahead bool) {
	w.stored = max(w.stored, stored)
	if ahead {
		w.ahead = min(w.ahead+1, steadilyAhead)
	} else {
		w.ahead = 0
	}
	if w.bar.ticks == 0 || !w.holds(t) {
		start := floorDiv(t.Time, int64(w.base)*1e9) * int64(w.base)
		// The feed's clock was put right, or the open bar is that of a stamp which was further ahead than the others.
		if w.book.start*1000 > w.stored+clockSkew.Milliseconds() && (!ahead || start+int64(hourLong) < w.book.start) {
			w.leave()
		}
		if start <= w.book.start || ahead && w.ahead < steadilyAhead {
			w.addStray(t, start)
			return
		}
		w.advance(start)
	}
	w.bar.addByTime(t)
}

// advance closes all that ends by the start of a later bar.
func (w *writer) advance(start int64) {
	w.closeBar()
	w.book.start = start
	if start >= w.runEnd || w.strays != "" {
		w.withTiers(start, func(tiers []tier) { w.settle(tiers, start) })
	}
}

// closeByClock closes all that is due from a Unix millisecond or before.
func (w *writer) closeByClock(since int64) {
	through := w.book.start
	if since >= w.stored { // the symbol is quiet
		through = max(through, floorDiv(since, 1000))
	}
	if w.book.start+int64(w.base) <= through {
		w.closeBar()
	}
	for _, s := range w.decodeStrays() { // one from the future whose time has come is a bar like any other
		if s.start > w.book.start && s.start+int64(w.base) <= through {
			w.takeStray(&span{start: s.start, bar: s.bar})
			w.advance(s.start)
			*w.bar = s.bar
			w.closeBar()
		}
	}
	if w.tiersEnd <= through || w.straysDue <= since {
		before := max(through, floorDiv(since, 1000)) - int64(w.base) + 1
		w.withTiers(through, func(tiers []tier) { w.settle(tiers, before) })
	}
}

// leave files all candles, so that the next tick can be of any time.
func (w *writer) leave() {
	w.closeBar()
	w.withTiers(endOfTime, func(tiers []tier) {
		w.settle(tiers, endOfTime)
		for i := range tiers {
			w.file(&tiers[i])
			tiers[i].floor, tiers[i].marks = min(tiers[i].floor, tiers[i].trimmed), nil
		}
		w.book.start = startOfTime
	})
}

// closeBar moves the open bar, if there is one, to the page and the run.
func (w *writer) closeBar() {
	if w.bar.ticks == 0 {
		return
	}
	s := span{start: w.book.start, bar: *w.bar, revision: 1}
	*w.bar = (bar{})
	if w.strays != "" {
		w.takeStray(&s)
	}
	w.runLength++
	if w.runLength == 1 {
		w.run = span{start: s.start, bar: s.bar}
		w.tiersEnd = min(w.tiersEnd, w.runEnd) // or later, as the tiers will tell
	} else {
		w.run.merge(&s)
	}
	if !w.keepsBase {
		return
	}
	if row := w.rowOf(w.base, s.start); row != w.pageRow {
		w.turnPage(row)
	}
	if s.start <= w.latest {
		w.revise(&tier{length: w.base, floor: startOfTime}, s)
		return
	}
	w.latest = s.start
	w.announce(w.base, &s, w.pageRow, &w.page)
}

func (w *writer) turnPage(row int64) {
	if w.page != "" {
		w.to.PutRow(candleRowName(w.base, w.pageRow), []byte(w.page))
	}
	w.page, w.pageRow = "", row
	if row <= w.latest {
		value, _ := w.to.Row(candleRowName(w.base, row))
		w.page = string(value)
	}
}

// A buffer that is handed to an interface would be allocated each time.
var candleBuffers = sync.Pool{New: func() any { return new([2*binary.MaxVarintLen64 + maxSpanSize]byte) }}

// announce tells of a closed candle, as its length, an origin and a span. It adds that span to a page, if it is given one.
func (w *writer) announce(l Length, s *span, origin int64, page *string) {
	buffer, _ := candleBuffers.Get().(*[2*binary.MaxVarintLen64 + maxSpanSize]byte)
	head := binary.AppendVarint(binary.AppendUvarint(buffer[:0], uint64(l)), origin)
	value := appendSpan(head, s, origin)
	w.to.CloseCandle(value)
	if page != nil {
		*page += string(value[len(head):])
	}
	candleBuffers.Put(buffer)
}

func (w *writer) decodeStrays() []span {
	strays, err := appendDecodedSpans(nil, []byte(w.strays), 0)
	w.fail(err)
	return strays
}

// keepStrays stores them. One from the future is due at its end.
func (w *writer) keepStrays(strays []span, due int64) {
	w.strays, w.straysDue = string(encodeSpans(strays, 0)), endOfTime
	if len(strays) > 0 {
		w.straysDue = max(due, (strays[0].start+int64(w.base))*1000)
	}
}

func (w *writer) addStray(t *Tick, start int64) {
	s := span{start: start}
	s.addByTime(t)
	strays, _ := insertSpan(w.decodeStrays(), &s)
	w.keepStrays(strays, min(w.straysDue, w.stored))
	if len(strays) > maxStrays {
		w.withTiers(w.book.start, func(tiers []tier) { w.settle(tiers, endOfTime) })
	}
}

// takeStray merges into s the stray of its own time, if there is one.
func (w *writer) takeStray(s *span) {
	strays := w.decodeStrays()
	if i, found := slices.BinarySearchFunc(strays, s.start, compareStart); found {
		strays[i].merge(s)
		s.bar = strays[i].bar
		w.keepStrays(slices.Delete(strays, i, i+1), w.straysDue)
	}
}

// settle merges the strays that start before a time into their candles.
func (w *writer) settle(tiers []tier, before int64) {
	if w.strays == "" {
		return
	}
	if w.bar.ticks > 0 {
		open := span{start: w.book.start, bar: *w.bar}
		w.takeStray(&open)
		*w.bar = open.bar
	}
	strays := w.decodeStrays()
	n, _ := slices.BinarySearchFunc(strays, before, compareStart)
	for i := range tiers {
		for _, s := range w.rollUp(strays[:n], tiers[i].length) {
			w.mergeInto(&tiers[i], s)
		}
	}
	w.keepStrays(strays[n:], w.stored)
}
