package log

import (
	"context"
	"slices"

	"github.com/ticklane/ticklane/coordinator/resp"
	"github.com/ticklane/ticklane/shard/internal/fault"
	"github.com/ticklane/ticklane/shard/internal/script"
	"github.com/ticklane/ticklane/shard/internal/topology"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

var (
	probeScript = script.New(scripts, "probe")
	seekScript  = script.New(scripts, "seek")
)

// Probe returns the call that notices what leaves the readers of one log in a slot waiting in
// silence: a stream that is gone, sealed or has gone back, or whose last entries were removed.
func Probe(readers []*Reader) *resp.Call {
	c := probeScript.Call([]string{HeadKey(readers[0].Slot)}, len(readers))
	for _, r := range readers {
		c.Keys, c.Args = append(c.Keys, r.key), append(c.Args, &r.name)
	}
	for _, r := range readers {
		c.Args.Add(r.At.Bytes)
	}
	return c
}

// Probed is Decode for a probe that has succeeded, in which r had this index. At the end of a sealed stream it is ErrSealed.
func (r *Reader) Probed(probe *resp.Call, index int) (loss []Entry, more bool, err error) {
	end, _ := wire.CutPosition(probe.Reply.At(2 + 2*index).Text())
	open, more := topology.Stamp(probe.Reply.At(1).Text()), probe.Reply.At(3+2*index).Text() == "1"
	switch {
	case open < r.Stamp || !r.Within(end):
		return nil, false, fault.ErrRewound
	case end.Bytes > r.At.Bytes && !more:
		loss, r.At = []Entry{{End: end, Lost: end.Count - r.At.Count}}, end
	}
	if r.Sealed(probe) && !more {
		err = fault.ErrSealed
	}
	return loss, more, err
}

// Sealed reports whether a probe has found that r's stream takes no more appends.
func (r *Reader) Sealed(probe *resp.Call) bool {
	return topology.Stamp(probe.Reply.At(1).Text()) > r.Stamp
}

// Within reports whether r can be at or before a stream's end, as it is unless that has gone back.
func (r *Reader) Within(end wire.Position) bool {
	return end.Bytes > r.At.Bytes && end.Count >= r.At.Count || end == r.At
}

// seekPage is how many streams one script searches.
const seekPage = 64

// Seek returns, for each of some streams of one log and slot, the position before
// its first frame since a time that has a record from an ID on.
func Seek(ctx context.Context, head Head, streams []Stream, since wire.Micros, from wire.ID) ([]wire.Position, error) {
	positions := make([]wire.Position, len(streams))
	var wanted []int
	for i, s := range streams {
		end, appended := head.End(s)
		start, _ := head.Start(s)
		switch {
		case appended < since || uint64(appended) < from.Major || start == end:
			positions[i] = end
		case since <= 0 && from == wire.ID{}:
			positions[i] = start
		default:
			wanted = append(wanted, i)
		}
	}
	for some := range slices.Chunk(wanted, seekPage) {
		c := seekScript.Call([]string{HeadKey(streams[0].Slot)}, int64(max(since, 0)), from.Major, from.Minor)
		for _, i := range some {
			c.Keys, c.Args = append(c.Keys, streams[i].Key()), append(c.Args, streams[i].Name())
		}
		reply, err := streams[0].Topic.Do(ctx, c)
		if err != nil {
			return nil, err
		}
		for n, i := range some {
			positions[i], _ = wire.CutPosition(reply.At(1 + n).Text())
		}
	}
	return positions, nil
}

// Has reports whether a stream has the record with an ID, or has had it until a trim.
func Has(ctx context.Context, head Head, s Stream, id wire.ID) (bool, error) {
	if id.Compare(head.Trimmed().ID) <= 0 {
		return true, nil
	}
	at, err := Seek(ctx, head, []Stream{s}, 0, id)
	if err != nil {
		return false, err
	}
	next, err := s.Topic.Do(ctx, resp.Command("XRANGE", s.Key(), s.Reader(at[0]).after(), "+", "COUNT", 1))
	return wire.ParseHeader(next.At(0).At(1).At(1).Text()).First.Major == id.Major, err
}
