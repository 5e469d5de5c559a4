package pace

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ticklane/ticklane/ticker"
)

// releases returns when each tick is let go, on synctest's clock.
func releases(t *testing.T, p *Pacer, ticks []ticker.Tick, after func(i int)) (at []time.Duration) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		for i := range ticks {
			if err := p.Wait(t.Context(), &ticks[i]); err != nil {
				t.Fatal(err)
			}
			at = append(at, time.Since(start))
			after(i)
		}
	})
	return at
}

func TestRateMakesUpForAStall(t *testing.T) {
	const ms = time.Millisecond
	got := releases(t, New(Rate(10)), make([]ticker.Tick, 6), func(i int) {
		if i == 1 {
			<-time.After(250 * ms)
		}
	})
	if want := []time.Duration{0, 100 * ms, 350 * ms, 350 * ms, 400 * ms, 500 * ms}; !slices.Equal(got, want) {
		t.Errorf("released at %v, want %v", got, want)
	}
}

func TestAFastRateGoesInBursts(t *testing.T) {
	got := slices.Compact(releases(t, New(Rate(1e6)), make([]ticker.Tick, 3001), func(int) {}))
	if want := []time.Duration{0, shortestNap, 2 * shortestNap, 3 * shortestNap}; !slices.Equal(got, want) {
		t.Errorf("released at %v, want %v", got, want)
	}
}

func TestSpeedFollowsTheTicksTimes(t *testing.T) {
	at := func(second int64) ticker.Tick { return ticker.Tick{Time: second * 1e9, HasTime: true} }
	got := releases(t, New(Speed(10)), []ticker.Tick{{}, at(100), at(110), at(50), {}, at(130)}, func(int) {})
	const s = time.Second
	if want := []time.Duration{0, 0, s, s, s, 3 * s}; !slices.Equal(got, want) {
		t.Errorf("released at %v, want %v", got, want)
	}
}

func TestRestartForgetsTheScheduleSoFar(t *testing.T) {
	p := New(Rate(1))
	got := releases(t, p, make([]ticker.Tick, 5), func(i int) {
		if i < 2 {
			p.Restart()
		}
	})
	if want := []time.Duration{0, 0, 0, time.Second, 2 * time.Second}; !slices.Equal(got, want) {
		t.Errorf("released at %v, want %v", got, want)
	}
}

func TestWaitEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	p := New(Rate(1e-30))
	if err := p.Wait(ctx, nil); err != nil {
		t.Fatal(err)
	}
	cancel()
	if err := p.Wait(ctx, nil); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want the context's error", err)
	}
}
