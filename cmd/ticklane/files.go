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

// stdPath names standard input or output in place of a file.
const stdPath = "-"

// fileFlags say how to read tick files.
type fileFlags struct {
	fields, where string
	options       tickfile.Options
}

func (f *fileFlags) add(fs *pflag.FlagSet) {
	o := &f.options
	fs.StringVar(&f.fields, "fields", "", "`MAP` of the file's columns, such as symbol=id,time=Date+Time,price=4")
	fs.StringVar(&f.where, "where", "", "keep the rows where each `F=V` holds, such as Type=Trade")
	fs.StringVar(&o.Symbol, "symbol", "", "the `SYMBOL` of a file without that column")
	zoneFlag(fs, &o.Zone, "input-tz", "`ZONE` of the times that name none (default UTC)")
	fs.StringVar(&o.DateOrder, "date-order", "", "`ORDER` of a date such as 01/02/2024: dmy, mdy or ymd")
	fs.StringVar(&o.Decimal, "decimal", "", "the decimal `MARK` in a number such as 1,234: point or comma")
	fs.BoolVar(&o.SkipBad, "skip-bad", false, "count bad rows and go on")
}

// open starts reading the files. A wait for stdin ends with ctx.
func (f *fileFlags) open(ctx context.Context, paths []string, stdin io.Reader) (_ *tickfile.Reader, err error) {
	o := f.options
	if o.Mapping, err = mapping.Parse(f.fields, f.where); err == nil {
		err = o.Validate()
	}
	if err != nil {
		return nil, usageError{err}
	}
	o.Stdin = interruptible{ctx, stdin}
	return tickfile.Open(paths, o)
}

// An interruptible reader abandons a Read when its context ends.
type interruptible struct {
	ctx context.Context
	r   io.Reader
}

func (i interruptible) Read(p []byte) (int, error) {
	var n int
	var err error
	own, done := make([]byte, len(p)), make(chan struct{})
	go func() {
		n, err = i.r.Read(own)
		close(done)
	}()
	select {
	case <-done:
		return copy(p, own[:n]), err
	case <-i.ctx.Done():
		return 0, i.ctx.Err()
	}
}

// noteSkipped says which rows were not ticks, if any.
func (a *app) noteSkipped(c tickfile.Counts) {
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
