// Package packed is what a good engineer would write in ticklane's place: fixed
// partitions, many ticks in a message, the same evaluator, and the changed states
// stored with each acknowledgement. It has no leases, fencing, timers or
// retries, so it survives no failure and pays for none.
package packed

import (
	"context"
	"encoding/binary"
	"errors"

	"github.com/ticklane/ticklane/bench/internal/harness"
	"github.com/ticklane/ticklane/ticker"
)

// ticksATrip is the most that a publisher sends at once, to all partitions together.
const ticksATrip = 128_000

// Publish packs the ticks that are due, and calls send with a frame for each
// partition. Some may be empty. A frame is pairs of a symbol and a tick's stored form.
func Publish(ctx context.Context, r *harness.Run, send func(frames [][]byte) error) error {
	frames := make([][]byte, r.Shards)
	var t ticker.Tick
	var value []byte
	return r.Send(ctx, ticksATrip, func(ticks harness.Raw) error {
		for i := range frames {
			frames[i] = frames[i][:0]
		}
		for tick := range ticks.Each() {
			r.Tape.Decode(&t, tick)
			i := harness.Partition(t.Symbol, len(frames))
			value = t.AppendValue(value[:0])
			frames[i] = AppendPair(frames[i], t.Symbol, value)
		}
		return send(frames)
	})
}

// AppendPair appends a key and a value, each after its length.
func AppendPair(dst []byte, key string, value []byte) []byte {
	dst = append(binary.AppendUvarint(dst, uint64(len(key))), key...)
	return append(binary.AppendUvarint(dst, uint64(len(value))), value...)
}

// EachPair calls do with all that [AppendPair] has appended.
func EachPair(pairs []byte, do func(key, value []byte) error) error {
	for len(pairs) > 0 {
		key, rest, _ := cut(pairs)
		value, rest, complete := cut(rest)
		if !complete {
			return errors.New("a frame is cut short")
		}
		if err := do(key, value); err != nil {
			return err
		}
		pairs = rest
	}
	return nil
}

func cut(b []byte) (field, rest []byte, complete bool) {
	length, n := binary.Uvarint(b)
	if n <= 0 || length > uint64(len(b)-n) {
		return nil, nil, false
	}
	return b[n:][:length], b[n:][length:], true
}
