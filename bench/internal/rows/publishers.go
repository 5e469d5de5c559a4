package rows

import (
	"context"
	"errors"
	"slices"
	"strconv"

	"github.com/redis/go-redis/v9"

	"github.com/ticklane/ticklane/bench/internal/harness"
	"github.com/ticklane/ticklane/bench/internal/seam"
	"github.com/ticklane/ticklane/ticker"
)

// A tickPublisher is what both builds' Go publishers can do.
type tickPublisher interface {
	EnqueueTick(context.Context, *ticker.Tick) error
	Close(context.Context) error
}

func (f fleet) publishFrames(ctx context.Context) error {
	return f.enqueue(ctx, seam.NewPublisher(f.topic))
}

func (f fleet) publishPlain(ctx context.Context) error {
	return f.enqueue(ctx, seam.NewPlainPublisher(f.topic))
}

func (f fleet) enqueue(ctx context.Context, pub tickPublisher) error {
	var t ticker.Tick
	err := f.Send(ctx, ticksAnEntry, func(ticks harness.Raw) error {
		for tick := range ticks.Each() {
			f.Tape.Decode(&t, tick)
			if err := pub.EnqueueTick(ctx, &t); err != nil {
				return err
			}
		}
		return nil
	})
	return errors.Join(err, pub.Close(ctx))
}

// An entry of publishCSV has at most ticksInCSV, and a pipeline has a few entries.
const ticksInCSV, entriesInPipeline = 500, 8

// publishCSV is a client that knows nothing of ticklane.
func (f fleet) publishCSV(ctx context.Context) error {
	return f.Send(ctx, entriesInPipeline*ticksInCSV, func(ticks harness.Raw) error {
		pipe := f.Redis.Pipeline()
		for entry := range slices.Chunk(ticks, ticksInCSV*harness.TickSize) {
			pipe.XAdd(ctx, &redis.XAddArgs{Stream: f.Name, Values: []any{"ticks", asCSV(f.Tape, entry)}})
		}
		_, err := pipe.Exec(ctx)
		return err
	})
}

func asCSV(tape *harness.Tape, ticks harness.Raw) []byte {
	text := append(make([]byte, 0, 32*ticks.Len()), "symbol,time,price,size"...)
	var t ticker.Tick
	for tick := range ticks.Each() {
		tape.Decode(&t, tick)
		text = append(append(text, '\n'), t.Symbol...)
		if t.Time%1e6 == 0 { // as on the tape; a live tick needs its nanoseconds
			t.Time /= 1e6
		}
		text = strconv.AppendInt(append(text, ','), t.Time, 10)
		text, _ = t.Price.AppendText(append(text, ','))
		text, _ = t.Size.AppendText(append(text, ','))
	}
	return text
}

// publishEach never has two ticks of one shard waiting, so each is a frame of its own.
func (f fleet) publishEach(ctx context.Context) error {
	pub := f.topic.NewPublisher()
	err := f.SendEach(ctx, f.Shards, f.topic.ShardOf, func(ctx context.Context, tick harness.Raw) error {
		var t ticker.Tick
		f.Tape.Decode(&t, tick)
		return pub.Publish(ctx, t.Symbol, t.AppendValue(make([]byte, 0, harness.TickSize)))
	})
	return errors.Join(err, pub.Close(ctx))
}
