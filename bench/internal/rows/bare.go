package rows

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/ticklane/ticklane/bench/internal/harness"
	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/mapping"
)

const (
	group = harness.Group
	// block only bounds how long a reader takes to stop.
	block       = 25 * time.Millisecond
	binaryField = "t"
)

type opener = func(context.Context, *harness.Run) (harness.Pipe, error)

// A layout is the way that a tick lies in an entry.
type layout struct {
	write func(tape *harness.Tape, tick harness.Raw) []string
	// read appends the entry's tick to dst.
	read func(tape *harness.Tape, dst harness.Raw, fields map[string]any) (harness.Raw, error)
}

// binaryEntries are the cheapest that a hand-written consumer could agree on.
var binaryEntries = layout{
	write: func(_ *harness.Tape, tick harness.Raw) []string { return []string{binaryField, string(tick)} },
	read: func(_ *harness.Tape, dst harness.Raw, fields map[string]any) (harness.Raw, error) {
		tick, _ := fields[binaryField].(string)
		return append(dst, tick...), nil
	},
}

// textEntries are those that ticklane's own rows have on the plain stream.
var textEntries = layout{
	write: func(tape *harness.Tape, tick harness.Raw) []string {
		var t ticker.Tick
		tape.Decode(&t, tick)
		return mapping.AppendEntry(make([]string, 0, 8), &t)
	},
	read: func(tape *harness.Tape, dst harness.Raw, fields map[string]any) (harness.Raw, error) {
		return readText(tape, dst, func(name string) string {
			text, _ := fields[name].(string)
			return text
		})
	},
}

// readText is the parser that one would write for these very fields.
func readText(tape *harness.Tape, dst harness.Raw, field func(name string) string) (harness.Raw, error) {
	at, errTime := time.Parse(time.RFC3339Nano, field("time"))
	price, errPrice := strconv.ParseInt(field("price"), 10, 32)
	size, errSize := strconv.ParseInt(field("size"), 10, 32)
	if err := cmp.Or(errTime, errPrice, errSize); err != nil {
		return dst, err
	}
	tick := ticker.Tick{Symbol: field("symbol"), Time: at.UnixNano(), Price: ticker.Int(price), Size: ticker.Int(size)}
	return tape.Encode(dst, &tick)
}

// A loop is a Redis consumer group, worked with nothing but go-redis.
type loop struct {
	*harness.Run
	layout
	// So many entries go into one pipeline of XADDs, one XREADGROUP and one XACK.
	adds, reads, acks int
}

func openTextbook(ctx context.Context, r *harness.Run) (harness.Pipe, error) {
	return loop{Run: r, layout: textEntries, adds: 1, reads: 10, acks: 1}.open(ctx)
}

func openTuned(entries layout) opener {
	return func(ctx context.Context, r *harness.Run) (harness.Pipe, error) {
		return loop{Run: r, layout: entries, adds: 1000, reads: r.Batch(), acks: r.Batch()}.open(ctx)
	}
}

func (l loop) open(ctx context.Context) (harness.Pipe, error) {
	err := l.Redis.XGroupCreateMkStream(ctx, l.Name, group, "0").Err()
	return harness.Pipe{Publish: l.publish, Consume: l.consume, Trim: l.TrimStream, Delete: l.DeleteStream}, err
}

func (l loop) publish(ctx context.Context) error {
	pipe := l.Redis.Pipeline()
	return l.Send(ctx, l.adds, func(ticks harness.Raw) error {
		for tick := range ticks.Each() {
			pipe.XAdd(ctx, &redis.XAddArgs{Stream: l.Name, Values: l.write(l.Tape, tick)})
		}
		_, err := pipe.Exec(ctx)
		return err
	})
}

func (l loop) consume(ctx context.Context, member int) error {
	args := &redis.XReadGroupArgs{
		Group: group, Consumer: strconv.Itoa(member), Count: int64(l.reads), Block: block,
		Streams: []string{l.Name, ">"},
	}
	var ids []string
	var ticks harness.Raw
	for {
		entries, err := entriesOf(l.Redis.XReadGroup(ctx, args))
		if err != nil {
			return err
		}
		for i, e := range entries {
			before := len(ticks)
			ticks, err = l.read(l.Tape, ticks, e.Values)
			if err != nil {
				return err
			}
			if err := l.Handle(ticks[before:]); err != nil {
				return err
			}
			ids = append(ids, e.ID)
			if len(ids) == l.acks || i == len(entries)-1 {
				if err := l.acknowledge(ctx, ids, ticks); err != nil {
					return err
				}
				ids, ticks = ids[:0], ticks[:0]
			}
		}
	}
}

func (l loop) acknowledge(ctx context.Context, ids []string, ticks harness.Raw) error {
	n, err := l.Redis.XAck(ctx, l.Name, group, ids...).Result()
	if err != nil {
		return fmt.Errorf("acknowledge %d entries: %w", len(ids), err)
	}
	l.Committed(int(n), ticks.Places())
	return nil
}

// entriesOf returns the reply to a read of one stream, which is empty after a time-out.
func entriesOf(read *redis.XStreamSliceCmd) ([]redis.XMessage, error) {
	streams, err := read.Result()
	if errors.Is(err, redis.Nil) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return streams[0].Messages, nil
}
