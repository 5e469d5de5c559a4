package bench

import (
	"slices"

	"github.com/ticklane/ticklane/bench/internal/harness"
	"github.com/ticklane/ticklane/bench/internal/packed"
	"github.com/ticklane/ticklane/bench/internal/rows"
)

// ownRows are those that need no module but this one.
var ownRows = append(slices.Clip(rows.All), packed.OnRedis)

// RowNames returns the names of the rows, in the order of a report.
func RowNames() []string { return namesOf(ownRows, func(r harness.Row) string { return r.Name }) }

func namesOf[T any](items []T, name func(T) string) []string {
	names := make([]string, len(items))
	for i, item := range items {
		names[i] = name(item)
	}
	return names
}
