package engine

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ticklane/ticklane/shard/internal/wire"
)

var errDown = errors.New("downstream is away")

func bubble(t *testing.T, name string, test func(*testing.T)) {
	t.Run(name, func(t *testing.T) { synctest.Test(t, test) })
}

// failing returns a handler that first applies a record and then asks whether it fails.
func failing(verdict func(context.Context, *Call) error) func(context.Context, *Call, *history) error {
	return func(ctx context.Context, c *Call, h *history) error {
		apply(c, h)
		return verdict(ctx, c)
	}
}

func TestFailureLeavesNoTrace(t *testing.T) {
	for name, fail := range map[string]func(context.Context, *Call) error{
		"error":    func(context.Context, *Call) error { return errDown },
		"panic":    func(context.Context, *Call) error { panic("boom") },
		"time-out": func(ctx context.Context, _ *Call) error { <-ctx.Done(); return nil },
		"misuse":   func(_ context.Context, c *Call) error { c.Emit("out", make([]byte, wire.MaxValue+1), nil); return nil },
	} {
		bubble(t, name, func(t *testing.T) {
			r := newRig(t, failing(func(ctx context.Context, c *Call) error {
				if numberOf(c) == 1 && c.Attempt() <= 2 {
					return fail(ctx, c)
				}
				return nil
			}))
			r.add("a", "a", "b", "a", "a", "a")
			r.takeOver(0)
			r.pass(2 * time.Minute)
			r.want("a", 1, 2, 4, 5, 6)
			r.want("b", 3)
			if len(r.parked)+len(r.dead)+len(r.held) != 0 {
				t.Errorf("left over: %v, %v, %v", r.parked, r.dead, r.held)
			}
		})
	}
}

func TestPolicies(t *testing.T) {
	var down atomic.Bool
	start := func(t *testing.T, skip bool, failure error) *rig {
		down.Store(true)
		r := newRig(t, failing(func(_ context.Context, c *Call) error {
			if numberOf(c) == 1 && down.Load() {
				return failure
			}
			return nil
		}))
		r.cfg.Policy.Skip = skip
		r.add("a", "a", "b")
		r.takeOver(0)
		return r
	}
	bubble(t, "hold outlasts a ten-minute outage", func(t *testing.T) {
		r := start(t, false, errDown)
		r.pass(10 * time.Minute)
		r.want("a")
		r.want("b", 3)
		if len(r.held) != 1 || r.held[0].Attempts != 5 || r.last.HeldKeys != 1 || r.last.HeldRecords != 2 {
			t.Fatalf("held %+v, and the last commit was %+v", r.held, r.last)
		}
		down.Store(false)
		r.pass(r.cfg.Policy.MaxBackoff)
		r.want("a", 1, 2)
	})
	bubble(t, "a held record is dropped", func(t *testing.T) {
		r := start(t, false, errDown)
		r.pass(time.Minute)
		r.engine.Answer(wire.Request{Action: wire.Drop, Message: r.held[0]})
		r.pass(time.Minute)
		r.want("a", 2)
	})
	bubble(t, "a held record is retried at once", func(t *testing.T) {
		r := start(t, false, errDown)
		r.pass(time.Minute)
		down.Store(false)
		r.engine.Answer(wire.Request{Action: wire.Retry, Message: r.held[0]})
		r.pass(0)
		r.want("a", 1, 2)
	})
	bubble(t, "skip, and revive out of order", func(t *testing.T) {
		r := start(t, true, errDown)
		r.pass(time.Minute)
		r.want("a", 2)
		if len(r.dead) != 1 || r.dead[0].Attempts != 5 || r.dead[0].Reason != errDown.Error() {
			t.Fatalf("dead: %+v", r.dead)
		}
		down.Store(false)
		r.engine.Answer(wire.Request{Action: wire.Revive, Message: r.dead[0]})
		r.pass(0)
		r.want("a", 2, 1)
	})
	bubble(t, "permanent skips at once", func(t *testing.T) {
		r := start(t, false, PermanentError{errDown})
		r.want("a", 2)
		if len(r.dead) != 1 || r.dead[0].Attempts != 1 {
			t.Fatalf("dead: %+v", r.dead)
		}
	})
}

func TestNextOwnerKeepsOrderAndAttempts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var attempts []int
		r := newRig(t, failing(func(_ context.Context, c *Call) error {
			if numberOf(c) != 1 {
				return nil
			}
			attempts = append(attempts, c.Attempt())
			if c.Attempt() <= 2 {
				return errDown
			}
			return nil
		}))
		r.add("a", "a")
		r.takeOver(0)
		r.pass(r.cfg.Policy.MinBackoff)
		r.takeOver(0)
		r.want("a", 1, 2)
		if !slices.Equal(attempts, []int{1, 2, 3}) {
			t.Errorf("attempts %v", attempts)
		}
	})
}

func TestShardWaitsAtItsParkedBudget(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var up atomic.Bool
		r := newRig(t, failing(func(_ context.Context, c *Call) error {
			if c.Key() == "a" && !up.Load() {
				return errDown
			}
			return nil
		}))
		r.cfg.Policy.ParkedBytes = 700
		r.add("a", "b", "a", "a", "b", "a")
		r.takeOver(0)
		r.pass(time.Minute)
		r.want("b", 2)
		if r.engine.Status().Waiting == "" || len(r.parked) != 3 {
			t.Fatalf("%d parked, status: %+v", len(r.parked), r.engine.Status())
		}
		up.Store(true)
		r.pass(time.Minute)
		r.want("a", 1, 3, 4, 6)
		r.want("b", 2, 5)
		if r.engine.Status().Waiting != "" {
			t.Error("still blocked")
		}
	})
}

func TestHangingKey(t *testing.T) {
	start := func(t *testing.T) (r *rig, calls *atomic.Int32, release chan struct{}) {
		calls, release = new(atomic.Int32), make(chan struct{})
		r = newRig(t, failing(func(_ context.Context, c *Call) error {
			if c.Key() == "a" && calls.Add(1) == 1 {
				<-release // deaf to its context
			}
			return nil
		}))
		r.add("a", "b", "a", "b")
		r.takeOver(0)
		return r, calls, release
	}
	for name, meanwhile := range map[string]func(*rig){
		"past its time-out": func(r *rig) { r.pass(5 * time.Minute) },
		"past its lease":    func(r *rig) { r.takeOver(0); r.pass(10 * time.Second) },
	} {
		bubble(t, name, func(t *testing.T) {
			r, calls, release := start(t)
			r.pass(patience + 3*pulse)
			r.want("b", 2, 4)
			meanwhile(r)
			if calls.Load() != 1 {
				t.Errorf("the key ran %d times at once", calls.Load())
			}
			close(release)
			r.pass(time.Minute)
			r.want("a", 1, 3)
		})
	}
}

func TestSlowCallsRunAtOnceAndCommitInsideAFrame(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, failing(func(context.Context, *Call) error { time.Sleep(10 * time.Millisecond); return nil }))
		r.cfg.Policy.Concurrency = 8
		keys := make([]string, 8000)
		for i := range keys {
			keys[i] = strconv.Itoa(i % 100)
		}
		r.add(keys...)
		r.takeOver(0)
		r.pass(time.Second + time.Millisecond)
		if done := int(r.checkpoint.Count) - len(r.parked); done < 750 || done > 800 {
			t.Errorf("%d records are committed after a second; 8 at a time make 800", done)
		}
	})
}

func TestCacheIsBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, failing(func(context.Context, *Call) error { return nil }))
		r.cfg.Policy.CacheBytes = 0
		const keys, frame = 30_000, 500
		for n := 0; n < 2*keys; n += frame {
			var some []string
			for i := range frame {
				some = append(some, strconv.Itoa((n+i)%keys))
			}
			r.add(some...)
		}
		r.takeOver(0)
		r.pass(time.Second)
		r.want("7", 8, keys+8)
		if cells := len(r.engine.cache.cells); cells > DefaultPolicy.Queued+2*DefaultPolicy.Dirty+2*frame || r.loads.Load() <= keys {
			t.Errorf("%d keys are in memory after %d loads", cells, r.loads.Load())
		}
	})
}

func TestFrameOfManyKeysIsLoadedInParts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		maxLoad := int64(DefaultPolicy.Loaded)
		keys := 5 * DefaultPolicy.Loaded
		r := newRig(t, func(_ context.Context, c *Call, h *history) error {
			time.Sleep(time.Millisecond)
			if id := c.ID().Minor; id != uint64(numberOf(c)) {
				t.Errorf("record %d has the ID %d", numberOf(c), id)
			}
			apply(c, h)
			return nil
		})
		r.cfg.Policy.CacheBytes = 1
		var frame []string
		for i := range 2 * keys {
			frame = append(frame, strconv.Itoa(i%keys))
		}
		r.add(frame...)

		r.takeOver(0)
		// A commit that parks the first call, still running, makes room for a second load.
		if loads := r.loads.Load(); loads < maxLoad || loads > 2*maxLoad {
			t.Errorf("%d states were loaded before the first call ended", loads)
		}
		r.pass(3 * time.Second)
		if at := r.checkpoint; at.Bytes != 0 || at.Count < uint64(2*maxLoad) || at.Count > 3001 {
			t.Fatalf("after 3,000 calls inside the frame, the checkpoint is %+v", at)
		}
		r.takeOver(0)
		r.pass(time.Minute)
		for i := range keys {
			r.want(strconv.Itoa(i), i+1, keys+i+1)
		}
		if r.checkpoint.Bytes == 0 {
			t.Error("the checkpoint has not passed the frame")
		}
	})
}

func TestRecordThatKillsItsOwnersIsFoundInAFewDeaths(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const records, fatal = 20_000, 12_345
		var r *rig
		var calls atomic.Int32
		r = newRig(t, failing(func(ctx context.Context, c *Call) error {
			if numberOf(c) == fatal {
				calls.Add(1)
				<-ctx.Done() // until the rig takes the owner for dead
			}
			return nil
		}))
		for n := 0; n < records; n += 1000 {
			var keys []string
			for i := range 1000 {
				keys = append(keys, strconv.Itoa(i))
			}
			r.add(keys...)
		}
		for deaths := 0; len(r.held) == 0; deaths++ {
			if deaths > aloneAfter+maxCrashes {
				t.Fatalf("nothing is held after %d deaths", deaths)
			}
			r.takeOver(deaths)
		}
		r.pass(time.Hour)
		if len(r.held) != 1 || r.held[0].ID.Minor != fatal || !strings.Contains(r.held[0].Reason, "died") {
			t.Errorf("after %d calls these are held: %+v", calls.Load(), r.held)
		}
		if r.checkpoint.Count != records || !r.last.Progress || r.engine.Status().Waiting != "" {
			t.Errorf("the search has not ended: %+v at %+v", r.engine.Status(), r.checkpoint)
		}
	})
}

func TestUndecodableStateIsNotOverwritten(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, failing(func(context.Context, *Call) error { return nil }))
		r.states["a"] = "revision\x00{"
		r.add("a")
		changes, err := r.cfg.Once(t.Context(), r, r.chunksAfter(0)[0], time.Hour)
		if bad, ok := errors.AsType[wire.StateError](err); !ok || bad.Key != "a" || len(changes.States) > 0 {
			t.Errorf("got %+v, %v", changes, err)
		}
	})
}

func TestAFloodWaitsForAWatermarkSoonerThanBeParked(t *testing.T) {
	for name, then := range map[string]func(*rig){
		"one shows the router to be behind": func(r *rig) {
			r.engine.SetWatermark(wire.Watermark{Count: 1002}, time.Unix(6, 0))
			r.pass(0)
		},
		"none comes": func(r *rig) { r.pass(time.Second) },
	} {
		bubble(t, name, func(t *testing.T) {
			r := newRig(t, func(_ context.Context, c *Call, h *history) error {
				if numberOf(c) == 1 {
					c.SetTimer("t", c.Time().Add(time.Second), nil)
				}
				h.Applied = append(h.Applied, numberOf(c))
				return nil
			})
			r.add("a")
			r.takeOver(0)
			r.add(slices.Repeat([]string{"a"}, 1000)...)
			r.add("b")
			flood := r.chunksAfter(1)
			for i := range flood {
				flood[i].Appended = time.Unix(5, 0)
			}
			r.engine.Push(flood...)
			r.pass(0)
			if n := len(r.parked); n == 0 || n > 100 || !r.engine.Status().WantsWatermark {
				t.Fatalf("%d records are parked, at %+v", n, r.engine.Status())
			}
			then(r)
			if len(r.parked) != 1000 || r.states["b"] == "" {
				t.Fatalf("%d records are parked, and the other key has the state %q", len(r.parked), r.states["b"])
			}
		})
	}
}

func TestTheHostHearsOfRoomThoughOtherShardsHaveLeftMeanwhile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, proceed := newRig(t, failing(func(context.Context, *Call) error { return nil })), make(chan struct{})
		var told atomic.Bool
		e := r.cfg.start(t.Context(), Host{Store: slowStore{r, proceed}, OnStatus: func(bool) {}, OnRoom: func() { told.Store(true) }})
		defer e.Close(context.Canceled)
		r.cfg.engines.Add(1 << 20)
		r.add("a")
		e.Push(r.chunksAfter(0)...)
		if e.HasRoom() {
			t.Fatal("a shard among a million has room for more")
		}
		r.cfg.engines.Add(-1 << 20)
		close(proceed)
		r.pass(0)
		if !told.Load() {
			t.Error("the host still waits")
		}
	})
}

// A slowStore loads nothing until it may proceed.
type slowStore struct {
	*rig
	proceed <-chan struct{}
}

func (s slowStore) Load(ctx context.Context, keys []string, withStates, withTimers bool, limit int) (states, timers []string, err error) {
	<-s.proceed
	return s.rig.Load(ctx, keys, withStates, withTimers, limit)
}
