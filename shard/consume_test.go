package shard_test

import (
	"context"
	"testing"

	"github.com/alicebob/miniredis/v2"

	"github.com/ticklane/ticklane/integration/localredis/redistest"
	"github.com/ticklane/ticklane/shard"
)

func TestEveryPathIsHandledOnce(t *testing.T) { testEveryPath(t, redistest.Addr) }

// Where no server is installed, the demo, the benchmark and these tests run on miniredis, which knows fewer forms of each command.
func TestEveryPathIsHandledOnceByMiniredis(t *testing.T) {
	testEveryPath(t, func(t testing.TB) string { return miniredis.RunT(t).Addr() })
}

func testEveryPath(t *testing.T, server func(testing.TB) string) {
	t.Helper()
	for name, c := range map[string]struct {
		publish []shard.PublisherOption
		consume []shard.Option
	}{
		"frames":    {},
		"router":    {publish: []shard.PublisherOption{shard.AsEntries(nil)}},
		"competing": {publish: []shard.PublisherOption{shard.AsEntries(nil)}, consume: []shard.Option{shard.Competing()}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := fixtureOn(t, redistest.Client(t, server(t)), 4)
			f.publish(50, 1, 20, c.publish...)
			f.drain(count, c.consume...)
			f.wantClean(50, 20)

			f.publish(50, 21, 40, c.publish...)
			if s := f.status(); s.Lag != 1000 || s.Handled != 1000 {
				t.Errorf("lag %d and %d handled, want 1000 and 1000", s.Lag, s.Handled)
			}
			f.drain(count, c.consume...)
			f.wantClean(50, 40)
			if s := f.status(); s.Lag != 0 || s.Lost != 0 {
				t.Errorf("lag %d and %d lost after draining", s.Lag, s.Lost)
			}
		})
	}
}

func TestSecondGroupOnOutputs(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 4)
	invoices, err := f.topic.Output(t.Context(), groupName, "invoices")
	f.must(err)
	f.publish(20, 1, 50)
	f.drain(func(_ context.Context, r *shard.Record, _ *tally) error {
		r.Emit("invoices", r.Value())
		return nil
	})

	second := &fixture{TB: t, topic: invoices}
	second.drain(count)
	second.wantClean(20, 50)
}
