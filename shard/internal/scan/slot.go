package scan

import (
	"cmp"
	"container/heap"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/ticklane/ticklane/coordinator/resp"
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
	// last is the stream of the last record that was passed, if any was.
	last log.Stream
}

func (s *slotScan) run(ctx context.Context) error {
	if err := s.look(ctx); err != nil {
		return err
	}
	s.from, s.news, s.unproven = s.place(s.slot.Index), "0-0", true
	for generations := s.slot.Generations(); len(generations) > 0; generations = generations[0].Later() {
		if sealed, err := s.read(ctx, generations[0]); err != nil || !sealed {
			return err
		}
		if err := s.look(ctx); err != nil {
			return err
		}
	}
	return errAstray
}

// look reads the slot's generations and its head.
func (s *slotScan) look(ctx context.Context) (err error) {
	if err := s.slot.Topic.Look(ctx, s.slot); err != nil {
		return err
	}
	s.head, err = log.ReadHead(ctx, s.slot)
	return err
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
		if err := s.checkLast(ctx, g.Stamp); err != nil {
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
	readers, ends := make([]*log.Reader, len(lanes)), resp.Command("HMGET", log.HeadKey(s.slot), "layout", "time")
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
		l.end, _ = wire.CutPosition(ends.Reply.At(2 + i).Text())
		l.until = wire.Micros(ends.Reply.At(1).Int())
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
	if slices.ContainsFunc(lanes, (*lane).followsLoss) { // before other lanes take the cursor past it
		return s.checkTrimmed(ctx)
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
	s.unproven, s.last = false, l.Stream
	return s.show(ctx, s.slot.Index, e)
}
