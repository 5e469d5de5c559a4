package archive

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/klauspost/compress/zstd"
)

const (
	// fullSize is the size from which a file takes no more rows. A smaller one is replaced by a longer copy.
	fullSize = 1 << 20
	// maxDays bounds the days whose last file a Writer remembers.
	maxDays = 16
)

var encoder = sync.OnceValue(func() *zstd.Encoder {
	e, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest)) // the option is valid
	return e
})

func compress(text []byte) []byte { return encoder().EncodeAll(text, make([]byte, 0, len(text)/4)) }

// A Writer adds rows to the archive in a folder that exists. It is safe for concurrent use.
type Writer struct {
	dir      string
	fullSize int64
	patience time.Duration

	// turn guards the fields below it.
	turn chan struct{}
	// seen has the time at which each pending file of another writer was first seen.
	seen map[string]time.Time
	// last has a number of a file of each day, from which the search for its last one starts.
	last map[string]int
}

// NewWriter returns a Writer to dir.
func NewWriter(dir string) *Writer {
	return &Writer{dir: dir, fullSize: fullSize, patience: patience, turn: make(chan struct{}, 1), last: map[string]int{}}
}

// Write adds those of the rows that the day does not have yet. If it returns nil, all of them are durable.
func (w *Writer) Write(ctx context.Context, day Day, rows *Rows) error {
	folder, frame := filepath.Join(w.dir, day.folder()), compress(rows.text)
	err := w.exclusively(ctx.Done(), func(pending *os.File) error { return w.add(pending, folder, rows, frame) })
	if err != nil {
		return err
	}
	// Also if nothing was added: the rows' first writer may have died before this step.
	return errors.Join(syncFolder(folder), syncFolder(w.dir))
}

func (w *Writer) add(pending *os.File, folder string, rows *Rows, frame []byte) error {
	number, err := w.lastFile(folder)
	if err != nil {
		return err
	}
	x, frames := index{Version: indexVersion}, []byte(nil)
	if number > 0 {
		if x, frames, err = w.load(filePath(folder, number)); err != nil {
			return err
		}
	}
	if x.Day.mayHave(rows.spans) {
		text, err := withoutStored(rows, folder, number)
		if err != nil || len(text) == 0 {
			return err
		}
		frame = compress(text)
	}
	if frames == nil {
		number, x.File, frames = number+1, spans{}, compress([]byte(header+"\n"))
	}
	x.File.add(rows.spans)
	x.Day.add(rows.spans)
	return install(pending, filePath(folder, number), x.encode(), frames, frame)
}

// lastFile returns the number of the last file in a day's folder, or 0.
func (w *Writer) lastFile(folder string) (number int, err error) {
	if err := makeFolder(folder); err != nil {
		return 0, err
	}
	number = w.last[folder]
	if _, err := os.Stat(filePath(folder, number)); err != nil {
		if number, err = countFiles(folder); err != nil {
			return 0, err
		}
	}
	for ; ; number++ {
		if _, err := os.Stat(filePath(folder, number+1)); errors.Is(err, fs.ErrNotExist) {
			break
		} else if err != nil {
			return 0, err
		}
	}
	if len(w.last) >= maxDays {
		clear(w.last)
	}
	w.last[folder] = number
	return number, nil
}

// load returns a file's index and, unless the file is full, its frames of rows.
func (w *Writer) load(path string) (x index, frames []byte, err error) {
	f, x, err := openFile(path)
	if err != nil {
		return x, nil, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil || info.Size() >= w.fullSize {
		return x, nil, err
	}
	frames, err = io.ReadAll(f)
	return x, frames, err
}

// withoutStored returns the text of the rows that are in none of a day's files.
// It compares the rows, since a batch need not be a contiguous part of its shard.
func withoutStored(rows *Rows, folder string, last int) ([]byte, error) {
	stored := map[string]*int{}
	for row := range bytes.Lines(rows.text) {
		stored[identity(row)] = new(int)
	}
	var s scanner
	defer s.close()
	for number := last; number > 0; number-- {
		x, err := s.open(filePath(folder, number))
		if err != nil {
			return nil, err
		}
		if !x.Day.mayHave(rows.spans) {
			break
		}
		for wanted := x.File.mayHave(rows.spans); wanted; {
			row, err := s.next()
			if errors.Is(err, io.EOF) {
				break
			} else if err != nil {
				return nil, fmt.Errorf("look for repeats: %w", err)
			}
			if count := stored[identity(row)]; count != nil {
				*count++
			}
		}
	}
	var text []byte
	for row := range bytes.Lines(rows.text) {
		if count := stored[identity(row)]; *count > 0 {
			*count--
		} else {
			text = append(text, row...)
		}
	}
	return text, nil
}
