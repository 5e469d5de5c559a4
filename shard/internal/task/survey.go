package task

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/ticklane/ticklane/coordinator/resp"
	"github.com/ticklane/ticklane/shard/internal/log"
	"github.com/ticklane/ticklane/shard/internal/plain"
	"github.com/ticklane/ticklane/shard/internal/script"
	"github.com/ticklane/ticklane/shard/internal/topology"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

var (
	surveyScript      = script.New(scripts, "survey")
	surveyPlainScript = script.New(scripts, "survey_plain")
)

// A Survey is an ordered group's progress.
type Survey struct {
	// Runs are where it is in each slot, and Shards are theirs, in order.
	Runs   []Run
	Shards []Progress
	// Later are the shards of the generations that it has yet to cross to. Only their unread records count.
	Later []Progress
}

// Now returns the latest time on the clock of any of its servers.
func (s Survey) Now() (now wire.Micros) {
	for _, p := range s.Shards {
		now = max(now, p.Now)
	}
	return now
}

// SurveyShards describes an ordered group. Finding a shard's Age costs a frame's read.
func SurveyShards(ctx context.Context, g *topology.Group, ages bool) (Survey, error) {
	t := g.Topic
	for {
		if err := cmp.Or(t.Look(ctx, t.Slots()...), g.Check()); err != nil {
			return Survey{}, err
		}
		var s Survey
		var runs []Run
		var calls []*resp.Call
		for _, k := range All(g) {
			run := k.Current()
			s.Runs, runs = append(s.Runs, run), append(runs, run)
			for _, later := range run.In.Later() {
				runs = append(runs, Run{k, later})
			}
		}
		for _, run := range runs {
			calls = append(calls, run.surveyCall(ages))
		}
		if err := t.Run(ctx, calls...); err != nil {
			return s, err
		}
		for i, run := range runs {
			if run.In.Stamp == s.Runs[run.Index].In.Stamp {
				s.Shards = append(s.Shards, run.surveyed(calls[i].Reply)...)
			} else {
				s.Later = append(s.Later, run.surveyed(calls[i].Reply)...)
			}
		}
		// A group that has crossed meanwhile has left nothing where it was.
		if err := t.Look(ctx, t.Slots()...); err != nil || !slices.ContainsFunc(s.Runs, func(r Run) bool { return r.Current().In.Stamp != r.In.Stamp }) {
			return s, err
		}
	}
}

func (r Run) surveyCall(ages bool) *resp.Call {
	keys := append([]string{log.HeadKey(r.Slot), r.progressKey()}, r.Keys(topology.Progress, topology.Parked, topology.Requests, topology.DeadKeys)...)
	c := surveyScript.Call(r.withShardKeys(keys), string(r.In.Stamp), r.In.First(), int64(r.Group.Start), ages)
	for n := range r.In.Count() + 1 {
		c.Args.Add(fmt.Sprintf("%08x", wire.FirstHash(r.In.First()+n, r.In.Shards)))
	}
	return c
}

func (r Run) surveyed(reply resp.Reply) []Progress {
	now, fields, shards := wire.Micros(reply.At(1).Int()), reply.At(4).Fields(), make([]Progress, r.In.Count())
	for i := range shards {
		shard, found := r.Shard(r.In.First()+i), reply.At(5+i)
		field := func(name string) string { return fields[shard.field(name)] }
		own, committed := parseCounts(field("counts"))
		total, appended := own.plus(inheritedOf(field)), cmp.Or(wire.Micros(found.At(1).Int()), now)
		first := wire.Arrived(wire.MicrosOf(wire.Ext(found.At(7).Text()).Time(appended.Time())), appended)
		shards[i] = Progress{
			Shard: shard.Number, Stream: shard.Stream().Name(), Read: found.At(6).Int(), Unread: found.At(0).Int(), Age: max(0, now.Time().Sub(first.Time())),
			Quiet:  now.Time().Sub(time.Unix(committed, 0)),
			Parked: found.At(2).Int(), Inbox: found.At(3).Int(), Dead: found.At(4).Int(),
			ParkedSince: wire.Micros(own[parkedSince]), HeldSince: wire.Micros(own[heldSince]), Jammed: own[jammed] > 0,
			HeldKeys: total[heldKeys], HeldRecords: total[heldRecords], Timers: total[timers], Due: wire.Never, Now: now,
			Handled: total[handled], Duplicates: total[duplicates], Lost: total[lost], Refused: total[refused],
			Halted: cmp.Or(field("halted"), field("torn")), Waiting: field("waiting"), Finished: field("finished") != "",
			Feed: Feed{last: wire.Micros(reply.At(2).Int()), now: now},
		}
		if due, err := strconv.ParseFloat(found.At(5).Text(), 64); err == nil {
			shards[i].Due = wire.Micros(due)
		}
	}
	shards[0].Evicted = reply.At(3).Int()
	return shards
}

// SurveyPlain describes the router or a competing group. Finding its Feed may write a note.
func (k Task) SurveyPlain(ctx context.Context, feed bool) (Progress, error) {
	keys := append([]string{log.HeadKey(k.Slot), k.Topic.Name}, k.Keys(topology.Progress, topology.Dead, topology.Inbox)...)
	c := surveyPlainScript.Call(append(keys, Router(k.Topic).Key(topology.Progress)), k.groupName(), feed)
	err := plain.Run(ctx, k.Topic, c)
	f := c.Reply.Rest().Fields()
	n := func(name string) int64 { return resp.Number(f[name]) }
	now := time.UnixMicro(n("now"))
	p := Progress{
		Shard: wire.Plain, Unread: n("unread"), Quiet: now.Sub(time.Unix(n("committed"), 0)), Pending: n("pending"), Dead: n("dead"), Inbox: n("inbox"),
		Handled: n("handled"), Duplicates: n("duplicates"), Lost: n("lost"), Conflicts: n("conflicts"), Evicted: n("dead_evicted"),
		Halted: f["torn"], Waiting: f["waiting"], Due: wire.Never, Now: wire.MicrosOf(now),
		Feed: Feed{last: wire.Micros(n("fed")), now: wire.MicrosOf(now)},
	}
	if oldest, err := wire.ParseID(f["oldest"]); err == nil {
		added := wire.MicrosOf(wire.TimeOf(oldest))
		if wire.Arrived(added, 0) != added { // its ID is no time, so it counts from the last commit
			added = max(wire.MicrosOf(now.Add(-p.Quiet)), wire.MicrosOf(k.Topic.Created()))
		}
		p.First, p.Age = oldest, max(0, now.Sub(added.Time()))
	}
	if first, err := wire.ParseID(f["inbox_first"]); err == nil {
		p.InboxSince = wire.MicrosOf(wire.TimeOf(first))
	}
	return p, err
}
