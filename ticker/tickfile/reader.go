// Package tickfile reads the tick files that exchanges and vendors ship, and
// writes ticks as CSV.
//
// It reads CSV with commas, semicolons, tabs or pipes, and JSON in lines or arrays; plain,
// gzipped, zipped or in zstd; in constant memory. The same files and Options give the
// same ticks in the same order. What has two readings is never guessed: the
// error names the file, the line and the flag that settles it.
//
// In CSV, titles above the header, empty rows and repeats of the header are passed over. After
// a byte-order mark, a joined export may have other columns. A zip archive must hold one
// file, and cannot come from stdin. Files without times go before the others.
//
// A file runs newest first if, in its first 5,000 ticks, a symbol's time goes back at least twice,
// and nine times as often as forward. It is then reversed through a temporary file, so a bad row
// stops it before its first tick. A pipe is judged by what it has sent so far.
//
// A header can have 20 lines above it, a row of CSV 1,000 lines, a JSON file 1,024 different keys
// of 1 KiB each, and zstd a window of 128 MiB.
//
// The package serves ticklane's own, and is not for users.
package tickfile

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/internal/archive"
	"github.com/ticklane/ticklane/ticker/mapping"
)

// maxFiles bounds the files of one Reader, which are all open at once.
const maxFiles = 1000

// Options say how to read files. The zero value suits most files that have a
// header. Errors refer to each option by its flag.
type Options struct {
	Mapping   mapping.Spec   // --fields, --where and the other [mapping.Flags]
	Symbol    string         // --symbol: for files without that column
	Zone      *time.Location // --input-tz: of times that name none; nil is UTC
	DateOrder string         // --date-order: "dmy", "mdy" or "ymd", for dates such as 01/02/2024
	Decimal   string         // --decimal: "point" or "comma", for numbers such as 1,234
	SkipBad   bool           // --skip-bad: count bad rows and go on
	RowOrder  string         // --row-order: "oldest-first" or "newest-first"; by default the first rows tell
	Stdin     io.Reader      // read for the path "-", and never closed
}

// Validate reports an option that no file could be read with. Open does too.
func (o Options) Validate() error {
	_, err := o.table()
	return err
}

func (o Options) table() (*mapping.Table, error) {
	if o.RowOrder != "" && o.RowOrder != oldestFirst && o.RowOrder != newestFirst {
		return nil, fmt.Errorf("--row-order: %.64q is not %s or %s", o.RowOrder, oldestFirst, newestFirst)
	}
	return mapping.NewTable(o.Mapping, o.Symbol, mapping.Notation{Zone: o.Zone, DateOrder: o.DateOrder, Decimal: o.Decimal})
}

// Counts say what became of the rows read so far.
type Counts struct {
	Ticks    int64 // returned by Next
	NoPrice  int64 // skipped for want of a price
	Filtered int64 // left out by --where
	Bad      int64 // skipped by --skip-bad
}

// A Reader returns the ticks of one or more files. Only Progress may be called
// while another method runs.
type Reader struct {
	files []*file
	queue []*file // those that are not finished, earliest tick first
	taken bool    // the tick of queue[0] has been returned
	ticks int64
	err   error
	// archive is read in place of files, if the paths are folders.
	archive *archive.Reader
}

// Open opens the files and reads up to the first tick of each, so a layout
// that it cannot read, or a file without ticks, is refused here.
//
// The paths may instead be folders: archives, or days of one. Those are read one
// after another in the order of their writing, with any number of files. Options do not apply to them.
func Open(paths []string, o Options) (*Reader, error) {
	if i := slices.IndexFunc(paths, isFolder); i >= 0 {
		if j := slices.IndexFunc(paths, func(path string) bool { return !isFolder(path) }); j >= 0 {
			return nil, fmt.Errorf("%s is a folder and %s is not: read archives and tick files separately", paths[i], paths[j])
		}
		folders, err := archive.Open(paths)
		if err != nil {
			return nil, err
		}
		return &Reader{archive: folders}, nil
	}
	if len(paths) == 0 || len(paths) > maxFiles {
		return nil, fmt.Errorf("%d files given: read 1 to %d at a time", len(paths), maxFiles)
	}
	if i := slices.Index(paths, stdinPath); i >= 0 && slices.Contains(paths[i+1:], stdinPath) {
		return nil, errors.New(`"-" is given twice: standard input can be read only once`)
	}
	r := new(Reader)
	for rank, path := range paths {
		f, err := openFile(path, rank, o)
		if err != nil {
			return nil, errors.Join(err, r.Close())
		}
		r.files = append(r.files, f)
	}
	r.queue = slices.SortedFunc(slices.Values(r.files), earlier)
	return r, nil
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return path != stdinPath && err == nil && info.IsDir()
}

func earlier(a, b *file) int {
	return cmp.Or(cmp.Compare(a.tick.Time, b.tick.Time), cmp.Compare(a.rank, b.rank))
}

// Next sets t to the next tick, or returns io.EOF after the last. Each file's
// ticks keep their order, or its reverse if they run newest first; among files the earliest goes first, and on a tie
// that of the file named first.
//
// A bad row gives the error "FILE:LINE: cause" once every tick above it has
// been returned. After an error, Next returns the same error again.
func (r *Reader) Next(t *ticker.Tick) error {
	if r.archive != nil && r.err == nil {
		r.err = r.archive.Next(t)
		t.EventID = "" // the archive has no repeats, so a second tick with it is another trade
		if r.err == nil {
			r.ticks++
		}
		return r.err
	}
	if r.taken && r.err == nil {
		r.err = r.advance()
	}
	if r.err != nil {
		return r.err
	}
	*t, r.taken = r.queue[0].tick, true
	r.ticks++
	return nil
}

// advance moves the first file on by one tick, and to its place in the queue.
func (r *Reader) advance() error {
	f, others := r.queue[0], r.queue[1:]
	err := f.advance()
	if errors.Is(err, io.EOF) && len(others) > 0 {
		r.queue = others
		return nil
	}
	place, _ := slices.BinarySearchFunc(others, f, earlier)
	copy(r.queue, others[:place])
	r.queue[place] = f
	return err
}

// Counts returns the totals over all files.
func (r *Reader) Counts() Counts {
	total := Counts{Ticks: r.ticks}
	for _, f := range r.files {
		total.NoPrice += f.counts.NoPrice
		total.Filtered += f.counts.Filtered
		total.Bad += f.counts.Bad
	}
	return total
}

// Progress returns how many bytes of the files, as they are on disk, have been
// read, and how many there are. The total is 0 if one of them is a pipe.
// For an archive it counts files.
func (r *Reader) Progress() (read, total int64) {
	if r.archive != nil {
		return r.archive.Progress()
	}
	known := true
	for _, f := range r.files {
		read += f.input.read.Load()
		total += f.input.size
		known = known && f.input.size > 0
	}
	if !known {
		return read, 0
	}
	return min(read, total), total
}

// Close closes the files.
func (r *Reader) Close() error {
	if r.archive != nil {
		r.archive.Close()
	}
	var err error
	for _, f := range r.files {
		err = errors.Join(err, f.close())
	}
	return err
}
