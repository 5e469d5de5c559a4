package bench

import (
	"slices"

	"github.com/ticklane/ticklane/bench/internal/harness"
	"github.com/ticklane/ticklane/bench/internal/packed"
	"github.com/ticklane/ticklane/bench/internal/rows"
)

// builtInRows are those that need no module but this one.
var builtInRows = append(slices.Clip(rows.All), packed.OnRedis)

// RowNames returns the names of the rows, in the order of a report.
func RowNames() []string { return namesOf(builtInRows) }

func namesOf(list []harness.Row) (names []string) {
	for _, row := range list {
		names = append(names, row.Name)
	}
	return names
}
