package follow

import (
	"encoding/base64"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/ticklane/ticklane/shard/internal/store"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

// A Cursor is shard.Cursor.
type Cursor struct {
	// topic tells a topic from an earlier one of its name.
	topic      uint32
	generation int
	// counts are the records of each shard that lie before it. Those that are left out are 0.
	counts []uint64
}

var errNoCursor = errors.New("it is not a cursor that ticklane gave")

// Clone returns a cursor that moves apart from c.
func (c Cursor) Clone() Cursor {
	c.counts = slices.Clone(c.counts)
	return c
}

func (c Cursor) count(shard int) uint64 {
	if shard < len(c.counts) {
		return c.counts[shard]
	}
	return 0
}

// Passed reports whether a record of the cursor's topic lies before it.
func (c Cursor) Passed(id wire.ID) bool {
	generation, shard := store.PlaceOf(id)
	return generation < c.generation || generation == c.generation && id.Minor <= c.count(shard)
}

// Pass moves c over a record, and over those that a scan must have shown before it.
func (c *Cursor) Pass(id wire.ID) {
	if generation, shard := store.PlaceOf(id); generation >= c.generation {
		c.enter(generation)
		c.counts = append(c.counts, make([]uint64, max(0, shard+1-len(c.counts)))...)
		c.counts[shard] = max(c.counts[shard], id.Minor)
	}
}

func (c *Cursor) enter(generation int) {
	if generation > c.generation {
		c.generation, c.counts = generation, nil
	}
}

// Covers reports whether c is of the other's topic, and has passed all that the other has.
func (c Cursor) Covers(other Cursor) bool {
	if c.topic != other.topic || c.generation != other.generation {
		return c.topic == other.topic && c.generation > other.generation
	}
	for shard, n := range other.counts {
		if n > c.count(shard) {
			return false
		}
	}
	return true
}

// MarshalText returns letters, digits, - and _, a few for each shard. The zero cursor has none.
func (c Cursor) MarshalText() ([]byte, error) {
	if c.generation == 0 {
		return nil, nil
	}
	b := binary.BigEndian.AppendUint32(append(make([]byte, 0, 8+4*len(c.counts)), 0), c.topic)
	b = binary.AppendUvarint(binary.AppendUvarint(b, uint64(c.generation)), uint64(len(c.counts)))
	for _, n := range c.counts {
		b = binary.AppendUvarint(b, n)
	}
	return base64.RawURLEncoding.AppendEncode(nil, b), nil
}

// String returns the text of MarshalText.
func (c Cursor) String() string {
	text, _ := c.MarshalText() // it never fails
	return string(text)
}

// UnmarshalText reads what MarshalText wrote.
func (c *Cursor) UnmarshalText(text []byte) error {
	if len(text) == 0 {
		*c = Cursor{}
		return nil
	}
	b, err := base64.RawURLEncoding.AppendDecode(nil, text)
	if err != nil || len(b) < 5 || b[0] != 0 {
		return errNoCursor
	}
	var numbers []uint64
	for rest := b[5:]; len(rest) > 0; {
		n, size := binary.Uvarint(rest)
		if size <= 0 || n >= 1<<53 {
			return errNoCursor
		}
		numbers, rest = append(numbers, n), rest[size:]
	}
	if len(numbers) < 2 || numbers[0] == 0 || numbers[1] != uint64(len(numbers)-2) || numbers[1] > store.MaxShards {
		return errNoCursor
	}
	*c = Cursor{binary.BigEndian.Uint32(b[1:]), int(numbers[0]), numbers[2:]}
	return nil
}
