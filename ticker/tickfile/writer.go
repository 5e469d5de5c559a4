package tickfile

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/ticklane/ticklane/ticker"
)

// A Writer writes ticks as CSV under the header time,symbol,price,size.
// PrevClose is not written, and a tick without a time leaves that cell empty.
type Writer struct {
	w *bufio.Writer
}

// NewWriter returns a Writer that buffers its output until Flush.
func NewWriter(w io.Writer) *Writer {
	buffered := bufio.NewWriterSize(w, bufferSize)
	_, _ = buffered.WriteString("time,symbol,price,size\n") // It fits the buffer.
	return &Writer{buffered}
}

// Write adds one row.
func (w *Writer) Write(t *ticker.Tick) error {
	row := w.w.AvailableBuffer()
	if t.HasTime {
		row = time.Unix(0, t.Time).UTC().AppendFormat(row, time.RFC3339Nano)
	}
	row = append(row, ',')
	switch {
	case !strings.ContainsAny(t.Symbol, ",\"\r\n"):
		row = append(row, t.Symbol...)
	case strings.ContainsAny(t.Symbol, "\r\n"):
		return fmt.Errorf("write symbol %.64q: a row cannot hold a line break", t.Symbol)
	default:
		row = append(row, `"`+strings.ReplaceAll(t.Symbol, `"`, `""`)+`"`...)
	}
	row, _ = t.Price.AppendText(append(row, ','))
	row, _ = t.Size.AppendText(append(row, ','))
	_, err := w.w.Write(append(row, '\n'))
	return err
}

// Flush writes what is buffered.
func (w *Writer) Flush() error { return w.w.Flush() }
