package content

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"unicode/utf8"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/report"
	"github.com/ticklane/ticklane/shard/control"
	"github.com/ticklane/ticklane/ticker/market"
)

// A StateRow is a state as it is printed, and read back.
type StateRow struct {
	Key       *string         `json:"key,omitempty"`
	KeyBytes  []byte          `json:"key_base64,omitempty"`
	Version   *uint           `json:"version,omitempty"`
	State     json.RawMessage `json:"state,omitempty"`
	StateData []byte          `json:"state_base64,omitzero"`
}

// StateColumns name the cells of a StateRow.
var StateColumns = []string{"key", "version", "state"}

// NewStateRow shows the evaluator's state as its quote, beside the bytes.
func NewStateRow(s control.State, evaluator bool) (row StateRow) {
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

// Text returns the state as JSON, or else in base64.
func (r StateRow) Text() string {
	return cmp.Or(string(r.State), "base64:"+base64.StdEncoding.EncodeToString(r.StateData))
}

// Row implements [report.Row].
func (r StateRow) Row() []string {
	return []string{r.key(), fmt.Sprint(*cmp.Or(r.Version, new(uint))), report.Shorten(r.Text())}
}

// Stored is the reverse of NewStateRow.
func (r StateRow) Stored(evaluator bool) (s control.State, err error) {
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
