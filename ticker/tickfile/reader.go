// Package tickfile reads the tick files that exchanges and vendors ship, and
// writes ticks as CSV.
//
// It reads CSV with commas, semicolons, tabs or pipes, and JSON in lines or arrays; plain,
// gzipped, zipped or in zstd. The same files and Options give the
// same ticks in the same order. What has two readings is never guessed: the
// error names the file, the line and the flag that settles it.
//
// In CSV, titles above the header, empty rows and repeats of the header are passed over. After
// a byte-order mark, a joined export may have other columns. A zip archive must hold one
// file, and cannot come from stdin. Files without times go before the others.
//
// A file is parsed once, into a spool, and judged as a whole before its first tick is given out. A pipe is judged by what
// it has sent so far, up to 5,000 ticks, and again with each later one. Up to a million symbols of a file are looked at.
//
//   - It runs newest first if a symbol's time goes back at least twice, and nine times as often as forward. A bad row then
//     stops it before its first tick.
//   - Its order is in doubt if those times go back over twice as often as forward, or ten times in a row, or if five
//     ticks of a symbol in a row are late, or five of any symbols by a day.
//     Repeats of an event ID, and times over a day from now, do not count.
//   - Its size may be a running total if that rises six times without doubling, and nine times as often as it falls within
//     a day. Unless its name has "vol", it must also rise unevenly.
//   - A message is what --each takes ticks from, or a list on one line, with fewer than 10,000 ticks. It is turned round if
//     no symbol's time rises in it and one falls, or if all are equal and its event IDs are numbers that fall.
//
// A header can have 20 lines above it, a row of CSV 1,000 lines, a JSON file 1,024 different keys
// of 1 KiB each, and zstd a window of 128 MiB.
//
// The package serves ticklane's own, and is not for users.
package tickfile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync/atomic"
	"time"

	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/mapping"
)

// maxFiles bounds the files of one Reader.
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
	RowOrder  string         // --row-order: "oldest-first", "newest-first" or "by-time"; by default the rows tell
	Stdin     io.Reader      // read for the path "-", and never closed
	// Enough, unless it is 0, is after how many ticks a file that runs forward is taken to end.
	Enough int64
	// Settled, if set, counts the bytes of the files that Open has read.
	Settled *atomic.Int64
}

// Validate reports an option that no file could be read with. Open does too.
func (o Options) Validate() error {
	_, err := o.table()
	return err
}

func (o Options) table() (*mapping.Table, error) {
	if !slices.Contains([]string{"", oldestFirst, newestFirst, byTime}, o.RowOrder) {
		return nil, fmt.Errorf("--row-order: %.64q is not %s, %s or %s", o.RowOrder, oldestFirst, newestFirst, byTime)
	}
	return mapping.NewTable(o.Mapping, o.Symbol, mapping.Notation{Zone: o.Zone, DateOrder: o.DateOrder, Decimal: o.Decimal})
}

// Counts say what became of the rows that are no ticks.
type Counts struct {
	NoPrice  int64 // skipped for want of a price
	Markers  int64 // skipped for a price and a size of 0
	Filtered int64 // left out by --where
	Ahead    int64 // left out by --assume wrong-times
	Bad      int64 // skipped by --skip-bad
}

// A Reader has one or more files that are settled, and gives all their ticks.
type Reader struct {
	*Ticks
	Files []*File
	// Rowless has the paths of those that have only a header, which are not among the Files.
	Rowless []string
	spool   spool
}

// Open reads the files, and refuses one whose layout it cannot read, that has no ticks, or that is in doubt.
// It passes over one that has only a header, unless all do.
// Of files that have one name, and of which one begins with all of the other, it keeps the longer.
func Open(ctx context.Context, paths []string, o Options) (*Reader, error) {
	if len(paths) == 0 || len(paths) > maxFiles {
		return nil, fmt.Errorf("%d files given: read 1 to %d at a time", len(paths), maxFiles)
	}
	if i := slices.Index(paths, stdinPath); i >= 0 && slices.Contains(paths[i+1:], stdinPath) {
		return nil, errors.New(`"-" is given twice: standard input can be read only once`)
	}
	o.Settled = cmp.Or(o.Settled, new(atomic.Int64))
	r, spellings := new(Reader), map[string]string{}
	for _, path := range paths {
		f, err := settleFile(ctx, path, o, &r.spool, spellings)
		if errors.Is(err, errNoRows) && len(r.Rowless)+1 < len(paths) {
			r.Rowless = append(r.Rowless, path)
			continue
		}
		if err == nil {
			r.Files = append(r.Files, f)
			err = r.dropCopy()
		}
		if err != nil {
			return nil, errors.Join(err, r.Close())
		}
	}
	parts := make([]Part, len(r.Files))
	for i, f := range r.Files {
		parts[i].File = f
	}
	r.Ticks = Merge(parts...)
	return r, nil
}

// dropCopy drops the last file or an earlier one, if the other has all of it.
func (r *Reader) dropCopy() error {
	last := len(r.Files) - 1
	for i, f := range r.Files[:last] {
		short, long := r.Files[last], f
		if short.Name() == "" || short.Name() != long.Name() {
			continue
		} else if short.End().Ticks > long.End().Ticks {
			short, long = long, short
		}
		if has, err := long.Has(short.End()); has || err != nil {
			r.Files[i], r.Files = long, r.Files[:last]
			return err
		}
	}
	return nil
}

// Counts returns the totals over all files, and over pipes so far.
func (r *Reader) Counts() (total Counts) {
	for _, f := range r.Files {
		total.NoPrice += f.counts.NoPrice
		total.Markers += f.counts.Markers
		total.Ahead += f.counts.Ahead
		total.Filtered += f.counts.Filtered
		total.Bad += f.counts.Bad
		if f.options.SkipBad && f.table.CheckSign(ticker.Decimal{}) != nil {
			total.Bad += f.survey.negativeSizes
		}
	}
	return total
}

// A Layout says how a file is read.
type Layout struct {
	mapping.Columns
	// Reversed is set if its rows run newest first, and are read from the last.
	Reversed bool
}

// Layout returns the file's, or a pipe's as far as its rows have shown it.
func (f *File) Layout() Layout { return Layout{f.table.Columns(), f.order == newestFirst} }

// Close closes the files.
func (r *Reader) Close() error {
	err := r.spool.close()
	for _, f := range r.Files {
		err = errors.Join(err, f.input.close())
	}
	return err
}
