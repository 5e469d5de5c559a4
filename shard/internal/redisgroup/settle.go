package redisgroup

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/ticklane/ticklane/coordinator/resp"
	"github.com/ticklane/ticklane/shard/internal/fault"
	"github.com/ticklane/ticklane/shard/internal/log"
	"github.com/ticklane/ticklane/shard/internal/plain"
	"github.com/ticklane/ticklane/shard/internal/room"
	"github.com/ticklane/ticklane/shard/internal/script"
	"github.com/ticklane/ticklane/shard/internal/task"
	"github.com/ticklane/ticklane/shard/internal/topology"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

var settleScript = func() *resp.Script {
	s := script.New(scripts, "settle")
	s.Refusal = refusal
	return s
}()

// A run of at least longRun entries is first tried without their IDs, which errApart refuses.
const longRun = 32

var errApart = errors.New("the consumer has other entries than those of the run")

func refusal(reply resp.Reply) error {
	switch reply.At(0).Text() {
	case "acked":
		return parseAcked(reply.At(1).Text())
	case "apart":
		return errApart
	case "conflict":
		detail := reply.Texts()[2:]
		return ConflictError{Gone: detail[:reply.At(1).Int()], Stale: detail[reply.At(1).Int():]}
	}
	return fault.Of(reply)
}

// A ConflictError is a commit that came too late for some entries or keys.
type ConflictError struct{ Gone, Stale []string }

func (e ConflictError) Error() string {
	return fmt.Sprintf("%d entries are no longer pending and %d keys have changed", len(e.Gone), len(e.Stale))
}

func (ConflictError) Unwrap() error { return fault.ErrOvertaken }

// A Settlement is what a competing consumer commits.
type Settlement struct {
	// Entries are those to acknowledge, in order.
	Entries []*plain.Entry
	// Handled is how many of them are neither dead, filtered nor repeats.
	Handled int
	// Again says that they were committed before, and are only to be acknowledged.
	Again bool
	// Unpacked are the records of those that have many, for the inbox.
	Unpacked []wire.Message
	wire.Effects
	wire.Activity
	// Read has the stored states that the effects rest on.
	Read map[string]string
	// Window is that of idempotency keys.
	Window time.Duration

	// Committed is when it landed, on Redis's clock.
	Committed time.Time
	receipt   string // by which Redis knows a repeat
}

// An AckedError is a competing commit of entries of which some were committed
// before: all from First to Last were.
type AckedError struct{ First, Last wire.ID }

func (e AckedError) Error() string {
	return fmt.Sprintf("the entries from %v to %v are committed already", e.First, e.Last)
}

func (AckedError) Unwrap() error { return fault.ErrOvertaken }

func parseAcked(stored string) AckedError {
	last, first, _ := strings.Cut(stored, " ")
	var e AckedError
	e.First, _ = wire.ParseID(first) // these are as ranges spells them
	e.Last, _ = wire.ParseID(last)
	return e
}

// ranges spells the runs of entries that lie next to each other, as settle.lua keeps them.
func ranges(entries []*plain.Entry) (spelled []string) {
	for first, i := 0, 1; i <= len(entries); i++ {
		if i == len(entries) || entries[i].After != entries[i-1].At {
			a, z := entries[first].At, entries[i-1].At
			first, spelled = i, append(spelled, fmt.Sprintf("%020d-%020d %020d-%020d", z.Major, z.Minor, a.Major, a.Minor))
		}
	}
	return spelled
}

// Settle commits s, or refuses all of it, as with a ConflictError or an AckedError.
func (c Consumer) Settle(ctx context.Context, s *Settlement) error {
	if !task.Ready(c.Group.Group, &s.Effects) {
		if err := task.Prepare(ctx, c.Group.Group, &s.Effects); err != nil {
			return err
		}
	}
	if s.receipt == "" {
		s.receipt = rand.Text()
	}
	reply, err := c.settle(ctx, s)
	if room.Mendable(err) {
		if err = cmp.Or(room.Mend(ctx, c.Slot, err), c.Group.Group.Check()); err == nil {
			reply, err = c.settle(ctx, s)
		}
	}
	if fault.Classify(err) == fault.Backpressure || fault.Is[fault.RefusedError](err) {
		_ = c.Topic.Run(ctx, c.ExplainPlain("", err.Error())) // it is only for status
	}
	if err != nil {
		return fmt.Errorf("commit %d entries: %w", len(s.Entries), plain.ExplainType(c.Topic.Name, err))
	}
	s.Committed = reply.Rest().Time()
	return nil
}

func (c Consumer) settle(ctx context.Context, s *Settlement) (resp.Reply, error) {
	var acked []string
	if !c.Source.Inbox && !s.Again {
		acked = ranges(s.Entries)
	}
	if n := len(s.Entries); len(acked) == 1 && n >= longRun {
		ends := resp.Args{s.Entries[0].At.String(), s.Entries[n-1].At.String()}
		if reply, err := c.Topic.Do(ctx, c.settleCall(s, acked, ends)); !errors.Is(err, errApart) {
			return reply, err
		}
	}
	ids := make(resp.Args, len(s.Entries))
	for i, e := range s.Entries {
		ids[i] = e.At.String()
	}
	return c.Topic.Do(ctx, c.settleCall(s, acked, ids))
}

func (c Consumer) settleCall(s *Settlement, acked []string, ids resp.Args) *resp.Call {
	field, identity := c.Group.Group.Identity()
	call := settleScript.Call(append([]string{log.HeadKey(c.Slot), c.Source.Key}, c.Keys(topology.Progress, topology.Counts, topology.Receipts)...),
		field, identity, c.Source.Group, c.Name, s.receipt, !s.Empty() || len(s.Repeats)+len(s.Unpacked) > 0, s.Growth, len(s.Entries))
	a := &call.Args
	a.AddList(func() { a.Add(ids...) })
	a.AddList(func() {
		for _, r := range acked {
			a.Add(call.Declare(c.Key(topology.Acked)), r)
		}
	})
	a.AddList(func() {
		states := c.Key(topology.State)
		for _, state := range s.States {
			read := s.Read[state.Key]
			a.Add(call.Declare(states), state.Key, read[:min(len(read), wire.RevisionSize)])
		}
	})
	a.AddList(func() {
		for _, seen := range s.Seen {
			a.Add(call.Declare(c.Key(topology.Seen)), seen.Key, seen.Member, seen.At.Add(-s.Window).UnixMilli())
		}
	})
	a.Add(s.Handled)
	a.AddList(func() { c.addWrites(call, s, acked, ids) })
	call.Replicas = c.Topic.Replicas
	return call
}

func (c Consumer) addWrites(call *resp.Call, s *Settlement, acked []string, ids resp.Args) {
	c.AddEffects(call, &s.Effects, log.Stream{})
	for _, r := range acked {
		script.Write(call, "ZADD", c.Key(topology.Acked), 0, r)
	}
	if len(s.Repeats) > 0 {
		script.Write(call, "HINCRBY", c.Key(topology.Progress), "duplicates", len(s.Repeats))
	}
	for _, m := range s.Unpacked {
		script.Write(call, "XADD", c.Key(topology.Inbox), "*", wire.Revive, m.Encode())
	}
	if c.Source.Inbox {
		script.Write(call, "XDEL", c.Source.Key, ids...)
	}
}
