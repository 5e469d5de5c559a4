package tickfile

import (
	"errors"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/mapping"
)

// Bounds on the distinct top-level keys of a file, and on the bytes of one.
const (
	maxKeys   = 1024
	maxKeyLen = 1024
)

// jsonLines reads one object a line as a table whose columns are the keys seen
// so far.
type jsonLines struct {
	table   *mapping.Table
	column  map[string]int
	keys    []string
	cells   []string
	bound   int   // how many keys table knows
	unbound error // the result of its last Bind
}

// newJSONLines learns the keys in the file's first lines, so that two which
// could both be the price are refused before either is taken for it.
func newJSONLines(table *mapping.Table, sample string) *jsonLines {
	j := &jsonLines{table: table, column: map[string]int{}, bound: -1}
	for line := range strings.Lines(sample) {
		_ = j.split(line) // A bad line is reported in its turn.
	}
	return j
}

// split sets cells to the values of one object.
func (j *jsonLines) split(line string) error {
	object := gjson.Parse(line)
	if !object.IsObject() || !gjson.Valid(line) {
		return fmt.Errorf("not a whole JSON object: %#.200q", line)
	}
	clear(j.cells)
	for key, value := range object.ForEach {
		i, known := j.column[key.Str]
		if !known {
			if i = len(j.keys); i == maxKeys || len(key.Str) > maxKeyLen {
				return fmt.Errorf("key %.64q is over the limit of %d different keys of %d bytes", key.Str, maxKeys, maxKeyLen)
			}
			j.keys, j.cells = append(j.keys, strings.Clone(key.Str)), append(j.cells, "")
			j.column[j.keys[i]] = i
		}
		if j.cells[i] = value.Raw; value.Type != gjson.Number { // String would round a number.
			j.cells[i] = value.String()
		}
	}
	return nil
}

func (j *jsonLines) row(line []byte, t *ticker.Tick) (bool, error) {
	if err := j.split(string(line)); err != nil {
		return false, err
	}
	if j.bound < len(j.keys) {
		j.bound, j.unbound = len(j.keys), j.table.Bind(j.keys, false)
	}
	if j.unbound == nil {
		return j.table.Row(j.cells, t)
	}
	if isUnsettled(j.unbound) {
		return false, j.unbound
	}
	// A key may be missing from heartbeats and greetings, but not from a tick.
	if ok, err := j.table.Row(j.cells, t); !ok && (err == nil || errors.Is(err, mapping.ErrNoPrice)) {
		return false, err
	}
	return false, &mapping.UnsettledError{Cause: j.unbound.Error(), Flag: "a key that the file has"}
}

func (j *jsonLines) missing() error {
	if j.unbound == nil {
		return nil
	}
	return fmt.Errorf("%w; the keys are %#.200q", j.unbound, strings.Join(j.keys, ","))
}
