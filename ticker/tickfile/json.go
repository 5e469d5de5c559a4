package tickfile

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/ticklane/ticklane/ticker"
)

// maxSample bounds the start of a text in which keys are learnt.
const maxSample = bufferSize

// jsonFormat reads messages: one a line, or the elements of arrays, of any length. A message
// is an object, or an array of plain values.
type jsonFormat struct {
	text  *text
	outer []field
	messages
	// listing is set between the brackets of an array of messages, which began in a line.
	listing  bool
	listLine int
}

// isJSON reports whether a text starts with an object or an array, and not with a title or a header in brackets.
func isJSON(t *text) bool {
	switch start := t.peek(0, 1); {
	case start == "{", start == "[" && t.startsList():
		return true
	case start != "[" || t.toLineEnd() != nil:
		return false
	}
	defer t.again()
	return gjson.Valid(t.row())
}

func (t *text) startsList() bool {
	start := t.peek(0, 2)
	return start == "[{" || start == "[[" || start == "[]"
}

// newJSON learns the keys in the text's first rows, so that two which
// could both be the price are refused before either is taken for it.
func newJSON(s source) *jsonFormat {
	j := &jsonFormat{text: s.text, outer: s.outer, messages: newMessages(s.table, s.each)}
	sample := s.text.rest
	if s.learns {
		j.text = textOf(sample[:min(len(sample), maxSample)])
		for err := error(nil); !endsText(err); { // A bad row is reported in its turn.
			err = j.nextRow()
		}
		j.text, j.listing, j.elements = s.text, false, nil
	}
	return j
}

func endsText(err error) bool {
	_, fatal := errors.AsType[readError](err)
	return fatal || errors.Is(err, io.EOF)
}

func (j *jsonFormat) next(t *ticker.Tick) (bool, error) {
	if err := j.nextRow(); err != nil {
		return false, err
	}
	return j.tick(t)
}

// nextRow sets the cells.
func (j *jsonFormat) nextRow() error {
	if len(j.elements) > 0 {
		return j.nextElement()
	}
	j.element = nil
	if err := j.nextMessage(); errors.Is(err, errCutLine) {
		j.listing = false
	} else if err != nil {
		return err
	}
	message := j.text.row()
	value := gjson.Parse(message)
	if value.Type != gjson.JSON || !gjson.Valid(message) {
		return fmt.Errorf("%w: %#.200q", errCutLine, message)
	}
	return j.open(j.outer, value)
}

// nextMessage makes that the text's row. The brackets and commas of a list are no rows.
func (j *jsonFormat) nextMessage() error {
	for t := j.text; ; {
		err := t.start()
		if j.listing && errors.Is(err, io.EOF) {
			return readError{errCutJSON}
		} else if err != nil {
			return err
		}
		first := strings.IndexFunc(t.rest, func(r rune) bool { return r > ' ' })
		switch c := t.rest[max(first, 0)]; {
		case j.listing && c == ',':
			t.size = first + 1
		case j.listing && c == '[' && t.peek(0, 2) == "[{": // the list before was cut after an element
			t.size = first + 1
		case j.listing && c == ']', !j.listing && c == '[' && t.startsList():
			t.size, j.listing, j.listLine = first+1, !j.listing, t.number
		case j.listing:
			return t.toValueEnd()
		default:
			if err = t.toLineEnd(); err == nil && len(strings.TrimSpace(t.row())) == 1 && (c == '{' || c == '[') { // it is indented
				err = t.toValueEnd()
			}
			return err
		}
	}
}

func (j *jsonFormat) ready() bool {
	rest := j.text.rest[j.text.size:]
	return len(j.elements) > 0 || j.listing && !strings.HasPrefix(strings.TrimSpace(rest), "]") ||
		j.text.err != nil || strings.ContainsAny(strings.TrimLeft(rest, "] \t\r\n"), "\r\n")
}

// inMessage takes a list on one line for a message too, unless --each says what is one.
func (j *jsonFormat) inMessage() bool {
	if len(j.each) > 0 {
		return j.messages.inMessage()
	}
	return j.listing && j.text.number == j.listLine && j.text.peek(j.text.size, 1) == ","
}

func (j *jsonFormat) alone() string {
	if j.element != nil {
		return j.messageAlone()
	}
	return j.text.row()
}
