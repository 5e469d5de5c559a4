package archive

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/klauspost/compress/zstd"
)

const (
	// fullSize is the size from which a file takes no more rows. A smaller one is replaced by a longer copy.
	fullSize = 1 << 20
	// Repeats are looked for in daysBack earlier folders, and a Writer remembers the last file of maxDays.
	daysBack, maxDays = 7, 16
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
	search := repeats{rows: rows}
	defer search.scanner.close()
	if x.Day.mayHave(rows.spans) {
		err = search.lookIn(folder, number, rows.spans)
	}
	if err := cmp.Or(err, w.lookBack(&search, folder)); err != nil {
		return err
	}
	if search.stored != nil {
		text := search.others()
		if len(text) == 0 {
			return nil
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

// lookBack looks in the days before one. A published tick that Redis had lost has the day on which it
// was replayed, while a plain entry keeps its own.
func (w *Writer) lookBack(search *repeats, folder string) error {
	published := maps.Clone(search.rows.spans)
	maps.DeleteFunc(published, func(l lane, _ *span) bool { return l.Source == 0 })
	if len(published) == 0 {
		return nil
	}
	entries, err := os.ReadDir(w.dir)
	entries = slices.DeleteFunc(entries, func(e fs.DirEntry) bool {
		return !strings.HasPrefix(e.Name(), dayPrefix) || e.Name() >= filepath.Base(folder)
	})
	for _, e := range entries[max(0, len(entries)-daysBack):] {
		earlier, number := filepath.Join(w.dir, e.Name()), 0
		if err == nil {
			number, err = w.lastFile(earlier)
		}
		if err == nil {
			err = search.lookIn(earlier, number, published)
		}
	}
	return err
}
