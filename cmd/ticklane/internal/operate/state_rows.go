package operate

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/report"
	"github.com/ticklane/ticklane/shard/control"
	"github.com/ticklane/ticklane/ticker/market"
)

// State set reads at most maxStates, with maxStateInput bytes. One has at most maxStateText, which is the largest state in base64.
const maxStates, maxStateInput, maxStateText = 1_000_000, 256 << 20, 96 << 20

// A StateRow is a state as it is printed, and read back.
type StateRow struct {
	Key       *string         `json:"key,omitempty"`
	KeyBytes  []byte          `json:"key_base64,omitempty"`
	Version   *uint           `json:"version,omitempty"`
	State     json.RawMessage `json:"state,omitempty"`
	StateData []byte          `json:"state_base64,omitzero"`
}

var stateColumns = []string{"key", "version", "state"}

func newStateRow(s control.State, evaluator bool) (row StateRow) {
	row.Key = &s.Key
	if !utf8.ValidString(s.Key) {
		row.Key, row.KeyBytes = nil, []byte(s.Key)
	}
	if s.Version > 0 {
		row.Version = &s.Version
	}
	row.StateData = s.Data
	if evaluator {
		row.State, _ = quoteOf(s) // what cannot be decoded is only bytes
	} else if compact := new(bytes.Buffer); json.Compact(compact, s.Data) == nil && compact.Len() == len(s.Data) && utf8.Valid(s.Data) {
		row.State, row.StateData = s.Data, nil
	}
	return row
}

func quoteOf(s control.State) (json.RawMessage, error) {
	var state market.State
	if err := state.UnmarshalBinary(s.Data); err != nil {
		return nil, err
	}
	return json.Marshal(state.Quote.Quote(s.Key))
}

func (r StateRow) key() string {
	if r.Key != nil {
		return *r.Key
	}
	return string(r.KeyBytes)
}

func (r StateRow) text() string {
	return cmp.Or(string(r.State), "base64:"+base64.StdEncoding.EncodeToString(r.StateData))
}

// Row implements [report.Row].
func (r StateRow) Row() []string {
	return []string{r.key(), fmt.Sprint(*cmp.Or(r.Version, new(uint))), report.Shorten(r.text())}
}

// stored is the reverse of newStateRow.
func (r StateRow) stored(evaluator bool) (s control.State, err error) {
	s = control.State{Key: r.key(), Version: *cmp.Or(r.Version, new(uint)), Data: r.StateData}
	switch {
	case r.Key == nil && r.KeyBytes == nil:
		return s, errors.New(`it has no "key"`)
	case evaluator:
		if quote, err := quoteOf(s); err != nil || r.State != nil && !sameJSON(quote, r.State) {
			return s, errors.New("the evaluator's state cannot be edited: give one as state list has printed it, or delete it")
		}
		return s, nil
	case (r.State == nil) == (r.StateData == nil):
		return s, errors.New(`it needs either "state" or "state_base64"`)
	case r.State != nil:
		var compact bytes.Buffer
		if err := json.Compact(&compact, r.State); err != nil {
			return s, fmt.Errorf("it is not JSON: %w", err)
		}
		s.Data = compact.Bytes()
	}
	return s, nil
}

func sameJSON(a, b []byte) bool {
	var x, y map[string]any
	return json.Unmarshal(a, &x) == nil && json.Unmarshal(b, &y) == nil && reflect.DeepEqual(x, y)
}

// readStateRows reads objects one after another, or an array of them.
func readStateRows(r io.Reader) (rows []StateRow, err error) {
	// Without the check, encoding/json would replace bytes, and so change a key.
	text := bufio.NewReader(transform.NewReader(r, transform.Chain(unicode.BOMOverride(transform.Nop), encoding.UTF8Validator)))
	input := &io.LimitedReader{R: text, N: maxStateText}
	objects := json.NewDecoder(input)
	objects.DisallowUnknownFields()
	var end json.Token
	if start, _ := text.Peek(text.Size()); bytes.HasPrefix(bytes.TrimSpace(start), []byte("[")) {
		_, _ = objects.Token() // which is that bracket
		end = json.Delim(']')
	}
	for err == nil && objects.More() && len(rows) < maxStates {
		rows = append(rows, StateRow{})
		if err = objects.Decode(&rows[len(rows)-1]); err == nil {
			input.N = min(maxStateText, maxStateInput-objects.InputOffset())
		}
	}
	if err == nil {
		err = checkEnd(objects, end)
	}
	switch {
	case errors.Is(err, encoding.ErrInvalidUTF8):
		return nil, errors.New("stdin is not UTF-8: save the states in that encoding; nothing was changed")
	case input.N <= 0 || err != nil && len(rows) == maxStates:
		return nil, fmt.Errorf("stdin has more than %s or %d MiB, or %d MiB in one state; give it in parts",
			report.Of(maxStates, "state"), maxStateInput>>20, maxStateText>>20)
	case errors.Is(err, errNotJSON):
		return nil, fmt.Errorf("%w after state %d; nothing was changed", err, len(rows))
	case err != nil:
		return nil, fmt.Errorf("state %d: %w; nothing was changed", len(rows), err)
	case len(rows) == 0 && end == nil:
		return nil, errors.New("stdin has no state")
	}
	return rows, nil
}

var errNotJSON = errors.New("stdin is not JSON")

// checkEnd expects the end of the input, after a last token unless that is nil.
func checkEnd(objects *json.Decoder, last json.Token) error {
	token, err := objects.Token()
	switch {
	case last != nil && token == last:
		return checkEnd(objects, nil)
	case last == nil && errors.Is(err, io.EOF):
		return nil
	case errors.Is(err, encoding.ErrInvalidUTF8):
		return err
	}
	return errNotJSON
}
