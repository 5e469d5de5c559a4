package tickfile

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/ticklane/ticklane/ticker"
)

// The values of Options.RowOrder.
const (
	oldestFirst = "oldest-first"
	newestFirst = "newest-first"
)

// A file's order shows within orderTicks. It runs forward after more than forwardSteps, unless far more go back.
const orderTicks, forwardSteps = 5000, 4

// looksReversed reads ahead. It waits for a pipe only while the times run backwards, as in a snapshot before live trades.
func (f *file) looksReversed() bool {
	var bySymbol, byRow survey
	backwards := func() bool { // a single step back may be a late tick
		return bySymbol.runsBack() && (bySymbol.back > 1 || byRow.back > 1 && byRow.forward == 0)
	}
	for f.aheadErr == nil && len(f.ahead) < orderTicks && (bySymbol.forward <= forwardSteps || backwards()) {
		var t ticker.Tick
		err := f.read(&t, len(f.ahead) == 0 || f.input.size > 0 || backwards())
		if errors.Is(err, errWait) {
			break
		}
		f.aheadErr = err
		if err == nil {
			f.ahead = append(f.ahead, placed{t, f.text.number})
			bySymbol.add(&t, 0)
			byRow.add(&ticker.Tick{Time: t.Time}, 0)
		}
		if !t.HasTime {
			break
		}
	}
	// Before a bad row, no tick is given out that may be among the last.
	return backwards() || bySymbol.runsBack() && f.aheadErr != nil && !errors.Is(f.aheadErr, io.EOF)
}

// reverse reads all of the file, so that its last row can be the first.
func (f *file) reverse() error {
	f.reversed = new(stack)
	for t := new(ticker.Tick); ; {
		if err := f.nextInFile(t); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := f.reversed.push(t); err != nil {
			return fmt.Errorf("%s runs newest first, and is turned round in a temporary file: %w", f.input.name, err)
		}
	}
}

// blockSize is how many bytes of a stack are in memory.
const blockSize = 256 << 10

// A stack of ticks keeps all but its top block in a temporary file.
type stack struct {
	// top has a symbol, an event ID and a value for each tick, and the length after each of those.
	top    []byte
	file   *os.File
	blocks []int
	size   int64
}

func (s *stack) push(t *ticker.Tick) (err error) {
	if len(s.top) >= blockSize {
		if s.file == nil {
			if s.file, err = os.CreateTemp("", "ticklane-*"); err != nil {
				return err
			}
			_ = os.Remove(s.file.Name()) // where an open file can be, so that no kill leaves it behind
		}
		if _, err := s.file.Write(s.top); err != nil {
			return err
		}
		s.blocks, s.size, s.top = append(s.blocks, len(s.top)), s.size+int64(len(s.top)), s.top[:0]
	}
	s.end(append(s.top, t.Symbol...))
	s.end(append(s.top, t.EventID...))
	s.end(t.AppendValue(s.top))
	return nil
}

// end makes top what it is with one more item.
func (s *stack) end(longer []byte) {
	s.top = binary.LittleEndian.AppendUint32(longer, uint32(len(longer)-len(s.top)))
}

func (s *stack) item() []byte {
	end := len(s.top) - 4
	start := end - int(binary.LittleEndian.Uint32(s.top[end:]))
	item := s.top[start:end]
	s.top = s.top[:start]
	return item
}

func (s *stack) pop(t *ticker.Tick) error {
	last := len(s.blocks) - 1
	if len(s.top) == 0 {
		if last < 0 {
			return io.EOF
		}
		s.top, s.size, s.blocks = make([]byte, s.blocks[last]), s.size-int64(s.blocks[last]), s.blocks[:last]
		if _, err := s.file.ReadAt(s.top, s.size); err != nil {
			return fmt.Errorf("read the temporary file: %w", err)
		}
	}
	value := s.item()
	t.EventID = string(s.item())
	t.Symbol = string(s.item())
	return t.DecodeValue(value)
}

func (s *stack) close() error {
	if s == nil || s.file == nil {
		return nil
	}
	defer os.Remove(s.file.Name())
	return s.file.Close()
}
