package scan

import (
	"cmp"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/ticklane/ticklane/shard/internal/log"
	"github.com/ticklane/ticklane/shard/internal/topology"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

// A Cursor is shard.Cursor.
type Cursor struct {
	// topic tells a topic from an earlier one of its name. It is 0 only in the zero cursor.
	topic uint32
	// places has one for each slot.
	places []place
}

// A place is before the records of a slot that are after one, and not from before a time.
type place struct {
	after wire.ID
	since wire.Micros
	// trimmed is the digest of what the slot had lost when the cursor was made. That is no gap.
	trimmed uint64
}

// digest has 28 bits, and is 0 if nothing is trimmed. The count alone could be the same again after a failover.
func digest(t log.Trimmed) uint64 { return wire.Mix(t.Count, uint64(t.Time)) >> 36 }

// floor returns the ID up to which p has passed all.
func (p place) floor() wire.ID {
	if p.since > 0 && uint64(p.since) > p.after.Major {
		return wire.ID{Major: uint64(p.since - 1), Minor: wire.MaxID.Minor}
	}
	return p.after
}

func (p *place) pass(id wire.ID) {
	if id.Compare(p.after) > 0 {
		p.after = id
	}
	if id.Major >= uint64(p.since) {
		p.since = 0
	}
}

var errNoCursor = errors.New("it is not a cursor that ticklane gave")

// Clone returns a cursor that moves apart from c.
func (c Cursor) Clone() Cursor {
	c.places = slices.Clone(c.places)
	return c
}

// Passed reports whether a record of the cursor's topic lies before it.
func (c Cursor) Passed(key string, id wire.ID) bool {
	if len(c.places) == 0 {
		return false
	}
	p := c.places[wire.HashOf(key).Among(len(c.places))]
	return id.Compare(p.after) <= 0 || id.Timed() && id.Major < uint64(p.since)
}

// Pass moves c, which a scan has placed, over a record and over those that a scan must have shown before it.
func (c *Cursor) Pass(key string, id wire.ID) {
	if len(c.places) > 0 {
		c.places[wire.HashOf(key).Among(len(c.places))].pass(id)
	}
}

// Covers reports whether c is of the other's topic, and has passed all that the other has.
func (c Cursor) Covers(other Cursor) bool {
	return c.topic == other.topic && slices.EqualFunc(c.places, other.places, func(p, o place) bool {
		return cmp.Or(p.floor().Compare(o.floor()), p.after.Compare(o.after)) >= 0
	})
}

// textVersion begins the text of a cursor. That of format 2 had 0, and is read as the cursor of a topic that is gone.
const textVersion = 1

// MarshalText returns letters, digits, - and _, about twenty for each slot. The zero cursor has none.
func (c Cursor) MarshalText() ([]byte, error) {
	if c.topic == 0 {
		return nil, nil
	}
	b := binary.BigEndian.AppendUint32(append(make([]byte, 0, 8+16*len(c.places)), textVersion), c.topic)
	for _, p := range c.places {
		for _, n := range [...]uint64{p.after.Major, p.after.Minor, uint64(p.since), p.trimmed} {
			b = binary.AppendUvarint(b, n)
		}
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
	if err != nil || len(b) < 5 || b[0] > textVersion {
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
	read := Cursor{topic: max(1, binary.BigEndian.Uint32(b[1:]))}
	if b[0] == textVersion {
		if len(numbers)%4 != 0 || len(numbers) > 4*topology.MaxSlots {
			return errNoCursor
		}
		for n := range slices.Chunk(numbers, 4) {
			read.places = append(read.places, place{wire.ID{Major: n[0], Minor: n[1]}, wire.Micros(n[2]), n[3]})
		}
	}
	*c = read
	return nil
}
