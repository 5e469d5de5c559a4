package feed

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/pflag"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/cli"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/feed/pace"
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
	} {
		fs.StringVar(to, name, "", mappingUsage[name])
	}
	fs.StringVar(&o.RowOrder, "row-order", "", "`ORDER` of the rows: oldest-first or newest-first (default as the first rows show)")
	fs.StringVar(&o.Symbol, "symbol", "", "the `SYMBOL` of a file without that column")
	cli.ZoneFlag(fs, &o.Zone, "input-tz", "`ZONE` of the times that name none (default UTC)")
	fs.StringVar(&o.DateOrder, "date-order", "", "`ORDER` of a date such as 01/02/2024: dmy, mdy or ymd")
	fs.StringVar(&o.Decimal, "decimal", "", "the decimal `MARK` in a number such as 1,234: point or comma")
	fs.BoolVar(&o.SkipBad, "skip-bad", false, "count bad rows and go on")
}

// Open starts reading the files.
func (f *FileFlags) Open(paths []string, stdin io.Reader) (_ *tickfile.Reader, err error) {
	o := f.Options
	if o.Mapping, err = f.Mapping.Parse(); err == nil {
		err = o.Validate()
	}
	if err != nil {
		return nil, cli.Usage(err)
	}
	o.Stdin = stdin
	ticks, err := tickfile.Open(paths, o)
	if err == nil && len(ticks.Layouts()) == 0 && (f.Mapping != mapping.Flags{} || o.Symbol != "") {
		ticks.Close()
		return nil, cli.Usagef("an archive is read as it is: leave out --fields, --where and the other flags for files")
	}
	return ticks, err
}

// TellLayouts says which columns are read, once for all files that are alike.
func TellLayouts(tell func(string, ...any), ticks *tickfile.Reader) {
	var texts []string
	files := map[string][]string{}
	for _, l := range ticks.Layouts() {
		text := fmt.Sprintf("took %.1000s", strings.Join(l.Taken, ", "))
		if len(l.Left) > 0 {
			text += "; left " + report.Shorten(strings.Join(l.Left, ", "))
		}
		if l.Reversed {
			text += "; read from the last row, since it runs newest first"
		}
		files[text] = append(files[text], l.File)
		if len(files[text]) == 1 {
			texts = append(texts, text)
		}
	}
	for _, text := range texts {
		tell("%s: %s.", report.Shorten(strings.Join(files[text], ", ")), text)
	}
}

// NoteReading says which rows were not ticks, if any, and what may have been misread.
func NoteReading(a *cli.App, ticks *tickfile.Reader) {
	for _, warning := range ticks.Warnings() {
		a.Note("Warning: %s.", warning)
	}
	c := ticks.Counts()
	var parts []string
	add := func(n int64, why string) {
		if n > 0 {
			parts = append(parts, fmt.Sprintf("%s %s", report.Of(n, "row"), why))
		}
	}
	add(c.NoPrice, "without a price")
	add(c.Filtered, "by --where")
	add(c.Bad, "by --skip-bad")
	if len(parts) > 0 {
		a.Note("Skipped %s.", strings.Join(parts, ", "))
	}
}

// FileFeed returns the ticks of files as a Source. The pacer may be nil.
func FileFeed(ticks *tickfile.Reader, pacer *pace.Pacer) Source {
	return Source{next: ticks.Next, pacer: pacer, extent: func(int64) (int64, int64) { return ticks.Progress() }}
}
