package tickfile

import (
	"encoding/binary"
	"fmt"
	"io"
	"math/bits"
	"os"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/ticklane/ticklane/ticker/internal/decimal"
)

const (
	blockSize = 32 << 10
	// So many bytes of blocks stay out of the temporary file, and so many where none can be made.
	spoolMemory, mostMemory = 8 << 20, 1 << 30
)

// A spool keeps rows between their settling and their use, so that no text is parsed twice.
type spool struct {
	inMemory int
	file     *os.File
	size     int64
	// noFile is why there is none.
	noFile error
}

// A block has whole messages. It is in memory, or at an offset of the temporary file.
type block struct {
	data   []byte
	offset int64
	size   int
}

func (s *spool) store(data []byte) (b block, err error) {
	if s.inMemory >= spoolMemory && s.file == nil && s.noFile == nil {
		if s.file, s.noFile = os.CreateTemp("", "ticklane-*"); s.noFile == nil {
			_ = os.Remove(s.file.Name()) // where an open file can be, so that no kill leaves it behind
		}
	}
	if s.file == nil && s.inMemory < mostMemory {
		s.inMemory += len(data)
		return block{data: slices.Clone(data)}, nil
	}
	if err = s.noFile; err == nil {
		_, err = s.file.Write(data)
	}
	if err != nil {
		return b, fmt.Errorf("a large file's ticks wait in a temporary file, whose folder TMPDIR can name: %w", err)
	}
	s.size += int64(len(data))
	return block{offset: s.size - int64(len(data)), size: len(data)}, nil
}

// load returns a block's data. It may use a buffer, and make that larger.
func (s *spool) load(b block, buffer *[]byte) ([]byte, error) {
	if b.data != nil {
		return b.data, nil
	}
	*buffer = slices.Grow((*buffer)[:0], b.size)[:b.size]
	if _, err := s.file.ReadAt(*buffer, b.offset); err != nil {
		return nil, fmt.Errorf("read the temporary file: %w", err)
	}
	return *buffer, nil
}

func (s *spool) close() error {
	if s.file == nil {
		return nil
	}
	defer os.Remove(s.file.Name())
	return s.file.Close()
}

// A Position is that after a file's first ticks: their number, and a hash of their symbols and values.
// Replays store positions, so the hash must not change.
type Position struct {
	Ticks int64  `json:"ticks"`
	Sum   uint64 `json:"sum"`
}

func (p *Position) pass(symbolAndValue []byte) {
	p.Ticks++
	p.Sum = bits.RotateLeft64(p.Sum, 27)*0x9e3779b97f4a7c15 + xxhash.Sum64(symbolAndValue)
}

// A sequence is some rows in a spool.
type sequence struct {
	spool  *spool
	blocks []block
	open   []byte
	// first is the position after the first row, and end after the last.
	first, end Position
}

// A spooled row starts with a word of its line and these flags, and with the lengths of its symbol, value, event ID and bar.
const (
	rowFollows = 1 << iota
	rowNegative
	rowFlags = iota

	rowHead = 6 + 2 + 1 + 2 + 1
)

// add takes one whole message.
func (s *sequence) add(rows []row) error {
	for i := range rows {
		s.addRow(&rows[i])
	}
	if len(s.open) < blockSize {
		return nil
	}
	return s.finish()
}

func (s *sequence) addRow(r *row) {
	t, word := &r.Tick, uint64(r.line)<<rowFlags
	if r.follows {
		word |= rowFollows
	}
	if t.Size.Sign() < 0 {
		t, word = new(*t), word|rowNegative
		t.Size = decimal.Times(t.Size, -1)
	}
	start := len(s.open)
	data := append(append(s.open, make([]byte, rowHead)...), t.Symbol...)
	valueAt := len(data)
	data = t.AppendValue(data)
	s.end.pass(data[start+rowHead:])
	idAt := len(data)
	data = appendBar(append(data, t.EventID...), r.bar)

	head := data[start:]
	binary.LittleEndian.PutUint64(head, word|uint64(len(t.Symbol))<<48)
	binary.LittleEndian.PutUint16(head[9:], uint16(len(t.EventID)))
	head[8], head[11] = byte(idAt-valueAt), byte(len(data)-idAt-len(t.EventID))
	s.open = data
	if s.end.Ticks == 1 {
		s.first = s.end
	}
}

// finish makes the rows so far readable.
func (s *sequence) finish() error {
	if len(s.open) == 0 {
		return nil
	}
	b, err := s.spool.store(s.open)
	s.blocks, s.open = append(s.blocks, b), s.open[:0]
	return err
}

// A cursor reads the rows of some blocks.
type cursor struct {
	spool  *spool
	blocks []block
	buffer []byte
	// data and text are both the rest of the present block.
	data []byte
	text string
	// last is the symbol and the value of the last row.
	last []byte
}

func (s *sequence) cursor() *cursor { return &cursor{spool: s.spool, blocks: s.blocks} }

// next returns io.EOF after the last.
func (c *cursor) next(r *row) (err error) {
	if len(c.data) == 0 {
		if len(c.blocks) == 0 {
			*c = cursor{}
			return io.EOF
		}
		if c.data, err = c.spool.load(c.blocks[0], &c.buffer); err != nil {
			return err
		}
		c.text, c.blocks = string(c.data), c.blocks[1:]
	}
	word := binary.LittleEndian.Uint64(c.data)
	valueAt := rowHead + int(word>>48)
	idAt := valueAt + int(c.data[8])
	barAt := idAt + int(binary.LittleEndian.Uint16(c.data[9:]))
	end := barAt + int(c.data[11])

	r.Symbol, r.EventID, r.bar = c.text[rowHead:valueAt], c.text[idAt:barAt], readBar(c.data[barAt:end])
	r.line, r.follows = int(word<<16>>(16+rowFlags)), word&rowFollows != 0
	err = r.DecodeValue(c.data[valueAt:idAt])
	if word&rowNegative != 0 {
		r.Size = decimal.Times(r.Size, -1)
	}
	c.last, c.data, c.text = c.data[rowHead:idAt], c.data[end:], c.text[end:]
	return err
}

// has reports whether a position is one of s.
func (s *sequence) has(p Position) (bool, error) {
	if p.Ticks >= s.end.Ticks {
		return p == s.end, nil
	}
	var at Position
	for c, r := s.cursor(), new(row); at.Ticks < p.Ticks; at.pass(c.last) {
		if err := c.next(r); err != nil {
			return false, err
		}
	}
	return at == p, nil
}
