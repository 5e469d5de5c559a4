package tickfile

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/mapping"
)

// Bounds on the distinct keys of a file, and on the bytes of one.
const (
	maxKeys   = 1024
	maxKeyLen = 1024
)

var errNoElements = fmt.Errorf("%w: the array is empty", mapping.ErrNoPrice)

// wholeMessage is the column with a message that is an array, since an element's numbers hide its own.
const wholeMessage = "message"

// messages reads JSON as a table whose columns are the keys seen so far. With --each,
// a message has a row for each element, whose keys lie over those of what holds it.
type messages struct {
	table   *mapping.Table
	each    []string
	column  map[string]int
	keys    []string
	cells   []string
	bound   int   // how many keys table knows
	unbound error // the result of its last Bind

	// elements are the message's rows that are yet to come, and element is the present one.
	elements []element
	element  *element
}

type element struct {
	value gjson.Result
	// around are the cells of all that holds it.
	around []string
	// number is its place in the message, from 0.
	number int
}

func newMessages(table *mapping.Table, each []string) messages {
	return messages{table: table, each: each, column: map[string]int{}, bound: -1}
}

func (m *messages) set(key, value string) error {
	i, known := m.column[key]
	if !known {
		i = len(m.keys)
		if i == maxKeys || len(key) > maxKeyLen {
			return fmt.Errorf("key %.64q is over the limit of %d different keys of %d bytes", key, maxKeys, maxKeyLen)
		}
		m.keys, m.cells = append(m.keys, strings.Clone(key)), append(m.cells, "")
		m.column[m.keys[i]] = i
	}
	m.cells[i] = value
	return nil
}

// overlay sets the cells of an object's keys, or of an array's numbers from 1.
func (m *messages) overlay(row gjson.Result) error {
	n := 0
	for key, value := range row.ForEach {
		n++
		if key.Type != gjson.String {
			key.Str = strconv.Itoa(n)
		}
		cell := value.Raw
		if value.Type != gjson.Number { // String would round a number.
			cell = value.String()
		}
		if n <= len(m.keys) && m.keys[n-1] == key.Str { // as in most rows
			m.cells[n-1] = cell
		} else if err := m.set(key.Str, cell); err != nil {
			return err
		}
	}
	return nil
}

// open sets the cells of a message's first row. The message may be no more than an entry's fields.
func (m *messages) open(outer []field, message gjson.Result) (err error) {
	clear(m.cells)
	for i := 0; i < len(outer) && err == nil; i++ {
		err = m.set(outer[i].name, outer[i].value)
	}
	if err == nil {
		err = m.overlay(message)
	}
	if err != nil || len(m.each) == 0 {
		return err
	}
	if message.IsArray() {
		err = m.set(wholeMessage, message.Raw)
	}
	i, found := m.column[m.each[0]]
	if err != nil || !found || m.cells[i] == "" {
		return err
	}
	if !gjson.Valid(m.cells[i]) {
		return fmt.Errorf("--each: field %.64q is not valid JSON: %.64q", m.each[0], m.cells[i])
	}
	if err := m.descend(gjson.Parse(m.cells[i]), m.each[1:], false); err != nil {
		m.elements = nil
		return err
	}
	if len(m.elements) == 0 {
		return errNoElements
	}
	return m.nextElement()
}

// descend finds the elements at the end of a path, through any arrays on the way.
func (m *messages) descend(value gjson.Result, path []string, inArray bool) error {
	around := slices.Clone(m.cells)
	values := []gjson.Result{value}
	switch {
	case value.Type != gjson.JSON:
	case len(path) == 0:
		if value.IsArray() && (value.Get("0").Type == gjson.JSON || !value.Get("0").Exists()) {
			values = value.Array()
		}
		for _, v := range values {
			m.elements = append(m.elements, element{v, around, len(m.elements)})
		}
	case value.IsArray() && !inArray:
		for _, v := range value.Array() {
			m.restore(around)
			if err := m.descend(v, path, true); err != nil {
				return err
			}
		}
	default:
		if err := m.overlay(value); err != nil {
			return err
		}
		return m.descend(value.Get(gjson.Escape(path[0])), path[1:], false)
	}
	return nil
}

func (m *messages) restore(cells []string) { clear(m.cells[copy(m.cells, cells):]) }

func (m *messages) nextElement() error {
	m.element, m.elements = &m.elements[0], m.elements[1:]
	if id, known := m.column[m.table.EventIDField()]; known && id < len(m.element.around) && m.element.around[id] != "" && m.element.number > 0 {
		m.element.around = slices.Clone(m.element.around)
		m.element.around[id] += "#" + strconv.Itoa(m.element.number) // since the message's ID is not that of one trade
	}
	m.restore(m.element.around)
	if len(m.each) == 1 { // so that data.p is the element's p
		m.cells[m.column[m.each[0]]] = m.element.value.Raw
	}
	if m.element.value.Type != gjson.JSON {
		return fmt.Errorf("--each: the element %#.200q is no object or array", m.element.value.Raw)
	}
	return m.overlay(m.element.value)
}

// messageAlone returns a message that has the present element and no other. Each object
// on the path has all the cells around it, so that a name finds them wherever it did.
func (m *messages) messageAlone() string {
	nested := []byte("[" + m.element.value.Raw + "]")
	for _, step := range slices.Backward(m.each) {
		object := map[string]json.RawMessage{step: nested}
		for i, cell := range m.element.around {
			if cell == "" || slices.Contains(m.each, m.keys[i]) {
				continue
			}
			object[m.keys[i]] = gjson.AppendJSONString(nil, cell)
			if cell[0] == '{' && json.Valid([]byte(cell)) {
				object[m.keys[i]] = json.RawMessage(cell)
			}
		}
		nested, _ = json.Marshal(object) // the element was found valid
	}
	return string(nested)
}

// tick reads the cells.
func (m *messages) tick(t *ticker.Tick) (bool, error) {
	if m.bound < len(m.keys) {
		m.bound, m.unbound = len(m.keys), m.table.Bind(m.keys, false)
	}
	if m.unbound == nil {
		return m.table.Row(m.cells, t)
	}
	if isUnsettled(m.unbound) {
		return false, m.unbound
	}
	// A key may be missing from heartbeats and greetings, but not from a tick.
	if ok, err := m.table.Row(m.cells, t); !ok && (err == nil || errors.Is(err, mapping.ErrNoPrice) || errors.Is(err, mapping.ErrMarker)) {
		return false, err
	}
	return false, &mapping.UnsettledError{Cause: m.unbound.Error(), Flag: "a key that the file has"}
}

func (m *messages) missing() error {
	if m.unbound == nil {
		return nil
	}
	hint := ""
	if i := slices.IndexFunc(m.cells, func(cell string) bool { return strings.HasPrefix(cell, "[") }); i >= 0 && len(m.each) == 0 {
		hint = fmt.Sprintf("; --each %.64q takes the ticks from that array", m.keys[i])
	}
	return fmt.Errorf("%w; the keys are %#.200q%s", m.unbound, strings.Join(m.keys, ","), hint)
}

func (m *messages) inMessage() bool { return len(m.elements) > 0 }
