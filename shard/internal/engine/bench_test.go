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
	var builder wire.Builder
	keys := rand.NewZipf(rand.New(rand.NewPCG(1, 2)), 1.1, 1, 62)
	for !builder.Full() {
		builder.Add("KEY"+strconv.FormatUint(keys.Uint64(), 36), make([]byte, 13), nil)
	}
	frame := builder.Seal()
	codec, _ := NewCodec[bulky]()
	host, due := hostOf(&rig{}, wire.Position{})
	e := (&Config[bulky]{
		Handler: Single(func(_ context.Context, c *Call, s *bulky) error { s.Words[3] += int64(len(c.Value())); return nil }),
		Codec:   codec, Policy: DefaultPolicy, Scheduler: sched.Real{},
	}).New(b.Context(), host)
	defer e.Close(context.Canceled)

	for fed := 0; fed < b.N; fed += frame.Count() {
		if err := frame.Verify(); err != nil {
			b.Fatal(err)
		}
		e.Push(Feed{Records: frame.Records(), Count: frame.Count()})
		for !e.Status().Idle {
			<-due
		}
		if changes, _, _ := e.Cut(); changes.Handled != frame.Count() {
			b.Fatalf("%d of %d records were handled", changes.Handled, frame.Count())
		}
		e.Committed()
	}
}
