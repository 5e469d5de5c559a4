package packed

import (
	"context"
	"errors"
	"maps"
	"testing"

	"github.com/ticklane/ticklane/bench/internal/harness"
	"github.com/ticklane/ticklane/integration/localredis/redistest"
	"github.com/ticklane/ticklane/ticker/sim"
)

func TestWhatRedisHasStoredIsChecked(t *testing.T) {
	tape, err := harness.NewTape(sim.Config{Symbols: 5})
	if err != nil {
		t.Fatal(err)
	}
	tape.Lap = 2000 // so that there are several days of candles
	rig := harness.Rig{Setting: harness.Setting{Shards: 3, Members: 2}, Redis: redistest.Client(t, redistest.Addr(t)), Tape: tape}
	for name, c := range map[string]struct {
		lose func(key string) bool
		want error
	}{
		"nothing":   {func(string) bool { return false }, nil},
		"a state":   {func(key string) bool { return key == "BBCA" }, harness.ErrWrong},
		"the parts": {IsPart, harness.ErrWrong},
	} {
		row := OnRedis
		row.Open = func(ctx context.Context, r *harness.Run) (harness.Pipe, error) {
			pipe, err := openRedis(ctx, r)
			stored, _ := pipe.Store.(Store)
			pipe.Store = Store{r, func(ctx context.Context, partsToo bool) (map[string]string, error) {
				values, err := stored.Read(ctx, partsToo)
				maps.DeleteFunc(values, func(key, _ string) bool { return c.lose(key) })
				return values, err
			}}
			return pipe, err
		}
		if _, err := rig.Run(t.Context(), row, harness.Load{Ticks: 10_000}); !errors.Is(err, c.want) {
			t.Errorf("with %s lost: got %v, want %v", name, err, c.want)
		}
	}
}
