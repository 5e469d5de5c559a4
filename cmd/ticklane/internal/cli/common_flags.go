package cli

import (
	"time"

	"github.com/spf13/pflag"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/flags"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/report"
	"github.com/ticklane/ticklane/ticker/settings"
)

// FormatFlag adds --format.
func FormatFlag(fs *pflag.FlagSet, dst *report.Format) {
	fs.Var(flags.Choice(dst, report.Table, report.JSON, report.CSV), "format", "`FORMAT` of the result: table, json (one object a line) or csv")
}

// ZoneFlag adds a flag that names a time zone.
func ZoneFlag(fs *pflag.FlagSet, dst **time.Location, name, usage string) {
	fs.Var(flags.Parsed(dst, "", settings.LoadZone), name, usage)
}
