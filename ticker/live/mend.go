package live

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/ticker"
)

// Candles go to a group in records of about importSize, and an Editor holds at most importBuffer.
const importSize, importBuffer = 32 << 10, 16 << 20

// market returns the group's rules of time, which it must have.
func (e *Editor) market(ctx context.Context) (m *ticker.Market, err error) {
	if e.rules == nil {
		e.rules, err = marketOf(ctx, e.topic, e.group)
	}
	switch {
	case err != nil || e.rules != nil:
		return e.rules, err
	case e.topic.Format() == 1:
		return nil, shard.ErrOldFormat
	}
	return nil, fmt.Errorf("group %q has no zone, session and intervals yet: run ticklane evaluate --drain with those first", e.group)
}

// Reset returns once it is stored that the group is to forget the quotes of some symbols: see [ticker.Market.Reset].
func (e *Editor) Reset(ctx context.Context, symbols ...string) error {
	_, err := e.market(ctx)
	if err == nil {
		_, err = e.send(ctx, len(symbols), func(i int, _ shard.ID) (string, []byte, error) { return symbols[i], []byte{resetQuote}, nil })
	}
	return err
}

// Import sends the group candles of one length, which next gives until it reports false: see
// [ticker.Market.Import]. It returns how many are stored. Those before an error are.
func (e *Editor) Import(ctx context.Context, l ticker.Length, next func() (symbol string, c ticker.OHLCV, ok bool)) (n int, err error) {
	m, err := e.market(ctx)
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
			value = binary.BigEndian.AppendUint32([]byte{importCandles}, uint32(l))
		}
		if value, err = m.AppendImport(value, l, c); err != nil {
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
