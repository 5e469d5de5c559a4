package engine

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"
)

var seeds = flag.Uint64("model.seeds", 150, "how many seeds to hold against the sequential model")

// A fate is how a record behaves: it misbehaves so many times, and each call takes so long.
type fate struct {
	failures int
	how      string
	takes    time.Duration
}

// TestAgainstSequentialModel mixes errors, panics, time-outs, repeats and
// takeovers, and wants what one pass over the log in order gives.
func TestAgainstSequentialModel(t *testing.T) {
	for seed := range *seeds {
		bubble(t, fmt.Sprint("seed ", seed), func(t *testing.T) { checkSeed(t, rand.New(rand.NewPCG(seed, 0)), false) })
	}
}

func TestPacedBatchesAgainstSequentialModel(t *testing.T) {
	for seed := range *seeds {
		bubble(t, fmt.Sprint("seed ", seed), func(t *testing.T) { checkSeed(t, rand.New(rand.NewPCG(seed, 1)), true) })
	}
}

// pacing gives each key a goroutine, which ends at a failure or after up to three records, and may do none.
func pacing(fates *[]fate) Handler[history] {
	return func(_ context.Context, b *Batch[history]) error {
		var keys sync.WaitGroup
		defer keys.Wait()
		parts := slices.Clone(b.parts)
		b.calls[0].Pace(func() bool { return len(b.calls)%2 == 0 })
		for _, p := range parts {
			keys.Go(func() {
				calls, done := slices.Collect(p.calls()), 0
				time.Sleep(time.Millisecond)
				for _, c := range calls[:min(len(calls), int(time.Now().UnixMilli()%4))] {
					f := (*fates)[numberOf(c)]
					time.Sleep(3 * f.takes)
					if c.Attempt() <= f.failures {
						c.Finish(done, 1, cmp.Or(map[string]error{"permanent": PermanentError{errDown}}[f.how], errDown))
						return
					}
					apply(c, p.state)
					done++
				}
				calls[0].Finish(done, 0, nil)
			})
		}
		return nil
	}
}

func checkSeed(t *testing.T, random *rand.Rand, paced bool) {
	fates := []fate{{}} // by the record's number
	var running sync.Map
	r := newRig(t, failing(func(ctx context.Context, c *Call) error {
		if _, twice := running.LoadOrStore(c.Key(), true); twice {
			t.Errorf("key %s runs twice at once", c.Key())
		}
		defer running.Delete(c.Key())
		f := fates[numberOf(c)]
		time.Sleep(f.takes)
		switch {
		case c.Attempt() > f.failures:
			return nil
		case f.how == "panic":
			panic(errDown)
		case f.how == "hang":
			<-ctx.Done()
		case f.how == "permanent":
			return PermanentError{errDown}
		}
		return errDown
	}))
	if paced {
		r.cfg.Handler, r.cfg.Batched, r.cfg.Policy.BatchSize = pacing(&fates), true, 1+random.IntN(40)
	}
	r.cfg.Policy.Concurrency, r.cfg.Policy.Skip = 1<<random.IntN(4), random.IntN(2) == 0
	r.cfg.Policy.CacheBytes, r.cfg.Policy.ParkedBytes = random.IntN(2000), 1+random.IntN(20_000)
	r.cfg.Policy.Timeout, r.cfg.Policy.MaxBackoff = 3*time.Second, time.Second

	want, seen := map[string][]int{}, map[logged]bool{}
	for range 1 + random.IntN(10) {
		frame := make([]logged, 1+random.IntN(30))
		for i := range frame {
			in := logged{key: strconv.Itoa(random.IntN(12))}
			if random.IntN(3) == 0 {
				in.idempotencyKey = strconv.Itoa(random.IntN(4))
			}
			f := fate{takes: time.Duration(random.IntN(3)) * 20 * time.Millisecond}
			if random.IntN(6) == 0 {
				f.failures, f.how = 1+random.IntN(6), []string{"error", "panic", "hang", "permanent"}[random.IntN(4)]
			}
			repeat := in.idempotencyKey != "" && seen[in]
			skipped := f.how == "permanent" || r.cfg.Policy.Skip && f.failures >= r.cfg.Policy.Attempts
			if !repeat && !skipped {
				want[in.key] = append(want[in.key], len(fates))
			}
			frame[i], fates, seen[in] = in, append(fates, f), true
		}
		r.log = append(r.log, frame)
	}

	for range 1 + random.IntN(20) {
		r.takeOver(0)
		r.pass(time.Duration(random.IntN(1500)) * time.Millisecond)
	}
	r.pass(time.Hour)
	for key := range 12 {
		r.want(strconv.Itoa(key), want[strconv.Itoa(key)]...)
	}
	if len(r.parked) > 0 || int(r.checkpoint.Count) != len(fates)-1 {
		t.Errorf("the checkpoint is at %d of %d, with %d parked", r.checkpoint.Count, len(fates)-1, len(r.parked))
	}
}
