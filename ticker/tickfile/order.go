package tickfile

import (
	"cmp"
	"fmt"
	"slices"
)

// The values of Options.RowOrder.
const (
	oldestFirst = "oldest-first"
	newestFirst = "newest-first"
	byTime      = "by-time"
)

// maxSorted bounds the ticks of a file that is read by time, which takes some 70 bytes of memory for each.
const maxSorted = 50_000_000

// backwards gives add the messages from the last to the first.
func (s *sequence) backwards(add func([]row) error) error {
	var rows []row
	for i := range slices.Backward(s.blocks) {
		rows = rows[:0]
		for c := (cursor{spool: s.spool, blocks: s.blocks[i : i+1]}); len(c.blocks)+len(c.data) > 0; {
			rows = append(rows, row{})
			if err := c.next(&rows[len(rows)-1]); err != nil {
				return err
			}
		}
		reverse(rows)
		turnMessages(rows)
		if err := add(rows); err != nil {
			return err
		}
	}
	return nil
}

// without gives add all rows but those with some numbers, from 1.
func (s *sequence) without(numbers map[int64]bool, add func([]row) error) (err error) {
	c, one := s.cursor(), make([]row, 1)
	for n := int64(1); n <= s.end.Ticks && err == nil; n++ {
		if err = c.next(&one[0]); err == nil && !numbers[n] {
			err = add(one)
		}
	}
	return err
}

// sorted gives add the rows by their times. Those of one time keep their order, unless the rows mostly run backwards.
func (s *sequence) sorted(runBack bool, add func([]row) error) error {
	if s.end.Ticks > maxSorted {
		return fmt.Errorf("--row-order %s takes a file of up to %d ticks, not %d: split it", byTime, maxSorted, s.end.Ticks)
	}
	type place struct {
		time        int64
		block, rest int32
	}
	places, blocks, one := make([]place, 0, s.end.Ticks), make([]cursor, len(s.blocks)), make([]row, 1)
	for i, b := range s.blocks {
		data, err := s.spool.load(b, new([]byte))
		blocks[i] = cursor{data: data, text: string(data)}
		for c := blocks[i]; len(c.data) > 0 && err == nil; {
			rest := len(c.data)
			err = c.next(&one[0])
			places = append(places, place{one[0].Time, int32(i), int32(rest)})
		}
		if err != nil {
			return err
		}
	}
	slices.SortFunc(places, func(a, b place) int {
		inFile := cmp.Or(cmp.Compare(a.block, b.block), cmp.Compare(b.rest, a.rest))
		if runBack {
			inFile = -inFile
		}
		return cmp.Or(cmp.Compare(a.time, b.time), inFile)
	})
	for _, p := range places {
		c := blocks[p.block]
		at := len(c.data) - int(p.rest)
		c.data, c.text = c.data[at:], c.text[at:]
		err := c.next(&one[0])
		one[0].follows = false
		if err = cmp.Or(err, add(one)); err != nil {
			return err
		}
	}
	return nil
}
