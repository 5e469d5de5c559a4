package events

import (
	"net/http"
	"time"
)

const (
	// A client that takes no bytes for writePatience is dropped.
	writePatience = 10 * time.Second
	writeSize     = 32 << 10
)

// A Writer answers a request with server-sent events. After an error it writes no more.
type Writer struct {
	w        http.ResponseWriter
	control  *http.ResponseController
	buf      []byte
	deadline time.Time
	err      error
}

// NewWriter begins the answer, which has no end.
func NewWriter(w http.ResponseWriter) *Writer {
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("X-Accel-Buffering", "no") // or nginx holds the events back
	control := http.NewResponseController(w)
	return &Writer{w: w, control: control, buf: []byte("retry: 1000\n\n"), err: control.SetReadDeadline(time.Time{})}
}

// Position tells the client its place. That is an event with data, since some clients pass over an ID that comes alone.
func (w *Writer) Position(id *ID) { w.event("position", id, []byte("{}")) }

// Begun reports whether anything has been sent.
func (w *Writer) Begun() bool { return !w.deadline.IsZero() }

// Comment keeps a quiet connection open. The text must be one line.
func (w *Writer) Comment(text string) {
	w.buf = append(append(append(w.buf, ": "...), text...), "\n\n"...)
}

// event passes over one without data.
func (w *Writer) event(name string, id *ID, data []byte) {
	if data == nil {
		return
	}
	w.buf = append(append(append(w.buf, "event: "...), name...), '\n')
	if id != nil {
		w.buf = append(append(append(w.buf, "id: "...), id.String()...), '\n')
	}
	w.buf = append(append(append(w.buf, "data: "...), data...), "\n\n"...)
	if len(w.buf) >= writeSize {
		_ = w.Flush() // the next one returns the error too
	}
}

// Flush sends what has been written.
func (w *Writer) Flush() error {
	if now := time.Now(); w.err == nil && w.deadline.Sub(now) < writePatience {
		w.deadline = now.Add(writePatience + time.Second)
		w.err = w.control.SetWriteDeadline(w.deadline)
	}
	if w.err == nil && len(w.buf) > 0 {
		_, w.err = w.w.Write(w.buf)
		if w.err == nil {
			w.err = w.control.Flush()
		}
	}
	w.buf = w.buf[:0]
	return w.err
}
