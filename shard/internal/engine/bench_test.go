package engine

import (
	"context"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/ticklane/ticklane/shard/internal/sched"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

// bulky is a state of about the size of the market evaluator's.
type bulky struct{ Words [40]int64 }

func (s *bulky) MarshalBinary() ([]byte, error) { return nil, nil }
func (s *bulky) UnmarshalBinary([]byte) error   { return nil }

// BenchmarkRecord is what the engine spends on a record, from its frame to a Cut.
func BenchmarkRecord(b *testing.B) {
	benchmarkHandler(b, false, Single(func(_ context.Context, c *Call, s *bulky) error {
		s.Words[3] += int64(len(c.Value()))
		return nil
	}))
}

func benchmarkHandler(b *testing.B, batched bool, handler Handler[bulky]) {
	var builder wire.Builder
	keys := rand.NewZipf(rand.New(rand.NewPCG(1, 2)), 1.1, 1, 62)
	for !builder.Full() {
		builder.Add("KEY"+strconv.FormatUint(keys.Uint64(), 36), make([]byte, 13), nil)
	}
	frame := builder.Seal(0)
	codec, _ := NewCodec[bulky]()
	host, due := hostOf(&rig{}, wire.Position{})
	e := (&Config[bulky]{
		Handler: handler, Batched: batched,
		Codec: codec, Policy: DefaultPolicy, Scheduler: sched.Real{},
	}).New(b.Context(), host)
	defer e.Close(context.Canceled)

	b.ResetTimer()
	for pushed := 0; pushed < b.N; pushed += frame.Count() {
		if err := frame.Verify(); err != nil {
			b.Fatal(err)
		}
		e.Push(Chunk{Records: frame.Records(), Count: frame.Count()})
		for !e.Status().Idle {
			<-due
		}
		if changes, _, _ := e.Cut(); changes.Handled != frame.Count() {
			b.Fatalf("%d of %d records were handled", changes.Handled, frame.Count())
		}
		e.Committed()
	}
}

// BenchmarkRows is what the engine spends on a record that reads rows and writes one, with a Store that answers at once.
func BenchmarkRows(b *testing.B) {
	names := make([]string, 1<<20)
	for i := range names {
		names[i] = "r" + strconv.FormatUint(uint64(i)*0x9e3779b97f4a7c15, 36)
	}
	readSpan := func(c *Call) {
		for range c.Rows(wire.Span{Key: c.key, From: "a", To: "b"}) { //nolint:revive // reading is all that is measured
		}
	}
	b.Run("span", func(b *testing.B) {
		benchmarkRows(b, func(*Call, int) {}, func(c *Call, _ int) {
			readSpan(c)
			c.PutRow("a", c.Value())
		})
	})
	b.Run("same name", func(b *testing.B) {
		benchmarkRows(b, func(*Call, int) {}, func(c *Call, _ int) {
			c.Row("a")
			c.PutRow("a", c.Value())
		})
	})
	b.Run("mostly writes", func(b *testing.B) {
		benchmarkRows(b, func(*Call, int) {}, func(c *Call, n int) {
			if n%101 == 0 {
				c.Row(names[n%len(names)])
			}
			c.PutRow(names[n%len(names)], c.Value())
		})
	})
	prefetch := func(c *Call, n int) { c.PrefetchRow(names[n%len(names)]) }
	rewrite := func(c *Call, n int) {
		c.Row(names[n%len(names)])
		c.PutRow(names[n%len(names)], c.Value())
	}
	b.Run("prefetched names", func(b *testing.B) { benchmarkRows(b, prefetch, rewrite) })
	b.Run("prefetched names and a span", func(b *testing.B) {
		benchmarkRows(b, prefetch, func(c *Call, n int) {
			readSpan(c)
			rewrite(c, n)
		})
	})
}

// benchmarkRows calls prepare with each record of a batch and its number, and then handle.
func benchmarkRows(b *testing.B, prepare, handle func(*Call, int)) {
	handled := 0
	benchmarkHandler(b, true, func(_ context.Context, batch *Batch[bulky]) error {
		for i := range batch.calls {
			prepare(&batch.calls[i], handled+i)
		}
		for i := range batch.calls {
			handle(&batch.calls[i], handled+i)
		}
		handled += len(batch.calls)
		return nil
	})
}
