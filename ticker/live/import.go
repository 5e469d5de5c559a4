package live

import (
	"context"
	"errors"

	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/records"
	"github.com/ticklane/ticklane/ticker/settings"
)

// Candles go to a group in records of about importSize, and an Editor holds at most importBuffer.
const importSize, importBuffer = 32 << 10, 16 << 20

// Import sends the group candles of one stored interval, which next gives until it reports false. They replace those
// with the same starts, and leave the other intervals alone. It returns how many are stored. Those before an error are.
func (e *Editor) Import(ctx context.Context, interval ticker.Interval, next func() (symbol string, c ticker.OHLCV, ok bool)) (n int, err error) {
	m, err := settings.Market(ctx, e.topic, e.group)
	if err != nil {
		return 0, err
	}
	after, err := e.topic.LastEntry(ctx)
	if err != nil {
		return 0, err
	}
	values, buffered := map[string][]byte{}, 0
	send := func(symbol string) error {
		value := values[symbol]
		delete(values, symbol)
		buffered -= len(value)
		return e.pub.Enqueue(ctx, symbol, value, shard.After(after))
	}
	sendAll := func() (err error) {
		for symbol := range values {
			err = errors.Join(err, send(symbol))
		}
		return err
	}
	for err == nil {
		symbol, c, ok := next()
		if !ok {
			break
		}
		value, before := values[symbol], len(values[symbol])
		if value == nil {
			value = records.Change{Kind: records.ImportCandles, Interval: interval}.Value()
		}
		if value, err = m.Candles().AppendImport(value, interval, c); err != nil {
			break
		}
		values[symbol], buffered, n = value, buffered+len(value)-before, n+1
		if len(value) >= importSize {
			err = send(symbol)
		} else if buffered >= importBuffer {
			err = sendAll()
		}
	}
	if err := errors.Join(sendAll(), e.pub.Flush(ctx)); err != nil {
		return 0, err
	}
	return n, err
}
