package store

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"time"

	"github.com/ticklane/ticklane/shard/internal/wire"
)

var settleScript = newScript("settle")

// A Settlement is what a competing consumer commits.
type Settlement struct {
	// Entries are those to acknowledge, in order.
	Entries []*PlainEntry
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

func parseAcked(stored string) AckedError {
	last, first, _ := strings.Cut(stored, " ")
	var e AckedError
	e.First, _ = wire.ParseID(first) // these are as ranges spells them
	e.Last, _ = wire.ParseID(last)
	return e
}

// ranges spells the runs of entries that lie next to each other, as settle.lua keeps them.
func ranges(entries []*PlainEntry) (spelled []string) {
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
	t := c.Topic
	if err := c.group.Prepare(ctx, &s.Effects); err != nil {
		return err
	}
	if s.receipt == "" {
		s.receipt = rand.Text()
	}
	var acked []string
	if !c.Inbox && !s.Again {
		acked = ranges(s.Entries)
	}
	ids := make(Args, len(s.Entries))
	for i, e := range s.Entries {
		ids[i] = e.At.String()
	}
	call := settleScript.call(append([]string{t.home.key(partMeta), c.stream()}, c.keys(partProgress, partCounts, partReceipts)...),
		t.id, c.group.Name, c.Name, s.receipt, !s.Empty() || len(s.Repeats)+len(s.Unpacked) > 0)
	a := &call.Args
	a.addList(func() { a.add(ids...) })
	a.addList(func() {
		for _, r := range acked {
			a.add(call.declare(c.key(partAcked)), r)
		}
	})
	a.addList(func() {
		states := c.key(partState)
		for _, state := range s.States {
			read := s.Read[state.Key]
			a.add(call.declare(states), state.Key, read[:min(len(read), wire.RevisionSize)])
		}
	})
	a.addList(func() {
		for _, seen := range s.Seen {
			a.add(call.declare(c.key(partSeen)), seen.Key, seen.Member, seen.At.Add(-s.Window).UnixMilli())
		}
	})
	a.add(s.Handled)
	c.addEffects(call, &s.Effects, s.Window, time.Now())
	for _, r := range acked {
		call.write("ZADD", c.key(partAcked), 0, r)
	}
	if len(s.Repeats) > 0 {
		call.write("HINCRBY", c.key(partProgress), "duplicates", len(s.Repeats))
	}
	for _, m := range s.Unpacked {
		call.write("XADD", c.key(partInbox), "*", wire.Revive, m.Encode())
	}
	if c.Inbox {
		call.write("XDEL", c.stream(), ids...)
	}
	if err := t.runDurably(ctx, call); err != nil {
		return fmt.Errorf("commit %d entries: %w", len(ids), t.explainType(err))
	}
	t.announce(ctx, call)
	s.Committed = call.result().time()
	return nil
}
