package feed

import (
	"maps"
	"slices"

	"github.com/spf13/pflag"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/flags"
	"github.com/ticklane/ticklane/ticker/live"
)

// mappingUsage describes the flags that files and plain entries share.
var mappingUsage = map[string]string{
	"each":        "take each element of the JSON array at `PATH` as a tick, such as data",
	"price-scale": "multiply prices by this exact `FACTOR`, such as 1e-9",
	"size-scale":  "multiply sizes by this exact `FACTOR`, such as 100",
	"date":        "the `DATE` of times of day, such as 2025-03-03; for plain entries also today",
	"time-format": "`LAYOUT` of the times in strftime's letters, such as '%Y%m%d %H%M%S.%f'",
	"symbol-case": "fold symbols to this `CASE`: upper or lower, or keep them as they are",
	"assume":      "`WORDS` that settle a doubt, as its error names them, such as signed-sizes",
}

// MappingFlags adds those that say how to read plain entries.
func MappingFlags(fs *pflag.FlagSet, m *live.Mapping) {
	fs.Var(flags.Parsed(&m.Fields, "", flags.Optional(flags.AnyText)), "fields", "`MAP` of a plain entry's fields, such as symbol=data.code,price=data.last, or for run key=order_id (default the topic's)")
	fs.Var(flags.Parsed(&m.Where, "", flags.Optional(flags.AnyText)), "where", "keep the plain entries where each `CONDITION` holds, such as type=E,price>0 (default the topic's)")
	values := map[string]**string{
		"each": &m.Each, "price-scale": &m.PriceScale, "size-scale": &m.SizeScale, "date": &m.Date, "time-format": &m.TimeFormat, "symbol-case": &m.SymbolCase,
		"assume": &m.Assume,
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		fs.Var(flags.Parsed(values[name], "", flags.Optional(flags.AnyText)), name, mappingUsage[name])
	}
	fs.Var(flags.Parsed(&m.Zone, "", flags.Optional(flags.AnyText)), "input-tz", "`ZONE` of the plain entries' times that name none (default the topic's, or UTC)")
	flags.IgnoreVariable(fs, "input-tz")
}
