package rows

import (
	"iter"
	"slices"
	"strings"
)

// Memory is a [Store] for some thousands of rows. The zero value
// has none.
type Memory struct{ sorted []memoryRow }

type memoryRow struct {
	name  string
	value []byte
}

func (m *Memory) find(name string) (i int, found bool) {
	return slices.BinarySearchFunc(m.sorted, name, func(r memoryRow, name string) int { return strings.Compare(r.name, name) })
}

// Row returns a row, and whether there is one.
func (m *Memory) Row(name string) ([]byte, bool) {
	if i, found := m.find(name); found {
		return m.sorted[i].value, true
	}
	return nil, false
}

// Rows is a [Scan]. Rows may be written while it runs.
func (m *Memory) Rows(from, to string) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		for i, _ := m.find(from); i < len(m.sorted); {
			row := m.sorted[i]
			if row.name >= to || !yield(row.name, row.value) {
				return
			}
			i, _ = m.find(row.name + "\x00")
		}
	}
}

// PutRow stores a copy of value.
func (m *Memory) PutRow(name string, value []byte) {
	i, found := m.find(name)
	if !found {
		m.sorted = slices.Insert(m.sorted, i, memoryRow{name: name})
	}
	m.sorted[i].value = slices.Clone(value)
}

// DeleteRow deletes a row, if there is one.
func (m *Memory) DeleteRow(name string) { m.DeleteRows(name, name+"\x00") }

// DeleteRows deletes the rows with from <= name < to.
func (m *Memory) DeleteRows(from, to string) {
	i, _ := m.find(from)
	j, _ := m.find(to)
	m.sorted = slices.Delete(m.sorted, i, max(i, j))
}

// AddRow is PutRow.
func (m *Memory) AddRow(name string, value []byte) { m.PutRow(name, value) }
