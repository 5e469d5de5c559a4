package tickfile

import (
	"errors"
	"io"
	"strings"
)

// maxLine bounds a row, in bytes.
const maxLine = 1 << 20

// bom is the byte-order mark, which starts each of some exports that were joined.
const bom = "\ufeff"

var errLongLine = errors.New("the line is over the limit of 1 MiB")

// A readError ends a text, whatever is done about bad rows.
type readError struct{ error }

func (e readError) Unwrap() error { return e.error }

// A text steps through the rows of an input. A row is a line that is not blank,
// until it is made longer or shorter. Rows and cells are pieces of larger strings, not copies.
type text struct {
	r     io.Reader
	chunk []byte
	err   error // why there is no more than rest

	// rest starts with the present row, of which size bytes are taken.
	rest string
	size int
	// number is the row's first line, from 1.
	number int
	// spans is set if the row may hold line ends.
	spans bool
	// marked is set if a byte-order mark came before it.
	marked bool
}

func newText(r io.Reader) *text { return &text{r: r, chunk: make([]byte, bufferSize), number: 1} }

func textOf(whole string) *text { return &text{rest: whole, err: io.EOF, number: 1} }

func (t *text) row() string { return t.rest[:t.size] }

// more reads on, and reports whether there may be more in rest.
func (t *text) more() bool {
	if t.err != nil {
		return false
	}
	n, err := t.r.Read(t.chunk)
	t.rest += string(t.chunk[:n])
	if err != nil && !errors.Is(err, io.EOF) {
		err = readError{err}
	}
	t.err = err
	return true
}

// start drops the present row, and the blank lines after it. Then the row is empty, and rest is not.
func (t *text) start() error {
	row := t.row()
	if t.spans {
		t.number += strings.Count(row, "\n") + strings.Count(row, "\r") - strings.Count(row, "\r\n")
	}
	t.rest, t.size, t.spans, t.marked = t.rest[t.size:], 0, false, false
	for i, afterCR := 0, false; ; {
		if i == len(t.rest) || len(t.rest)-i < len(bom) && t.rest[i] == bom[0] {
			if i > maxLine {
				return readError{errLongLine}
			}
			if t.more() {
				continue
			} else if i == len(t.rest) {
				t.rest = ""
				return t.err
			}
		}
		switch c := t.rest[i]; {
		case c == '\n' || c == '\r':
			if c == '\r' || !afterCR {
				t.number++
			}
			t.rest, i, afterCR = t.rest[i+1:], 0, c == '\r'
		case c == ' ' || c == '\t' || c == '\f' || c == '\v':
			i, afterCR = i+1, false
		case c == bom[0] && strings.HasPrefix(t.rest[i:], bom):
			t.rest, i, t.marked = t.rest[i+len(bom):], 0, true
		default:
			return nil
		}
	}
}

// next moves to the next line, or returns io.EOF.
func (t *text) next() error {
	if err := t.start(); err != nil {
		return err
	}
	return t.toLineEnd()
}

// again makes the next row start where this one does.
func (t *text) again() { t.size = 0 }

// toLineEnd ends the row at the next LF or CR. It does not pass off the piece before a read error as a last line.
func (t *text) toLineEnd() error {
	for from := t.size; ; {
		line, _, ended := strings.Cut(t.rest[from:], "\n")
		if cr := strings.IndexByte(line, '\r'); cr >= 0 {
			line, ended = line[:cr], true
		}
		from += len(line)
		switch {
		case from > maxLine:
			return readError{errLongLine}
		case !ended && t.more():
		case !ended && !errors.Is(t.err, io.EOF):
			return t.err
		default:
			t.size = from
			return nil
		}
	}
}

// addLine adds the next line to the row, and reports whether there is one that fits.
func (t *text) addLine() bool {
	size := t.size
	if t.size == len(t.rest) {
		return false
	}
	t.size, t.spans = t.size+1, true
	if t.toLineEnd() != nil {
		t.size = size
	}
	return t.size > size
}

// ready reports whether the next line can be had without waiting.
func (t *text) ready() bool {
	return t.err != nil || strings.ContainsAny(strings.TrimLeft(t.rest[t.size:], " \t\r\n"), "\r\n")
}

// peek returns the first n bytes, from an offset in the row on, that are not white space.
func (t *text) peek(from, n int) string {
	var found []byte
	for i := from; len(found) < n && i < from+maxLine; i++ {
		for i == len(t.rest) {
			if !t.more() {
				return string(found)
			}
		}
		if t.rest[i] > ' ' {
			found = append(found, t.rest[i])
		}
	}
	return string(found)
}

// toValueEnd makes the row one JSON value, on however many lines. It only matches brackets and quotes.
// A value that was cut ends with its line, if the next line shows that, and gives errCutLine.
func (t *text) toValueEnd() error {
	depth, quoted, escaped := 0, false, false
	for i := 0; i <= maxLine; i++ {
		for i == len(t.rest) {
			if !t.more() {
				if errors.Is(t.err, io.EOF) {
					return readError{errCutJSON}
				}
				return t.err
			}
		}
		switch c := t.rest[i]; {
		case quoted && c == '\n', depth > 0 && (c == '{' || c == '[') && t.rest[i-1] == '\n' && !awaitsValue(t.rest[:i]):
			t.size, t.spans = i, true
			return errCutLine
		case escaped:
			escaped = false
		case quoted:
			quoted, escaped = c != '"', c == '\\'
		case c == '"':
			quoted = true
		case c == '{' || c == '[':
			depth++
		case depth == 0 && (c == ',' || c == ']'): // after a bare value
			t.size, t.spans = max(i, 1), true
			return nil
		case c == '}' || c == ']':
			depth--
			if depth <= 0 {
				t.size, t.spans = i+1, true
				return nil
			}
		}
	}
	return readError{errors.New("the JSON value is over the limit of 1 MiB")}
}

// awaitsValue reports whether an object or an array can follow some JSON, as far as its end shows.
func awaitsValue(json string) bool {
	json, listed := strings.CutSuffix(strings.TrimSpace(json), ",")
	if listed {
		return strings.HasSuffix(json, "}") || strings.HasSuffix(json, "]")
	}
	return strings.HasSuffix(json, ":") || strings.HasSuffix(json, "[")
}

var (
	errCutJSON = errors.New("the JSON ends before its brackets are closed")
	errCutLine = errors.New("not a whole JSON object or array")
)
