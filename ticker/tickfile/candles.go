package tickfile

import (
	"errors"
	"fmt"
	"time"

	"github.com/ticklane/ticklane/ticker"
)

// A CandleReader reads a file of candles as a [Reader] does one of ticks, in the order of its rows.
type CandleReader struct {
	*Reader
	file *file
}

// OpenCandles opens one file. Its Mapping must be from [mapping.Flags.ParseCandles].
func OpenCandles(path string, o Options) (*CandleReader, error) {
	o.RowOrder = oldestFirst // so that no row is read ahead
	r, err := Open([]string{path}, o)
	if err != nil {
		return nil, err
	}
	if len(r.files) != 1 {
		return nil, errors.Join(fmt.Errorf("%s is no single file", path), r.Close())
	}
	return &CandleReader{r, r.files[0]}, nil
}

// NextCandle returns the next one, or io.EOF after the last.
func (r *CandleReader) NextCandle() (symbol string, c ticker.OHLCV, err error) {
	var t ticker.Tick
	if err := r.Next(&t); err != nil {
		return "", c, err
	} else if !t.HasTime {
		return "", c, r.At(errors.New("a candle needs a time; use --fields time=NAME"))
	}
	more := r.file.table.Range()
	return t.Symbol, ticker.OHLCV{
		Start: time.Unix(0, t.Time), Open: more.Open, High: more.High, Low: more.Low, Close: t.Price, Volume: t.Size, VWAP: more.VWAP,
	}, nil
}

// At puts the place of the last candle before an error.
func (r *CandleReader) At(err error) error { return r.file.at(err) }
