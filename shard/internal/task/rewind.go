package task

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/ticklane/ticklane/coordinator/resp"
	"github.com/ticklane/ticklane/shard/internal/fault"
	"github.com/ticklane/ticklane/shard/internal/log"
	"github.com/ticklane/ticklane/shard/internal/script"
	"github.com/ticklane/ticklane/shard/internal/topology"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

var rewindScript = script.New(scripts, "rewind")

// A Rewind moves a group back.
type Rewind struct {
	// To is a time, or 0 for the start of what is retained.
	To         wire.Micros
	KeepStates bool
	// Unless Apply is set, nothing changes.
	Apply bool
}

// Rewound says what follows from that.
type Rewound struct {
	// Records are to be handled again.
	Records int64
	// Partial is set if some since that time are gone, or lie before a reshard.
	Partial bool
}

// Shards moves an ordered group back.
func (r Rewind) Shards(ctx context.Context, g *topology.Group) (done Rewound, err error) {
	for _, k := range All(g) {
		reply, err := k.unchanged(ctx, func(version string) *resp.Call { return r.call(k.Current(), version) })
		if errors.Is(err, fault.ErrResharding) {
			err = fmt.Errorf("%w; resume the group until it has crossed", err)
		}
		var head log.Head
		if err == nil {
			head, err = log.ReadHead(ctx, k.Slot)
		}
		if err == nil && r.Apply {
			err = k.Current().forgetLate(ctx, head, r.To)
		}
		if err != nil {
			return done, err
		}
		done.Records += reply.At(1).Int()
		done.Partial = done.Partial || head.Trimmed().Since(r.To) || k.Current().hasEarlier(head, r.To)
	}
	return done, nil
}

// forgetLate removes the idempotency keys of the plain entries that were added before a time and routed since. They are
// read again, and would pass for their own repeats.
func (r Run) forgetLate(ctx context.Context, head log.Head, since wire.Micros) error {
	if n, err := r.Topic.Do(ctx, resp.Command("ZCARD", r.Key(topology.Seen))); err != nil || n.Int() == 0 {
		return err
	}
	streams := log.Streams(r.In)
	starts, err := log.Seek(ctx, head, streams, since, wire.ID{})
	for i := 0; i < len(streams) && err == nil; i++ {
		end, _ := head.End(streams[i])
		for reader, more := streams[i].Reader(starts[i]), true; more && err == nil && reader.At.Bytes < end.Bytes; {
			var entries []log.Entry
			read := reader.Next()
			if err = r.Topic.Run(ctx, read); err == nil {
				entries, _, err = reader.Decode(read.Reply)
			}
			more, err = len(entries) > 0, cmp.Or(err, r.forget(ctx, entries, since))
		}
	}
	return err
}

// forget leaves a key that an earlier record was the first to have.
func (r Run) forget(ctx context.Context, entries []log.Entry, before wire.Micros) error {
	var members []string
	var times []time.Time
	for _, e := range entries {
		for record := (wire.Record{}); e.Records.Next(&record); {
			if at, id := record.Ext.Time(e.Appended), record.Ext.IdempotencyKey(); id != "" && wire.MicrosOf(at) < before {
				members, times = append(members, wire.SeenMember(string(record.Key), id)), append(times, at)
			}
		}
	}
	if len(members) == 0 {
		return nil
	}
	firsts, err := r.Seen(ctx, members)
	var own resp.Args
	for i, first := range firsts {
		if first.UnixMilli() == max(1, times[i].UnixMilli()) {
			own.Add(members[i])
		}
	}
	if err != nil || len(own) == 0 {
		return err
	}
	return r.Topic.Run(ctx, resp.Command("ZREM", r.Key(topology.Seen), own...))
}

// hasEarlier reports whether a generation before the run's has a frame from a time on.
func (r Run) hasEarlier(head log.Head, since wire.Micros) bool {
	return slices.ContainsFunc(r.Generations(), func(g topology.Generation) bool {
		return g.Stamp < r.In.Stamp && slices.ContainsFunc(log.Streams(g), func(s log.Stream) bool {
			end, appended := head.End(s)
			return end.Count > 0 && appended >= since
		})
	})
}

func (r Rewind) call(run Run, version string) *resp.Call {
	keys := append([]string{run.MetaKey(), log.HeadKey(run.Slot), run.LeasesKey(), run.progressKey()},
		run.Keys(topology.Parked, topology.Seen, topology.State, topology.Rows, topology.Timers)...)
	return rewindScript.Call(run.withShardKeys(keys), version, string(run.In.Stamp), run.In.First(), int64(r.To), int64(run.Group.Start), r.KeepStates, r.Apply, rand.Text())
}
