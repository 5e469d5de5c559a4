package store

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/ticklane/ticklane/shard/internal/wire"
)

var (
	progressScript      = newScript("progress")
	progressPlainScript = newScript("progress_plain")
)

// Progress is how far one task has come.
type Progress struct {
	// Unread records are after the checkpoint, or pending. Age is that of the first.
	Unread int64
	Age    time.Duration
	// Quiet is the time since the last commit, to within a second.
	Quiet time.Duration
	// Pending entries are a competing group's, and part of Unread.
	Pending int64
	// HeldRecords are those of Parked that wait behind one of HeldKeys dead letters.
	Parked, HeldKeys, HeldRecords int64
	// Dead letters were skipped, and Inbox requests wait for the owner.
	Dead, Inbox int64
	// Timers wait. The first of them whose key has no parked record is due at Due, or Never.
	Timers   int64
	Due, Now wire.Micros

	// These count from the task's start.
	Handled, Duplicates, Lost, Refused, Conflicts, Evicted int64

	// Halted and Waiting say why the task stands still.
	Halted, Waiting string

	// Feed is that of the task's stream. Only Survey finds it.
	Feed Feed
}

// Idle reports whether nothing is left to do but what is held.
func (p Progress) Idle() bool { return p.Unread == 0 && p.Inbox == 0 && p.Parked == p.HeldRecords }

// Overdue returns for how long the first timer has been due.
func (p Progress) Overdue() time.Duration {
	return time.Duration(max(0, p.Now-p.Due)) * time.Microsecond
}

// StallAfter is how long records may wait without a commit before that is a stall.
const StallAfter = 10 * time.Second

// Stall returns why the task has work and makes no progress, or "".
func (p Progress) Stall() string {
	switch waited := p.Age >= StallAfter || p.Parked > p.HeldRecords; {
	case p.Halted != "":
		return "halted: " + p.Halted
	case p.Quiet < StallAfter || !waited && p.Overdue() < StallAfter:
		return ""
	case p.Waiting != "":
		return p.Waiting
	case !waited:
		return "timers have been due for over " + StallAfter.String() + ", and nothing was committed"
	case p.Unread == 0:
		return "records wait behind calls that fail or have not returned"
	}
	return "records have waited for over " + StallAfter.String() + ", and nothing was committed"
}

// Progress describes some of t's tasks. Finding a shard's Age costs a frame's read.
func (t *Topic) Progress(ctx context.Context, ages bool, tasks ...Task) ([]Progress, error) {
	return t.progress(ctx, ages, false, tasks)
}

// Survey is Progress with each Age and Feed. Finding a shard's Feed costs another frame's read.
func (t *Topic) Survey(ctx context.Context, tasks ...Task) ([]Progress, error) {
	return t.progress(ctx, true, true, tasks)
}

func (t *Topic) progress(ctx context.Context, ages, feeds bool, tasks []Task) ([]Progress, error) {
	calls := make([]*Call, len(tasks))
	for i, l := range tasks {
		group := l.groupName()
		if l.Shard == Plain {
			keys := append([]string{t.home.key(partMeta), t.Name}, l.keys(partProgress, partDead, partInbox)...)
			calls[i] = progressPlainScript.call(append(keys, t.Router().key(partProgress)), t.id, group, feeds)
		} else {
			keys := append(Log{t, l.Shard}.keys(), l.keys(partProgress, partParked, partDead, partInbox, partDue)...)
			calls[i] = progressScript.call(keys, t.id, group, ages, feeds)
		}
	}
	if err := t.run(ctx, calls...); err != nil {
		return nil, t.explainType(err)
	}
	all := make([]Progress, len(tasks))
	for i, c := range calls {
		f := c.result().fields()
		n := func(name string) int64 { return number(f[name]) }
		now, first := time.UnixMicro(n("now")), time.UnixMicro(cmp.Or(n("first"), n("now")))
		if oldest, err := wire.ParseID(f["oldest"]); err == nil {
			first = wire.TimeOf(oldest)
		}
		all[i] = Progress{
			Unread: n("unread"), Age: max(0, now.Sub(first)), Quiet: now.Sub(time.Unix(n("committed"), 0)), Pending: n("pending"),
			Parked: n("parked"), HeldKeys: n("held_keys"), HeldRecords: n("held_records"), Dead: n("dead"), Inbox: n("inbox"),
			Handled: n("handled"), Duplicates: n("duplicates"), Lost: n("lost"), Refused: n("refused"),
			Conflicts: n("conflicts"), Evicted: n("dead_evicted"),
			Halted: cmp.Or(f["halted"], f["torn"]), Waiting: f["waiting"],
			Timers: n("timers"), Due: wire.Never, Now: wire.MicrosOf(now),
			Feed: Feed{last: wire.Micros(n("fed")), now: wire.MicrosOf(now)},
		}
		if f["due"] != "" {
			all[i].Due = wire.Micros(n("due"))
		}
	}
	return all, nil
}

// ConsumerInfo describes a name that has read for a competing group in the last day.
type ConsumerInfo struct {
	Name             string
	Live             bool
	Handled, Pending int64
	// Oldest is the time since its oldest pending entry was added.
	Oldest time.Duration
}

// Consumers describes a competing group's consumers, by name.
func (g *Group) Consumers(ctx context.Context) ([]ConsumerInfo, error) {
	t, task := g.Topic, g.Task(Plain)
	listed, counts := command("HGETALL", t.consumersKey(g.Name)), command("HGETALL", task.key(partCounts))
	clock, summary := commandAt(t.Name, "TIME"), command("XPENDING", t.Name, g.Name)
	// The Redis group may be about to be created, or have gone with the stream.
	if err := t.run(ctx, listed, counts, clock, summary); err != nil && !says(err, "NOGROUP") {
		return nil, err
	}
	deadlines, handled, pending, now := listed.Reply.fields(), counts.Reply.fields(), summary.Reply.at(3).fields(), clock.Reply.time()
	names := slices.AppendSeq(slices.Collect(maps.Keys(deadlines)), maps.Keys(pending))
	slices.Sort(names)
	var infos []ConsumerInfo
	for _, name := range slices.Compact(names) {
		info := ConsumerInfo{Name: name, Live: number(deadlines[name]) > now.UnixMilli(), Handled: number(handled[name]), Pending: number(pending[name])}
		if info.Pending > 0 {
			var err error
			if info.Oldest, err = (Consumer{Source{Task: task}, name}).oldest(ctx, now); err != nil {
				return nil, err
			}
		}
		infos = append(infos, info)
	}
	return infos, nil
}

// oldest returns the age of c's first pending entry, or 0.
func (c Consumer) oldest(ctx context.Context, now time.Time) (time.Duration, error) {
	for first, err := range c.Pending(ctx) {
		return max(0, now.Sub(wire.TimeOf(first.ID))), err
	}
	return 0, nil
}

// Reading has, for each of a group's shards, how many records it has got and how many of those the group has read.
// A competing group has got what its inbox holds, and has read none of that.
type Reading []struct{ got, read int64 }

// Short returns how many of the records that an earlier Reading had got are still to be read.
func (r Reading) Short(of Reading) (records int64) {
	for i := range r {
		records += max(0, min(of[i].got, r[i].got)-r[i].read)
	}
	return records
}

// Reading is much cheaper than Progress.
func (g *Group) Reading(ctx context.Context) (Reading, error) {
	if g.Competing {
		n, err := g.Topic.do(ctx, "XLEN", g.Task(Plain).key(partInbox))
		return Reading{{got: n.int()}}, err
	}
	t := g.Topic
	heads := t.eachShard(func(i int) *Call { return command("HGET", t.shard(i).key(partHead), "count") })
	cursors := t.eachShard(func(i int) *Call { return command("HGET", t.shard(i).key(partCursors), g.Name) })
	err := t.run(ctx, append(heads, cursors...)...)
	reading := make(Reading, t.Shards())
	for i := range reading {
		if words := strings.Fields(cursors[i].Reply.text()); len(words) > 1 {
			reading[i].got, reading[i].read = heads[i].Reply.int(), number(words[1])
		}
	}
	return reading, err
}
