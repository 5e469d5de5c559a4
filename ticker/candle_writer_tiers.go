package ticker

import (
	"slices"
)

// withTiers merges the run into the tiers and calls change. Then it closes the
// candles that end by a Unix second, and deletes those that have aged out.
func (w *writer) withTiers(through int64, change func([]tier)) {
	_, tiers, err := decodeTiers(w.tiers)
	w.fail(err)
	if err != nil {
		return
	}
	for i := range tiers {
		if t := &tiers[i]; t.length == w.base {
			w.age(t, w.book.start, w.runLength)
		} else if w.runLength > 0 && w.counts(w.run.start, t.length) {
			w.mergeInto(t, span{start: w.calendar.start(w.run.start, t.length), bar: w.run.bar})
		}
	}
	w.run, w.runLength = span{}, 0
	change(tiers)

	w.tiersEnd = endOfTime
	for i := range tiers {
		t := &tiers[i]
		if t.end <= through {
			w.close(t)
		} else if t.changed {
			w.tiersEnd = min(w.tiersEnd, t.end)
		}
		w.trim(t)
	}
	w.tiers = encodeTiers(w.Session, tiers)
	if w.book.start == startOfTime {
		w.runEnd = startOfTime
	} else if w.book.start >= w.runEnd {
		w.runEnd = w.nextEdge(tiers)
	}
}

// age lets no candle from the future age the others.
func (w *writer) age(t *tier, newest int64, closed uint32) {
	k := w.market.Keeps.of(t.length)
	if k.Seconds > 0 {
		newest = min(newest, w.stored/1000)
	}
	t.age(k, newest, closed)
}

// nextEdge returns when a longer candle next begins, or the session ends. That is within an hour.
func (w *writer) nextEdge(tiers []tier) int64 {
	now := w.book.start
	edge := w.next(w.calendar.start(now, hourLong), hourLong)
	for _, t := range tiers {
		if t.length != w.base && t.length != hourLong && t.length != dayLong {
			edge = min(edge, w.next(w.calendar.start(now, t.length), t.length))
		}
	}
	if w.pause > 0 && w.inSession(now) {
		edge = min(edge, w.end(w.calendar.start(now, dayLong), dayLong))
	}
	return edge
}

// counts reports whether a bar that starts at some time belongs in a candle of some length.
func (c calendar) counts(start int64, l Length) bool { return l < dayLong || c.inSession(start) }

// rollUp merges spans, which are in order, into those of some length.
func (c calendar) rollUp(spans []span, l Length) (rolled []span) {
	for _, s := range spans {
		if !c.counts(s.start, l) {
			continue
		}
		s.start = c.start(s.start, l)
		if len(rolled) > 0 && s.start <= rolled[len(rolled)-1].start {
			rolled[len(rolled)-1].merge(&s)
		} else {
			rolled = append(rolled, s)
		}
	}
	return rolled
}

// mergeInto adds some ticks to the tier's candle that has their start.
func (w *writer) mergeInto(t *tier, s span) {
	switch {
	case t.hasOpen() && s.start == t.open.start:
		t.open.merge(&s)
	case t.length == w.base || t.hasOpen() && s.start < t.open.start || s.start > w.book.start:
		w.revise(t, s)
		return
	default:
		w.file(t)
		w.age(t, s.start, 1)
		t.open, t.end = s, w.end(s.start, t.length)
		if filed := w.load(t, s.start); len(filed) > 0 {
			t.open = filed[0]
			t.open.merge(&s)
		}
	}
	t.changed = true
}

func (w *writer) close(t *tier) {
	if t.changed {
		t.open.revision, t.changed = t.open.revision+1, false
		w.announce(t.length, &t.open, t.open.start, nil)
	}
}

// file closes a tier's open candle, and moves it to its row.
func (w *writer) file(t *tier) {
	if t.hasOpen() {
		w.close(t)
		w.store(t, t.open.start, []span{t.open})
		t.open, t.end = span{}, 0
	}
}

// revise merges some ticks into a candle that is closed, and closes that again.
func (w *writer) revise(t *tier, s span) {
	if s.start < t.floor {
		return
	}
	s.revision = 0
	row := w.rowOf(t.length, s.start)
	spans, i := insertSpan(w.load(t, row), &s)
	spans[i].revision++
	w.rewrites++
	w.store(t, row, spans)
	w.announce(t.length, &spans[i], row, nil)
}

// replace stores candles, which are in order, in place of those with the same starts.
func (w *writer) replace(t *tier, candles []span) {
	if len(candles) == 0 {
		return
	}
	w.carryRevisions(t, candles)
	t.floor = min(t.floor, candles[0].start)
	for w.rewrites++; len(candles) > 0; {
		row := w.rowOf(t.length, candles[0].start)
		var spans []span
		if t.hasOpen() && t.open.start == row {
			candles[0].revision = t.open.revision
			t.open, t.changed, candles = candles[0], false, candles[1:]
			continue
		} else if t.length == w.base {
			spans = w.load(t, row)
		}
		for ; len(candles) > 0 && w.rowOf(t.length, candles[0].start) == row; candles = candles[1:] {
			spans = slices.DeleteFunc(spans, func(s span) bool { return s.start == candles[0].start })
			spans, _ = insertSpan(spans, &candles[0])
		}
		w.store(t, row, spans)
	}
}

// carryRevisions gives candles those of the ones that they replace, so that a later revision is a higher one.
func (w *writer) carryRevisions(t *tier, candles []span) {
	carry := func(value []byte, row int64) {
		filed, err := appendDecodedSpans(nil, value, row)
		w.fail(err)
		for _, old := range filed {
			if i, found := slices.BinarySearchFunc(candles, old.start, compareStart); found {
				candles[i].revision = max(candles[i].revision, old.revision)
			}
		}
	}
	first, last := w.rowOf(t.length, candles[0].start), min(candles[len(candles)-1].start, *w.latestOf(t))
	if first <= last {
		for name, value := range w.to.Rows(candleRowName(t.length, first), candleRowName(t.length, last+1)) {
			carry(value, rowOfName(name))
		}
	}
	if t.length == w.base {
		carry([]byte(w.page), w.pageRow)
	}
}

func (w *writer) latestOf(t *tier) *int64 {
	if t.length == w.base {
		return &w.latest
	}
	return &t.latest
}

// load reads a row, unless it is the page or cannot exist.
func (w *writer) load(t *tier, row int64) []span {
	var value []byte
	if t.length == w.base && row == w.pageRow {
		value = []byte(w.page)
	} else if row <= *w.latestOf(t) {
		value, _ = w.to.Row(candleRowName(t.length, row))
	}
	spans, err := appendDecodedSpans(nil, value, row)
	w.fail(err)
	return spans
}

func (w *writer) store(t *tier, row int64, spans []span) {
	latest, value := w.latestOf(t), encodeSpans(spans, row)
	*latest = max(*latest, spans[len(spans)-1].start)
	if t.length == w.base && row == w.pageRow {
		w.page = string(value)
	} else {
		w.to.PutRow(candleRowName(t.length, row), value)
	}
}

// trim deletes the rows below the floor, some dozens of candles at a time.
func (w *writer) trim(t *tier) {
	row := w.rowOf(t.length, t.floor)
	switch {
	case t.floor == startOfTime:
	case t.trimmed == startOfTime && *w.latestOf(t) == startOfTime: // it has no row yet
		t.trimmed = row
	case row >= t.trimmed+2*barsInRow*int64(t.length):
		w.to.DeleteRows(candleRowName(t.length, startOfTime), candleRowName(t.length, row))
		t.trimmed = row
	}
}
