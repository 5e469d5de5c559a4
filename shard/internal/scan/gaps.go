package scan

import (
	"context"

	"github.com/ticklane/ticklane/shard/internal/log"
	"github.com/ticklane/ticklane/shard/internal/topology"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

// checkTrimmed finds a gap that trimming has left. It comes after a seek, which passes over any.
func (s *slotScan) checkTrimmed(ctx context.Context) error {
	head, err := log.ReadHead(ctx, s.slot)
	if err != nil {
		return err
	}
	p, trimmed := s.place(s.slot.Index), head.Trimmed()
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

// checkLast finds that the slot has gone back into an earlier generation, which no lane would show.
func (s *slotScan) checkLast(ctx context.Context, in topology.Stamp) error {
	if s.last.Stamp == "" || s.last.Stamp == in {
		return nil
	}
	head, err := log.ReadHead(ctx, s.slot)
	if err != nil {
		return err
	}
	if has, err := log.Has(ctx, head, s.last, s.place(s.slot.Index).after); err != nil || has {
		return err
	}
	return errAstray
}

// lost is for records that have gone from a stream before they were read. Unless a trim has
// taken them, which checkTrimmed finds, another client has, and only a later time gets past them.
func (s *slotScan) lost(ctx context.Context, l *lane) error {
	head, err := log.ReadHead(ctx, s.slot)
	if err != nil {
		return err
	}
	end, appended := head.End(l.Stream)
	if head.Trimmed() != s.head.Trimmed() || !l.Within(end) {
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
