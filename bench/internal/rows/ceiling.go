package rows

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/redis/go-redis/v9"

	"github.com/ticklane/ticklane/bench/internal/harness"
)

const (
	ticksAnEntry = 1000
	// entriesATrip are written, or read, in one round trip.
	entriesATrip = 16
)

// A barePipe is as fast as ticks can pass through a stream. It has one reader,
// and encodes, routes and stores nothing, so a tick is done once it is counted.
type barePipe struct {
	*harness.Run
	lastRead atomic.Pointer[string]
}

func openCeiling(_ context.Context, r *harness.Run) (harness.Pipe, error) {
	p := &barePipe{Run: r}
	p.lastRead.Store(new("0"))
	return harness.Pipe{Publish: p.publish, Consume: p.consume, Trim: p.trim, Delete: r.DeleteStream}, nil
}

func (p *barePipe) publish(ctx context.Context) error {
	pipe := p.Redis.Pipeline()
	return p.Send(ctx, entriesATrip*ticksAnEntry, func(ticks harness.Raw) error {
		for entry := range slices.Chunk([]byte(ticks), ticksAnEntry*harness.TickSize) {
			pipe.XAdd(ctx, &redis.XAddArgs{Stream: p.Name, Values: []any{binaryField, entry}})
		}
		_, err := pipe.Exec(ctx)
		return err
	})
}

func (p *barePipe) consume(ctx context.Context, member int) error {
	if member > 0 {
		return nil
	}
	var ticks harness.Raw
	after := "0"
	for {
		args := &redis.XReadArgs{Streams: []string{p.Name, after}, Count: entriesATrip, Block: block}
		entries, err := entriesOf(p.Redis.XRead(ctx, args))
		if err != nil {
			return err
		}
		for _, e := range entries {
			value, _ := e.Values[binaryField].(string)
			ticks = append(ticks[:0], value...)
			if err := p.HandleAlone(ticks); err != nil {
				return err
			}
			p.Committed(ticks.Len(), ticks.Places())
			after = e.ID
		}
		p.lastRead.Store(new(after))
	}
}

func (p *barePipe) trim(ctx context.Context) error {
	return p.Redis.XTrimMinID(ctx, p.Name, *p.lastRead.Load()).Err()
}
