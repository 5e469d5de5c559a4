package live

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/committed"
	"github.com/ticklane/ticklane/ticker/internal/candle"
	"github.com/ticklane/ticklane/ticker/records"
	"github.com/ticklane/ticklane/ticker/settings"
)

// Bars go to a group in records of whole days, since those mend the most. A record is sent once it has importSize,
// or all have importBuffer together. One that is 16 times as large, or all if they are 4 times, go within a day.
const importSize, importBuffer = 32 << 10, 16 << 20

// CheckImport is [Editor.Import] that sends nothing. It returns the stored intervals that the bars fill.
func (e *Editor) CheckImport(ctx context.Context, length ticker.Interval, next func() (symbol string, c ticker.OHLCV, ok bool)) ([]ticker.Interval, error) {
	m, err := settings.Market(ctx, e.topic, e.group)
	if err != nil {
		return nil, err
	}
	config, filled := m.Candles(), candle.Intervals(m.Keeps)
	var value []byte
	for _, c, ok := next(); ok && err == nil; {
		start := config.StartOfBar(length, c.Start)
		filled = slices.DeleteFunc(filled, func(i ticker.Interval) bool { return !config.Holds(i, length, start) })
		if value, err = config.AppendImport(value[:0], length, c); err == nil {
			_, c, ok = next()
		}
	}
	return filled, err
}

// Import sends the group bars of one length, which next gives until it reports false. In every stored interval that can be made
// from them, they replace what the candles had for their times. It returns how many are stored. Those before an error are.
func (e *Editor) Import(ctx context.Context, length ticker.Interval, next func() (symbol string, c ticker.OHLCV, ok bool)) (n int, err error) {
	m, err := settings.Market(ctx, e.topic, e.group)
	if err != nil {
		return 0, err
	}
	after, err := e.topic.LastEntry(ctx)
	if err != nil {
		return 0, err
	}
	in := importer{Editor: e, config: m.Candles(), length: length, after: after, waiting: map[string]waitingBars{}}
	for symbol, c, ok := next(); ok && err == nil; {
		if err = in.add(ctx, symbol, c); err == nil {
			symbol, c, ok = next()
			n++
		}
	}
	if err := errors.Join(in.sendAll(ctx), e.pub.Flush(ctx)); err != nil {
		return 0, err
	}
	return n, err
}

// An importer gathers each symbol's bars into records.
type importer struct {
	*Editor
	config   candle.Config
	length   ticker.Interval
	after    shard.ID
	waiting  map[string]waitingBars
	buffered int
}

type waitingBars struct {
	value []byte
	date  int32 // of the last
}

func (in *importer) add(ctx context.Context, symbol string, c ticker.OHLCV) (err error) {
	date, own := in.config.Calendar.Date(c.Start.Unix()), in.waiting[symbol]
	newDay := own.value != nil && date != own.date
	if newDay && in.buffered >= importBuffer || in.buffered >= 4*importBuffer {
		err = in.sendAll(ctx)
	} else if newDay && len(own.value) >= importSize || len(own.value) >= 16*importSize {
		err = in.send(ctx, symbol)
	}
	if err != nil {
		return err
	}
	value := in.waiting[symbol].value
	before := len(value)
	if value == nil {
		value = records.Change{Kind: records.ImportCandles, Interval: in.length}.Value()
	}
	if value, err = in.config.AppendImport(value, in.length, c); err == nil {
		in.waiting[strings.Clone(symbol)], in.buffered = waitingBars{value, date}, in.buffered+len(value)-before
	}
	return err
}

func (in *importer) send(ctx context.Context, symbol string) error {
	value := in.waiting[symbol].value
	delete(in.waiting, symbol)
	in.buffered -= len(value)
	if err := in.try(ctx, symbol, value); err != nil {
		return err
	}
	return in.pub.Enqueue(ctx, symbol, value, shard.After(in.after))
}

func (in *importer) try(ctx context.Context, symbol string, value []byte) error {
	if in.LeftAlone == nil || in.length == ticker.Day { // which always covers its candle
		return nil
	}
	change, err := records.DecodeChange(symbol, value)
	if err != nil {
		return err
	}
	return committed.Symbol{Topic: in.topic, Group: in.group, Name: symbol}.TryImport(ctx, in.config, in.length, change.Candles,
		func(interval ticker.Interval, start int64) {
			in.LeftAlone(symbol, interval, time.Unix(start, 0).In(in.config.Calendar.Zone))
		})
}

func (in *importer) sendAll(ctx context.Context) (err error) {
	for symbol := range in.waiting {
		err = errors.Join(err, in.send(ctx, symbol))
	}
	return err
}
