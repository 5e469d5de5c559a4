package harness

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ticklane/ticklane/bench/internal/seam"
	"github.com/ticklane/ticklane/integration/localredis/redistest"
	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/sim"
)

const testTicks = 1000

func newRig(t *testing.T) Rig {
	tape, err := NewTape(sim.Config{Symbols: 5, Seed: 1})
	if err != nil {
		t.Fatal(err)
	}
	return Rig{Setting: Setting{Members: 1}, Redis: redistest.Client(t, redistest.Addr(t)), Tape: tape}
}

// A memoryStore is a Store that needs no server.
type memoryStore struct {
	symbols map[string]*seam.Symbol
}

func (m *memoryStore) apply(tape *Tape, tick Raw) error {
	var t ticker.Tick
	tape.Decode(&t, tick)
	if m.symbols[t.Symbol] == nil {
		m.symbols[t.Symbol] = seam.NewSymbol(t.Symbol, func([]byte) {})
	}
	return m.symbols[t.Symbol].Apply(&t, time.Now())
}

func (m *memoryStore) Quotes(context.Context) (quotes []ticker.Quote, _ error) {
	for _, symbol := range m.symbols {
		quotes = append(quotes, symbol.Quote())
	}
	return quotes, nil
}

func (m *memoryStore) WrongCandles(context.Context) ([]string, error) { return nil, nil }

// shortcut is a row without a server. It handles what tamper makes of the
// ticks, and then claims to have committed them all.
func shortcut(ordered, evaluates bool, tamper func([]Raw) []Raw) Row {
	return Row{Name: "shortcut", Ordered: ordered, Open: func(_ context.Context, r *Run) (Pipe, error) {
		store := &memoryStore{symbols: map[string]*seam.Symbol{}}
		handle := r.Handle
		if evaluates {
			handle = func(tick Raw) error { return store.apply(r.Tape, tick) }
		}
		p := Pipe{
			Publish: func(context.Context) error { return nil },
			Delete:  func(context.Context) error { return nil },
			Consume: func(context.Context, int) error {
				ticks := r.Tape.play(0, r.Ticks(), new(Raw))
				for _, tick := range tamper(slices.Collect(slices.Clone(ticks).Each())) {
					if err := handle(tick); err != nil {
						return err
					}
				}
				r.Committed(ticks.Len(), ticks.Places())
				return nil
			},
		}
		if evaluates {
			p.Store = store
		}
		return p, nil
	}}
}

func reversed(ticks []Raw) []Raw {
	slices.Reverse(ticks)
	return ticks
}

func TestAFastWrongRunCannotPass(t *testing.T) {
	rig := newRig(t)
	for name, tamper := range map[string]func([]Raw) []Raw{
		"nothing handled": func([]Raw) []Raw { return nil },
		"one lost":        func(ticks []Raw) []Raw { return slices.Delete(ticks, 500, 501) },
		"one repeated":    func(ticks []Raw) []Raw { return slices.Insert(ticks, 500, ticks[500]) },
		"reversed":        reversed,
		"one size changed": func(ticks []Raw) []Raw {
			ticks[500][16]++
			return ticks
		},
		"two of a symbol swapped": func(ticks []Raw) []Raw {
			next := 1 + slices.IndexFunc(ticks[1:], func(p Raw) bool { return p.symbol() == ticks[0].symbol() })
			ticks[0], ticks[next] = ticks[next], ticks[0]
			return ticks
		},
	} {
		for _, evaluates := range []bool{false, true} {
			s, err := rig.Run(t.Context(), shortcut(true, evaluates, tamper), Load{Ticks: testTicks, Backlog: true})
			if !errors.Is(err, ErrWrong) || s.Ticks != 0 {
				t.Errorf("%s, evaluator %t: got %+v and error %v, want no figures and ErrWrong", name, evaluates, s, err)
			}
		}
	}
}

func TestALongRunIsCheckedInEverySymbol(t *testing.T) {
	rig := newRig(t)
	load := Load{Ticks: candlesUpTo + 1, Backlog: true}
	if s, err := rig.Run(t.Context(), shortcut(true, true, slices.Clone), load); err != nil || s.Symbols != 5 {
		t.Fatalf("got %+v, %v", s, err)
	}
	for symbol := range uint32(5) {
		lose := func(ticks []Raw) []Raw {
			i := slices.IndexFunc(ticks, func(p Raw) bool { return p.symbol() == symbol })
			return slices.Delete(ticks, i, i+1)
		}
		if _, err := rig.Run(t.Context(), shortcut(true, true, lose), load); !errors.Is(err, ErrWrong) {
			t.Errorf("with a tick of symbol %d lost: got %v, want ErrWrong", symbol, err)
		}
	}
}

func TestDisorderIsCountedWhereOrderIsNotPromised(t *testing.T) {
	rig := newRig(t)
	for _, evaluates := range []bool{false, true} {
		run := func(tamper func([]Raw) []Raw) (Verdict, error) {
			s, err := rig.Run(t.Context(), shortcut(false, evaluates, tamper), Load{Ticks: testTicks, Backlog: true})
			return s.Verdict, err
		}
		if v, err := run(slices.Clone); err != nil || v != (Verdict{Symbols: 5}) {
			t.Errorf("in order, evaluator %t: got %+v, %v", evaluates, v, err)
		}
		if v, err := run(reversed); err != nil || v.OutOfOrder != testTicks-5 || v.Wrong == 0 {
			t.Errorf("reversed, evaluator %t: got %+v, %v", evaluates, v, err)
		}
		if _, err := run(func(ticks []Raw) []Raw { return ticks[1:] }); !errors.Is(err, ErrWrong) {
			t.Errorf("one lost, evaluator %t: got %v, want ErrWrong", evaluates, err)
		}
	}
}

// Ticks are due every millisecond and take one, but nothing commits from 500 ms to 600 ms.
func TestAStallCountsForEveryTickThatWasDueInIt(t *testing.T) {
	w := newStopwatch(1000, testTicks)
	for i := testTicks - 1; i >= 0; i-- {
		after := i + 1
		if 500 <= i && i < 600 {
			after = 600
		}
		w.timings = append(w.timings, timing{Place{Minor: uint64(i)}, time.Duration(after) * time.Millisecond})
	}
	want := Latency{P50: time.Millisecond, P99: 92 * time.Millisecond, P999: 100 * time.Millisecond}
	if got, _, err := w.latency(testTicks); got != want || err != nil {
		t.Errorf("got %+v, %v, want %+v", got, err, want)
	}

	w.timings[1].place = w.timings[0].place
	if _, _, err := w.latency(testTicks); !errors.Is(err, ErrWrong) {
		t.Errorf("with one tick committed twice and one never: got %v, want ErrWrong", err)
	}
}

// Of five windows after the warm-up, one is slow throughout, and two have a slow tail.
func TestLatencyIsTheMedianOfItsWindows(t *testing.T) {
	const pace, ticks = 1000, 5500
	w := newStopwatch(pace, ticks)
	for i := range ticks {
		wait := time.Millisecond
		window, tail := (i+500)/pace, i%pace < 20
		switch {
		case window <= 1:
			wait = time.Second
		case window <= 3 && tail:
			wait = 7 * time.Millisecond
		}
		w.timings = append(w.timings, timing{Place{Minor: uint64(i)}, w.due(i) + wait})
	}
	want := Latency{P50: time.Millisecond, P99: 7 * time.Millisecond, P999: 7 * time.Millisecond}
	if got, _, err := w.latency(ticks); got != want || err != nil {
		t.Errorf("got %+v, %v, want %+v", got, err, want)
	}
}

// The row fails if a lap's times do not follow those of the one before, or if the check has other ticks than were sent.
func TestARunWithATimeGoesRoundTheTapeUntilThen(t *testing.T) {
	rig := newRig(t)
	rig.Tape.Lap = 70
	row := Row{Name: "direct", Ordered: true, Open: func(_ context.Context, r *Run) (Pipe, error) {
		calls := 0
		handle := func(ticks Raw) error {
			calls++
			if calls == 9 {
				r.start = r.start.Add(-time.Hour)
			}
			defer r.Committed(ticks.Len(), nil)
			return r.HandleAlone(ticks)
		}
		return Pipe{
			Publish: func(ctx context.Context) error { return r.Send(ctx, 50, handle) },
			Consume: func(context.Context, int) error { return nil },
			Delete:  r.DeleteStream,
		}, nil
	}}
	s, err := rig.Run(t.Context(), row, Load{Ticks: 1e6, Time: time.Hour})
	if err != nil || s.Ticks != 5*70 || s.Elapsed < time.Hour {
		t.Errorf("got %d ticks in %v (%v), want five laps in an hour", s.Ticks, s.Elapsed, err)
	}
}

func TestAnInterruptedRunCleansUp(t *testing.T) {
	rig := newRig(t)
	ctx, interrupt := context.WithCancel(t.Context())
	row := Row{Name: "stuck", Open: func(_ context.Context, r *Run) (Pipe, error) {
		return Pipe{
			Publish: func(ctx context.Context) error {
				defer interrupt()
				return r.Redis.Set(ctx, r.Name, 1, 0).Err()
			},
			Consume: func(context.Context, int) error { return nil },
			Delete:  r.DeleteStream,
		}, nil
	}}
	if _, err := rig.Run(ctx, row, Load{Ticks: 1}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want the interruption", err)
	}
	if keys, err := rig.Redis.Keys(t.Context(), "*").Result(); len(keys) > 0 || err != nil {
		t.Errorf("left %s behind (%v)", strings.Join(keys, ", "), err)
	}
}
