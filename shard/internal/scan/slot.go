package scan

import (
	"cmp"
	"container/heap"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/ticklane/ticklane/coordinator/resp"
	"github.com/ticklane/ticklane/shard/internal/fault"
	"github.com/ticklane/ticklane/shard/internal/log"
	"github.com/ticklane/ticklane/shard/internal/topology"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

// block is how long a scan waits for a record before it checks that the slot has not gone back.
const block = 2 * time.Second

var errAstray = errors.New("the streams are not as they were read")

// A slotScan reads one slot, from the cursor's place and a generation at a time.
type slotScan struct {
	*scan
	slot topology.Slot
	from place
	head log.Head
	// unproven is set until the cursor's own record is found. If it is not there, the slot has gone back.
	unproven bool
	news     string
}

// A lane is a stream in a merge. It has entries up to end, of which some are fetched.
type lane struct {
	*log.Reader
	end     wire.Position
	entries []log.Entry
}

func (l *lane) needsRead() bool { return len(l.entries) == 0 && l.At.Bytes < l.end.Bytes }

// ready reports whether the first entry was there when the ends were read.
func (l *lane) ready() bool { return len(l.entries) > 0 && l.entries[0].End.Bytes <= l.end.Bytes }

func (s *slotScan) run(ctx context.Context) error {
	if err := s.begin(ctx); err != nil {
		return err
	}
	for generations := s.slot.Generations(); len(generations) > 0; generations = generations[0].Later() {
		if sealed, err := s.read(ctx, generations[0]); err != nil || !sealed {
			return err
		}
		if err := s.slot.Topic.Look(ctx, s.slot); err != nil {
			return err
		}
		heads, err := log.ReadHeads(ctx, s.slot)
		if err != nil {
			return err
		}
		s.head = heads[0]
	}
	return errAstray
}

func (s *slotScan) begin(ctx context.Context) error {
	if err := s.slot.Topic.Look(ctx, s.slot); err != nil {
		return err
	}
	heads, err := log.ReadHeads(ctx, s.slot)
	if err != nil {
		return err
	}
	s.from, s.head, s.news, s.unproven = s.place(s.slot.Index), heads[0], "0-0", true
	return nil
}

// checkTrimmed finds a gap that trimming has left. It comes after a seek, which passes over any.
func (s *slotScan) checkTrimmed(ctx context.Context) error {
	heads, err := log.ReadHeads(ctx, s.slot)
	if err != nil {
		return err
	}
	p, trimmed := s.place(s.slot.Index), heads[0].Trimmed()
	if digest(trimmed) != p.trimmed && trimmed.ID.Compare(p.after) > 0 && trimmed.Time >= p.since {
		return s.skipTo(ctx, s.slot.Index, place{p.after, p.since, digest(trimmed)})
	}
	s.unproven = s.unproven && p.after.Compare(trimmed.ID) > 0
	return nil
}

// wentBack moves the cursor from a record that is gone to the first that can have come after.
func (s *slotScan) wentBack(ctx context.Context) error {
	since := min(wire.Micros(s.from.after.Major), s.head.Time()+1)
	return s.skipTo(ctx, s.slot.Index, place{since: max(since, s.from.since), trimmed: digest(s.head.Trimmed())})
}

// read shows a generation's records, and reports whether it has ended because that is sealed.
func (s *slotScan) read(ctx context.Context, g topology.Generation) (sealed bool, err error) {
	streams := log.Streams(g)
	starts, err := log.Seek(ctx, s.head, streams, s.from.since, s.from.after)
	if err == nil {
		err = s.checkTrimmed(ctx)
	}
	if err != nil {
		return false, err
	}
	lanes := make([]*lane, len(streams))
	for i, stream := range streams {
		lanes[i] = &lane{Reader: stream.Reader(starts[i])}
	}
	for wait := false; ; wait = true {
		if sealed, err = s.findEnds(ctx, g, lanes, wait); err != nil {
			return false, err
		}
		if err := s.merge(ctx, lanes); err != nil || sealed {
			return sealed, err
		}
		if s.unproven {
			return false, s.wentBack(ctx)
		}
		if !s.follow {
			return false, nil
		}
	}
}

// findEnds reads where all streams end at one moment, if asked after waiting for an entry or for news.
func (s *slotScan) findEnds(ctx context.Context, g topology.Generation, lanes []*lane, wait bool) (sealed bool, err error) {
	readers, ends := make([]*log.Reader, len(lanes)), resp.Command("HMGET", log.HeadKey(s.slot), "layout")
	for i, l := range lanes {
		readers[i] = l.Reader
		ends.Args.Add(l.Name())
	}
	calls := []*resp.Call{ends}
	tail := log.NewTail(readers, s.slot.NewsKey(), s.news)
	if wait && !slices.ContainsFunc(lanes, func(l *lane) bool { return len(l.entries) > 0 }) {
		calls = []*resp.Call{tail.Wait(block), tail.Call, ends}
	}
	if err := s.slot.Topic.Run(ctx, calls...); err != nil {
		return false, err
	}
	news := tail.Each(func(i int, reply resp.Reply) { err = errors.Join(err, lanes[i].take(reply)) })
	for i, l := range lanes {
		l.end, _ = wire.CutPosition(ends.Reply.At(1 + i).Text())
		if err == nil && !l.Within(l.end) {
			err = errAstray
		}
	}
	open := topology.Stamp(ends.Reply.At(0).Text())
	if err == nil && (news != "" || open < g.Stamp) {
		s.news, err = cmp.Or(news, s.news), s.slot.Topic.Look(ctx, s.slot)
	}
	// A slot that is behind the wishes may still take appends in an earlier generation.
	if known := s.slot.Generations(); err == nil && open < g.Stamp && (len(known) == 0 || known[0].Stamp != g.Stamp) {
		err = errAstray
	}
	return open > g.Stamp, err
}

// take enters what a read has fetched.
func (l *lane) take(reply resp.Reply) error {
	entries, _, err := l.Decode(reply)
	if errors.Is(err, fault.ErrRewound) {
		return errAstray
	}
	l.entries = append(l.entries, entries...)
	return err
}

// fetch reads on in those of some lanes that have nothing at hand. A window finds nothing if the next frame is larger.
func (s *slotScan) fetch(ctx context.Context, lanes ...*lane) error {
	for _, read := range []func(*log.Reader) *resp.Call{(*log.Reader).Range, (*log.Reader).Next} {
		var waiting []*lane
		var calls []*resp.Call
		for _, l := range lanes {
			if l.needsRead() {
				waiting, calls = append(waiting, l), append(calls, read(l.Reader))
			}
		}
		err := s.slot.Topic.Run(ctx, calls...)
		for i := 0; i < len(waiting) && err == nil; i++ {
			err = waiting[i].take(calls[i].Reply)
		}
		if err != nil {
			return err
		}
	}
	for _, l := range lanes {
		if l.needsRead() {
			l.entries, l.At = []log.Entry{{End: l.end, Lost: l.end.Count - l.At.Count}}, l.end
		}
	}
	return nil
}

// merge shows the lanes' entries up to their ends, in the order of their IDs.
func (s *slotScan) merge(ctx context.Context, lanes []*lane) error {
	if err := s.fetch(ctx, lanes...); err != nil {
		return err
	}
	ready := byID(slices.DeleteFunc(slices.Clone(lanes), func(l *lane) bool { return !l.ready() }))
	for heap.Init(&ready); len(ready) > 0; {
		l := ready[0]
		if err := s.showFirst(ctx, l); err != nil {
			return err
		}
		l.entries = l.entries[1:]
		if err := s.fetch(ctx, l); err != nil {
			return err
		}
		if l.ready() {
			heap.Fix(&ready, 0)
		} else {
			heap.Pop(&ready)
		}
	}
	return nil
}

func (s *slotScan) showFirst(ctx context.Context, l *lane) error {
	e := &l.entries[0]
	switch {
	case e.Lost > 0:
		return s.lost(ctx, l)
	case s.unproven && e.First.Compare(s.from.after) > 0:
		return s.wentBack(ctx)
	}
	s.unproven = false
	return s.show(ctx, s.slot.Index, e)
}

// lost is for records that have gone from a stream before they were read. Unless a trim has
// taken them, which checkTrimmed finds, another client has, and only a later time gets past them.
func (s *slotScan) lost(ctx context.Context, l *lane) error {
	heads, err := log.ReadHeads(ctx, s.slot)
	if err != nil {
		return err
	}
	end, appended := heads[0].End(l.Stream)
	if heads[0].Trimmed() != s.head.Trimmed() || !l.Within(end) {
		return errAstray
	}
	p := s.place(s.slot.Index)
	if p.after == (wire.ID{}) && p.since <= 1 { // a scan from the start is owed only what is there
		return s.show(ctx, s.slot.Index, &l.entries[0])
	}
	if e := l.entries[0]; e.Count > 0 {
		appended = wire.MicrosOf(e.Appended) - 1
	}
	return s.skipTo(ctx, s.slot.Index, place{since: appended + 1, trimmed: p.trimmed})
}

// byID is a heap of lanes, by their first entries.
type byID []*lane

func (h byID) Len() int           { return len(h) }
func (h byID) Less(i, j int) bool { return h[i].entries[0].First.Compare(h[j].entries[0].First) < 0 }
func (h byID) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *byID) Push(l any)        { *h = append(*h, l.(*lane)) }

func (h *byID) Pop() any {
	*h = (*h)[:len(*h)-1]
	return nil
}
