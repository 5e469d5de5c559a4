package rows

import (
	"iter"
	"slices"
)

// A Cache is a [Store] that scans some ranges of another in memory. Writes go to both.
type Cache struct {
	Store
	memory Memory
	ranges [][2]string
}

// Load reads the rows with from <= name < to.
func (c *Cache) Load(from, to string) {
	for name, value := range c.Store.Rows(from, to) {
		c.memory.PutRow(name, value)
	}
	c.ranges = append(c.ranges, [2]string{from, to})
}

// Rows is a [Scan].
func (c *Cache) Rows(from, to string) iter.Seq2[string, []byte] {
	if slices.ContainsFunc(c.ranges, func(r [2]string) bool { return r[0] <= from && to <= r[1] }) {
		return c.memory.Rows(from, to)
	}
	return c.Store.Rows(from, to)
}

// PutRow stores a copy of value.
func (c *Cache) PutRow(name string, value []byte) {
	c.memory.PutRow(name, value)
	c.Store.PutRow(name, value)
}

// AddRow is PutRow for a name that is new.
func (c *Cache) AddRow(name string, value []byte) {
	c.memory.PutRow(name, value)
	c.Store.AddRow(name, value)
}

// DeleteRow deletes a row, if there is one.
func (c *Cache) DeleteRow(name string) {
	c.memory.DeleteRow(name)
	c.Store.DeleteRow(name)
}

// DeleteRows deletes the rows with from <= name < to.
func (c *Cache) DeleteRows(from, to string) {
	c.memory.DeleteRows(from, to)
	c.Store.DeleteRows(from, to)
}
