package main

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/pflag"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/pace"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/report"
	"github.com/ticklane/ticklane/ticker/mapping"
	"github.com/ticklane/ticklane/ticker/tickfile"
)

// fileFlags say how to read tick files.
type fileFlags struct {
	mapping mapping.Flags
	options tickfile.Options
}

func (f *fileFlags) add(fs *pflag.FlagSet) {
	o, m := &f.options, &f.mapping
	fs.StringVar(&m.Fields, "fields", "", "`MAP` of the file's columns, such as symbol=id,time=Date+Time,price=4")
	fs.StringVar(&m.Where, "where", "", "keep the rows where each `CONDITION` holds, such as Type=Trade,price>0,cond!~[ZT]")
	for name, to := range map[string]*string{
		"each": &m.Each, "price-scale": &m.PriceScale, "size-scale": &m.SizeScale, "date": &m.Date, "time-format": &m.TimeFormat, "symbol-case": &m.SymbolCase,
	} {
		fs.StringVar(to, name, "", mappingUsage[name])
	}
	fs.StringVar(&o.RowOrder, "row-order", "", "`ORDER` of the rows: oldest-first or newest-first (default as the first rows show)")
	fs.StringVar(&o.Symbol, "symbol", "", "the `SYMBOL` of a file without that column")
	zoneFlag(fs, &o.Zone, "input-tz", "`ZONE` of the times that name none (default UTC)")
	fs.StringVar(&o.DateOrder, "date-order", "", "`ORDER` of a date such as 01/02/2024: dmy, mdy or ymd")
	fs.StringVar(&o.Decimal, "decimal", "", "the decimal `MARK` in a number such as 1,234: point or comma")
	fs.BoolVar(&o.SkipBad, "skip-bad", false, "count bad rows and go on")
}

// given reports whether any of the flags is set.
func (f *fileFlags) given() bool {
	o := f.options
	return f.mapping != mapping.Flags{} || o.Symbol+o.DateOrder+o.Decimal+o.RowOrder != "" || o.Zone != nil || o.SkipBad
}

// open starts reading the files. A wait for stdin ends with ctx.
func (f *fileFlags) open(ctx context.Context, paths []string, stdin io.Reader) (_ *tickfile.Reader, err error) {
	o := f.options
	if o.Mapping, err = f.mapping.Parse(); err == nil {
		err = o.Validate()
	}
	if err != nil {
		return nil, usage(err)
	}
	o.Stdin = interruptible{ctx, stdin}
	return tickfile.Open(paths, o)
}

// tellLayouts says which columns are read, once for all files that are alike.
func tellLayouts(tell func(string, ...any), ticks *tickfile.Reader) {
	var texts []string
	files := map[string][]string{}
	for _, l := range ticks.Layouts() {
		text := fmt.Sprintf("took %.1000s", strings.Join(l.Taken, ", "))
		if len(l.Left) > 0 {
			text += "; left " + shorten(strings.Join(l.Left, ", "))
		}
		if l.Reversed {
			text += "; read from the last row, since it runs newest first"
		}
		if files[text] = append(files[text], l.File); len(files[text]) == 1 {
			texts = append(texts, text)
		}
	}
	for _, text := range texts {
		tell("%s: %s.", shorten(strings.Join(files[text], ", ")), text)
	}
}

// noteReading says which rows were not ticks, if any, and what may have been misread.
func (a *app) noteReading(ticks *tickfile.Reader) {
	for _, warning := range ticks.Warnings() {
		a.note("Warning: %s.", warning)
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
		a.note("Skipped %s.", strings.Join(parts, ", "))
	}
}

func fileFeed(ticks *tickfile.Reader, pacer *pace.Pacer) feed {
	return feed{next: ticks.Next, pacer: pacer, extent: func(int64) (int64, int64) { return ticks.Progress() }}
}
