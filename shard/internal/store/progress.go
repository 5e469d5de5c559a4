package store

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"
)

var (
	progressScript      = newScript("progress", "log")
	progressPlainScript = newScript("progress_plain", "plain")
)

// Progress is how far one lane has come.
type Progress struct {
	// Unread records are after the checkpoint, or pending. Age is that of the first.
	Unread int64
	Age    time.Duration
	// Pending entries are a competing group's, and part of Unread.
	Pending int64
	// HeldRecords are those of Parked that wait behind one of HeldKeys dead letters.
	Parked, HeldKeys, HeldRecords int64
	// Dead letters were skipped, and Inbox requests wait for the owner.
	Dead, Inbox int64

	// These count from the lane's start.
	Handled, Duplicates, Lost, Refused, Conflicts, Evicted int64

	// Halted and Waiting say why the lane stands still.
	Halted, Waiting string
}

// Idle reports whether nothing is left to do but what is held.
func (p Progress) Idle() bool { return p.Unread == 0 && p.Inbox == 0 && p.Parked == p.HeldRecords }

// Progress describes some of t's lanes. Finding a shard's Age costs a frame's read.
func (t *Topic) Progress(ctx context.Context, ages bool, lanes ...Lane) ([]Progress, error) {
	calls := make([]*call, len(lanes))
	for i, l := range lanes {
		group := l.groupName()
		if l.Shard == Plain {
			keys := append([]string{t.home.key(partMeta), t.Name}, l.keys(partProgress, partDead, partInbox)...)
			calls[i] = progressPlainScript.call(keys, t.id, group)
		} else {
			keys := append(t.logKeys(l.Shard), l.keys(partProgress, partParked, partDead, partInbox)...)
			calls[i] = progressScript.call(keys, t.id, group, ages)
		}
	}
	if err := t.runAll(ctx, calls); err != nil {
		return nil, t.explainType(err)
	}
	all := make([]Progress, len(lanes))
	for i, c := range calls {
		f := fields(c.reply)
		n := func(name string) int64 { return number(f[name]) }
		all[i] = Progress{
			Unread: n("unread"), Age: time.Duration(max(0, n("age"))) * time.Microsecond, Pending: n("pending"),
			Parked: n("parked"), HeldKeys: n("held_keys"), HeldRecords: n("held_records"), Dead: n("dead"), Inbox: n("inbox"),
			Handled: n("handled"), Duplicates: n("duplicates"), Lost: n("lost"), Refused: n("refused"),
			Conflicts: n("conflicts"), Evicted: n("dead_evicted"),
			Halted: f["halted"], Waiting: f["waiting"],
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
	rdb, lane := g.Topic.rdb, g.Lane(Plain)
	deadlines, counts := rdb.HGetAll(ctx, lane.key(partConsumers)), rdb.HGetAll(ctx, lane.key(partCounts))
	pending, now := rdb.XPending(ctx, g.Topic.Name, g.Name), rdb.Time(ctx)
	if redis.HasErrorPrefix(pending.Err(), "NOGROUP") { // it is about to be created, or went with the stream
		pending = redis.NewXPendingResult(&redis.XPending{}, nil)
	}
	if err := cmp.Or(deadlines.Err(), counts.Err(), pending.Err(), now.Err()); err != nil {
		return nil, err
	}
	names := slices.AppendSeq(slices.Collect(maps.Keys(deadlines.Val())), maps.Keys(pending.Val().Consumers))
	slices.Sort(names)
	var infos []ConsumerInfo
	for _, name := range slices.Compact(names) {
		info := ConsumerInfo{
			Name: name, Live: number(deadlines.Val()[name]) > now.Val().UnixMilli(),
			Handled: number(counts.Val()[name]), Pending: pending.Val().Consumers[name],
		}
		if info.Pending > 0 {
			var err error
			if info.Oldest, err = (Consumer{Source{Lane: lane}, name}).oldest(ctx, now.Val()); err != nil {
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
		return max(0, now.Sub(time.UnixMilli(int64(first.ID.Major)))), err
	}
	return 0, nil
}
