package sim

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/ticklane/ticklane/shard/internal/engine"
	"github.com/ticklane/ticklane/shard/internal/sched"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

type state struct {
	Count int
	// Armed is the time of the timer that waits, and Fired that of the last one, in µs.
	Armed, Fired int64
	// Wrong is what the handler has seen that it should not have.
	Wrong string
}

// apply counts a record, keeps it as a row, emits it both ways, and sets the timer anew. First is set for a key's first record in its call.
func (w *world) apply(ctx context.Context, p *process, c *engine.Call, s *state, first bool) error {
	n, _ := strconv.Atoi(string(c.Value()))
	wrong := func(is bool, what string) {
		if is {
			s.Wrong = fmt.Sprintf("%s, at record %d", what, n)
		}
	}
	at := c.Time().UnixMicro()
	switch {
	case c.Ext().Timer() != "":
		wrong(at != s.Armed || n != s.Count, "a timer has fired that was replaced, or has fired before")
		wrong(c.Time().After(w.s.now), "a timer has fired early")
		s.Armed, s.Fired = 0, at
		return w.mishandle(ctx, p)
	case c.Ext().Addressee() != "":
		wrong(s.Count < n && w.checker.homeWentBack.IsZero(), "an addressed record has come before a plain entry that it names")
		return nil
	}
	wrong(n != s.Count+1, fmt.Sprintf("P1, P2: the key has counted %d records", s.Count))
	wrong(!keepRows(c, n), "the rows are not the last two")
	// An entry that a failover has taken back may still come, from the router's memory. Time is in ms for an entry.
	wrong(at < s.Fired-1000 && c.Time().After(w.checker.homeWentBack), "a timer has passed a record that was stored before its time")
	wrong(first && s.Armed > 0 && at >= s.Armed+w.server.skew().Microseconds(), "a record has passed a timer")
	s.Count, s.Armed = s.Count+1, c.Time().Add(w.quietTime).UnixMicro()
	c.SetTimer("quiet", time.UnixMicro(s.Armed), c.Value())
	c.Emit("output", c.Value(), nil)
	c.EmitTo(wire.Output{Name: otherName, Kind: wire.ToTopic}, "of "+c.Key()[1:], c.Value(), nil)
	if c.Key() == badKey && n == 3 && w.misbehave != nil {
		w.misbehave(ctx, p)
		return errors.New("the record is bad")
	}
	return w.mishandle(ctx, p)
}

// keepRows makes a key's last two records its rows, and reports whether the two before were.
func keepRows(c *engine.Call, n int) bool {
	name := func(n int) string { return fmt.Sprintf("%02d", n) }
	next := max(1, n-2)
	for row, value := range c.Rows(wire.Span{Key: c.Key()}) {
		if row != name(next) || string(value) != strconv.Itoa(next) {
			return false
		}
		next++
	}
	c.DeleteRows(wire.Span{Key: c.Key(), To: name(n - 1)})
	c.PutRow(name(n), c.Value())
	return next == n
}

func (w *world) mishandle(ctx context.Context, p *process) error {
	switch luck := w.s.random.IntN(100); {
	case luck < 5:
		return errors.New("a passing failure")
	case luck < 15:
		sched.Sleep(ctx, p, w.s.upTo(200*time.Millisecond))
	}
	return nil
}

func (w *world) handler(p *process, batched bool) engine.Handler[state] {
	if !batched {
		return engine.Single(func(ctx context.Context, c *engine.Call, s *state) error { return w.apply(ctx, p, c, s, true) })
	}
	return func(ctx context.Context, b *engine.Batch[state]) error {
		engine.ByKey(b, func(c *engine.Call) *engine.Call { return c }, func(_ string, s *state, calls []*engine.Call) bool {
			for i, c := range calls {
				c.Fail(w.apply(ctx, p, c, s, i == 0))
			}
			return true
		})
		if w.s.random.IntN(20) == 0 {
			return errors.New("the database is away")
		}
		return nil
	}
}
