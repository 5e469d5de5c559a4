package redisgroup

import (
	"context"
	"errors"
	"iter"
	"slices"
	"time"

	"github.com/ticklane/ticklane/coordinator/resp"
	"github.com/ticklane/ticklane/shard/internal/log"
	"github.com/ticklane/ticklane/shard/internal/plain"
	"github.com/ticklane/ticklane/shard/internal/script"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

var (
	claimScript = script.New(scripts, "claim")
	touchScript = script.New(scripts, "touch")
)

// ErrCut is a read whose entries were too large to keep.
var ErrCut = errors.New("the reply was cut")

// A Consumer is a name in a competing group, at one of its sources.
type Consumer struct {
	Group
	Source plain.Source
	Name   string
}

// Fetch returns, for each of a name's consumers, entries that nobody has had. If there are none, it waits for as
// long as block, if that is not 0. If they are too large it fails with ErrCut, and they are pending.
func Fetch(ctx context.Context, client resp.Client, consumers []Consumer, pace *plain.Pace, block time.Duration) ([][]plain.Entry, error) {
	first := consumers[0]
	read := resp.CommandAt(first.Source.Key, "XREADGROUP", "GROUP", first.Source.Group, first.Name, "COUNT", pace.Count)
	pace.Limit(read)
	if block > 0 {
		read.Block = block
		read.Args.Add("BLOCK", block.Milliseconds())
	}
	read.Args.Add("streams")
	for _, c := range consumers {
		read.Args.Add(c.Source.Key)
	}
	for range consumers {
		read.Args.Add(">")
	}
	err := plain.ExplainType(first.Topic.Name, resp.Run(ctx, client, read))
	entries := make([][]plain.Entry, len(consumers))
	if err == nil && read.Cut {
		err = ErrCut
	}
	for i := 0; i < len(consumers) && err == nil; i++ {
		entries[i], err = consumers[i].Source.Entries(read.Reply.Field(consumers[i].Source.Key), true, 1)
	}
	pace.Enter(slices.MaxFunc(entries, func(a, b []plain.Entry) int { return len(a) - len(b) }), read.Cut)
	return entries, err
}

// Claim takes over up to count entries that have been idle so long, or a step's bytes of them. One that
// has had so many deliveries as to be suspect comes alone.
func (c Consumer) Claim(ctx context.Context, idle time.Duration, count, suspect int) ([]plain.Entry, error) {
	largest := plain.MaxEntry
	if c.Source.Inbox { // whose letters are larger than their entries were
		largest *= 2
	}
	call := claimScript.Call([]string{c.Source.Key}, c.Source.Group, c.Name, idle.Milliseconds(), count, suspect, plain.StepBytes, largest)
	if err := c.run(ctx, call); err != nil {
		return nil, err
	}
	entries, err := c.Source.Entries(call.Reply.Rest(), false, 0)
	for i := range entries {
		entries[i].Deliveries = int(call.Reply.Rest().At(i).At(2).Int())
		entries[i].Oversized = call.Reply.Rest().At(i).At(3).Int() == 1
	}
	return entries, err
}

// Forever is an idle time after which every consumer claims an entry.
const Forever = 24 * time.Hour

// Touch sets the idle time of those of these entries, in order, that c holds.
func (c Consumer) Touch(ctx context.Context, idle time.Duration, ids []wire.ID) error {
	return c.touch(ctx, idle, 0, ids)
}

// Release makes such entries claimable at once, as if their last delivery had not been.
func (c Consumer) Release(ctx context.Context, ids []wire.ID) error {
	return c.touch(ctx, Forever, 1, ids)
}

func (c Consumer) touch(ctx context.Context, idle time.Duration, uncounted int, ids []wire.ID) error {
	if len(ids) == 0 {
		return nil
	}
	call := touchScript.Call([]string{c.Source.Key}, c.Source.Group, c.Name, idle.Milliseconds(), uncounted, len(ids))
	call.Args.Add(idArgs(ids)...)
	return c.run(ctx, call)
}

// A PendingEntry is a line of XPENDING.
type PendingEntry struct {
	ID       wire.ID
	Consumer string
	// Idle is the time since its consumer last claimed it or renewed that claim. To hand
	// an entry back, that is set forward, by up to a day.
	Idle       time.Duration
	Deliveries int
}

// Pending yields c's pending entries in order, or everyone's if c has no name.
func (c Consumer) Pending(ctx context.Context) iter.Seq2[PendingEntry, error] {
	return func(yield func(PendingEntry, error) bool) {
		for from, more := "-", true; more; {
			call := resp.Command("XPENDING", c.Source.Key, c.Source.Group, from, "+", script.Page)
			if c.Name != "" {
				call.Args.Add(c.Name)
			}
			if err := c.run(ctx, call); err != nil {
				yield(PendingEntry{}, err)
			}
			for line := range call.Reply.Items() {
				entry := PendingEntry{log.ItemOf(line).ID, line.At(1).Text(), time.Duration(line.At(2).Int()) * time.Millisecond, int(line.At(3).Int())}
				if !yield(entry, nil) {
					return
				}
				from = entry.ID.Next().String() // miniredis knows no "(" here
			}
			more = call.Reply.Len() == script.Page
		}
	}
}

// Entry returns one entry of the source. If that was removed, it has no fields.
func (c Consumer) Entry(ctx context.Context, id wire.ID) (plain.Entry, error) {
	reply, err := c.Topic.Do(ctx, resp.Command("XRANGE", c.Source.Key, id.String(), id.String()))
	if err != nil || reply.Len() == 0 {
		return plain.Entry{At: id, ID: id}, err
	}
	entries, err := c.Source.Entries(reply, false, 0)
	if err != nil {
		return plain.Entry{}, err
	}
	return entries[0], nil
}

func idArgs(ids []wire.ID) resp.Args {
	args := make(resp.Args, len(ids))
	for i, id := range ids {
		args[i] = id.String()
	}
	return args
}
