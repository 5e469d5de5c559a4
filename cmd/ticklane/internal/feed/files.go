package feed

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync/atomic"

	"github.com/spf13/pflag"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/cli"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/feed/progress"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/report"
	"github.com/ticklane/ticklane/ticker/mapping"
	"github.com/ticklane/ticklane/ticker/tickfile"
)

// FileFlags say how to read tick files.
type FileFlags struct {
	Mapping mapping.Flags
	Options tickfile.Options
}

// Add declares the flags.
func (f *FileFlags) Add(fs *pflag.FlagSet) {
	o, m := &f.Options, &f.Mapping
	fs.StringVar(&m.Fields, "fields", "", "`MAP` of the file's columns, such as symbol=id,time=Date+Time,price=4")
	fs.StringVar(&m.Where, "where", "", "keep the rows where each `CONDITION` holds, such as Type=Trade,price>0,cond!~[ZT]")
	for name, to := range map[string]*string{
		"each": &m.Each, "price-scale": &m.PriceScale, "size-scale": &m.SizeScale, "date": &m.Date, "time-format": &m.TimeFormat, "symbol-case": &m.SymbolCase,
		"assume": &m.Assume,
	} {
		fs.StringVar(to, name, "", mappingUsage[name])
	}
	fs.StringVar(&o.RowOrder, "row-order", "", "`ORDER` of the rows: oldest-first, newest-first, or by-time to sort them (default as the rows show)")
	fs.StringVar(&o.Symbol, "symbol", "", "the `SYMBOL` of a file without that column")
	cli.ZoneFlag(fs, &o.Zone, "input-tz", "`ZONE` of the times that name none (default UTC)")
	fs.StringVar(&o.DateOrder, "date-order", "", "`ORDER` of a date such as 01/02/2024: dmy, mdy or ymd")
	fs.StringVar(&o.Decimal, "decimal", "", "the decimal `MARK` in a number such as 1,234: point or comma")
	fs.BoolVar(&o.SkipBad, "skip-bad", false, "count bad rows and go on")
}

// An Input is what the arguments of a command name: tick files that are settled, or else folders of an archive.
type Input struct {
	files   *tickfile.Reader
	archive tickfile.Archive
}

// Open settles the files, and shows its progress on a terminal.
func (f *FileFlags) Open(ctx context.Context, a *cli.App, paths []string) (in Input, err error) {
	o := f.Options
	if o.Mapping, err = f.Mapping.Parse(); err == nil {
		err = o.Validate()
	}
	if err != nil {
		return in, cli.Usage(err)
	}
	switch folders, err := tickfile.AreFolders(paths); {
	case err != nil:
		return in, err
	case folders && (f.Mapping != mapping.Flags{} || o.Symbol != ""):
		return in, cli.Usagef("an archive is read as it is: leave out --fields, --where and the other flags for files")
	case folders:
		in.archive, err = tickfile.OpenArchive(paths...)
		return in, err
	}
	o.Stdin, o.Settled = a.Input(ctx), new(atomic.Int64)
	if size := sizeOf(paths); size > 0 && cli.IsTerminal(a.Stderr) {
		defer progress.Show(a.Stderr, func() progress.State { return progress.State{Done: o.Settled.Load(), Total: size, Checking: true} })()
	}
	in.files, err = tickfile.Open(ctx, paths, o)
	return in, err
}

func sizeOf(paths []string) (size int64) {
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil { // or opening it fails
			size += info.Size()
		}
	}
	return size
}

// Source returns all of its ticks.
func (in Input) Source() Source {
	if in.files == nil {
		return archiveSource(in.archive)
	}
	return fileSource(in.files.Ticks)
}

func fileSource(ticks *tickfile.Ticks) Source {
	return Source{Next: ticks.Next, extent: func(done int64) (int64, int64) { return done, ticks.Total() }}
}

func archiveSource(a tickfile.Archive) Source {
	return Source{Next: a.Next, extent: func(int64) (int64, int64) { return a.Progress() }}
}

// Close closes the files.
func (in Input) Close() {
	if in.files == nil {
		in.archive.Close()
	} else {
		_ = in.files.Close() // they were only read
	}
}

// NoteSkipped is [NoteSkipped] for its files, if it has any.
func (in Input) NoteSkipped(a *cli.App) { NoteSkipped(a, in.files) }

// TellLayouts says which columns are read, once for all files that are alike.
func TellLayouts(tell func(string, ...any), ticks *tickfile.Reader) {
	if ticks == nil {
		return
	}
	var texts []string
	files := map[string][]string{}
	for _, f := range ticks.Files {
		l := f.Layout()
		text := fmt.Sprintf("took %.1000s", strings.Join(l.Taken, ", "))
		if len(l.Left) > 0 {
			text += "; left " + report.Shorten(strings.Join(l.Left, ", "))
		}
		if l.Reversed {
			text += "; read from the last row, since it runs newest first"
		}
		files[text] = append(files[text], f.Path())
		if len(files[text]) == 1 {
			texts = append(texts, text)
		}
	}
	for _, text := range texts {
		tell("%s: %s.", report.Shorten(strings.Join(files[text], ", ")), text)
	}
}

// NoteSkipped says which files had no rows and which rows were not ticks, if any.
func NoteSkipped(a *cli.App, ticks *tickfile.Reader) {
	if ticks == nil {
		return
	}
	if len(ticks.Rowless) > 0 {
		a.Note("Skipped %s with no rows: %s.", report.Of(len(ticks.Rowless), "file"), report.Shorten(strings.Join(ticks.Rowless, ", ")))
	}
	c := ticks.Counts()
	var parts []string
	add := func(n int64, why string) {
		if n > 0 {
			parts = append(parts, fmt.Sprintf("%s %s", report.Of(n, "row"), why))
		}
	}
	add(c.NoPrice, "without a price")
	add(c.Markers, "with a price and a size of 0")
	add(c.Filtered, "by --where")
	add(c.Ahead, "dated ahead")
	add(c.Bad, "by --skip-bad")
	if len(parts) > 0 {
		a.Note("Skipped %s.", strings.Join(parts, ", "))
	}
}
