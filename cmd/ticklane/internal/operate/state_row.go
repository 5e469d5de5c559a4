package operate

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/report"
	"github.com/ticklane/ticklane/shard/control"
	"github.com/ticklane/ticklane/ticker/market"
)

// maxStateInput bounds what state set reads.
const maxStateInput = 256 << 20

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

// Row implements [report.Row].
func (r StateRow) Row() []string {
	text := cmp.Or(string(r.State), "base64:"+base64.StdEncoding.EncodeToString(r.StateData))
	return []string{r.key(), fmt.Sprint(*cmp.Or(r.Version, new(uint))), report.Shorten(text)}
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
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), maxStateInput+1))
	text = bytes.TrimSpace(text)
	switch {
	case err != nil:
		return nil, err
	case len(text) > maxStateInput:
		return nil, fmt.Errorf("stdin has more than %d MiB; give it in parts", maxStateInput>>20)
	case len(text) == 0:
		return nil, errors.New("stdin has no state")
	case !utf8.Valid(text): // encoding/json would replace the bytes, and so change a key
		return nil, errors.New("stdin is not UTF-8: save the states in that encoding; nothing was changed")
	}
	objects := json.NewDecoder(bytes.NewReader(text))
	objects.DisallowUnknownFields()
	if text[0] == '[' {
		_, _ = objects.Token() // which is that bracket
	}
	for objects.More() {
		var row StateRow
		if err := objects.Decode(&row); err != nil {
			return nil, fmt.Errorf("state %d: %w; nothing was changed", len(rows)+1, err)
		}
		rows = append(rows, row)
	}
	if rest := string(bytes.TrimSpace(text[objects.InputOffset():])); text[0] == '[' && rest != "]" || text[0] != '[' && rest != "" {
		return nil, fmt.Errorf("stdin is not JSON after state %d; nothing was changed", len(rows))
	}
	return rows, nil
}
