package notify

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// knock has many keys make a request each, of 10 ms, and returns how many were made within a time.
func knock(t *testing.T, g *gate, keys int, within time.Duration, answer func(n int64) error) int64 {
	ctx, cancel := context.WithTimeout(t.Context(), within)
	defer cancel()
	var requests atomic.Int64
	var all sync.WaitGroup
	for range keys {
		all.Go(func() {
			if p, err := g.enter(ctx); err == nil {
				n := requests.Add(1)
				time.Sleep(10 * time.Millisecond)
				g.leave(p, true, answer(n))
			}
		})
	}
	all.Wait()
	return requests.Load()
}

func TestAnAnswerAboutTheEndpointSlowsAllKeys(t *testing.T) {
	no := errors.New("no")
	for name, c := range map[string]struct {
		answer      error
		least, most int64
	}{
		"a refusal":            {Refusal{no}, 5, 8},
		"a limit of a minute":  {Later{Err: no, Pause: time.Minute, ForAll: true}, 3, 5},
		"a limit of a second":  {Later{Err: no, Pause: time.Second, ForAll: true}, 55, 60},
		"a pause for this one": {Later{Err: no, Pause: time.Minute}, 1000, 1000},
		"any other failure":    {no, 1000, 1000},
	} {
		synctest.Test(t, func(t *testing.T) {
			g, always := new(gate), func(int64) error { return c.answer }
			knock(t, g, 8, time.Second, always)
			if n := knock(t, g, 1000, time.Minute, always); n < c.least || n > c.most {
				t.Errorf("%s: %d requests were made in a minute, want %d to %d", name, n, c.least, c.most)
			}
		})
	}
}

func TestOneKeysAnswerHoldsTheOthersOnlyBriefly(t *testing.T) {
	no := errors.New("no")
	for _, answer := range []error{Refusal{no}, Later{Err: no, Pause: time.Hour, ForAll: true}} {
		synctest.Test(t, func(t *testing.T) {
			g := new(gate)
			knock(t, g, 1, time.Second, func(int64) error { return answer })
			if n := knock(t, g, 1000, 3*time.Second, func(int64) error { return nil }); n != 1000 {
				t.Errorf("after %#v, %d of 1,000 other keys got through in 3 s", answer, n)
			}
			again, _ := g.enter(t.Context())
			g.leave(again, false, answer)
			if n := knock(t, g, 1000, time.Millisecond, func(int64) error { return nil }); n != 1000 {
				t.Errorf("after its retry, %d of 1,000 other keys got through at once", n)
			}
		})
	}
}
