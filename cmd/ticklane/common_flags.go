package main

import (
	"time"

	"github.com/spf13/pflag"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/report"
	"github.com/ticklane/ticklane/ticker/live"
)

func formatFlag(fs *pflag.FlagSet, dst *report.Format) {
	fs.Var(choice(dst, report.Table, report.JSON, report.CSV), "format", "`FORMAT` of the result: table, json (one object a line) or csv")
}

func zoneFlag(fs *pflag.FlagSet, dst **time.Location, name, usage string) {
	fs.Var(parsed(dst, "", live.LoadZone), name, usage)
}
