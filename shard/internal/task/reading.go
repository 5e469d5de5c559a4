package task

import (
	"context"

	"github.com/ticklane/ticklane/coordinator/resp"
	"github.com/ticklane/ticklane/shard/internal/log"
	"github.com/ticklane/ticklane/shard/internal/topology"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

// A Reading has, for each stream that a group has yet to leave, how many records it has got and how many
// of those the group has read. A competing group has got what its inbox holds, and has read none of that.
type Reading map[string]struct{ got, read int64 }

// Short returns how many of the records that an earlier Reading had got are still to be read.
func (r Reading) Short(of Reading) (records int64) {
	for stream, now := range r {
		records += max(0, min(of[stream].got, now.got)-now.read)
	}
	return records
}

// ReadingOf is much cheaper than a survey.
func ReadingOf(ctx context.Context, g *topology.Group) (Reading, error) {
	t := g.Topic
	if g.Competing() {
		n, err := t.Do(ctx, resp.Command("XLEN", Of(g, t.Home()).Key(topology.Inbox)))
		return Reading{"": {got: n.Int()}}, err
	}
	if err := t.Look(ctx, t.Slots()...); err != nil {
		return nil, err
	}
	var runs []Run
	var calls []*resp.Call
	for _, k := range All(g) {
		run := k.Current()
		runs, calls = append(runs, run), append(calls, resp.Command("HGETALL", run.progressKey()), resp.Command("HGETALL", log.HeadKey(k.Slot)))
	}
	reading, err := Reading{}, t.Run(ctx, calls...)
	for i, run := range runs {
		progress, head := calls[2*i].Reply.Fields(), log.Head(calls[2*i+1].Reply.Fields())
		for _, in := range append(run.In.Later(), run.In) {
			for _, s := range log.Streams(in) {
				var at wire.Position
				if in.Stamp == run.In.Stamp {
					at, _ = wire.CutPosition(progress[log.CheckpointField(s.Shard)])
				}
				end, _ := head.End(s)
				reading[s.Name()] = struct{ got, read int64 }{int64(end.Count), int64(at.Count)}
			}
		}
	}
	return reading, err
}
