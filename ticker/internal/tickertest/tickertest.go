// Package tickertest has the generators and the exact arithmetic that ticker's tests share.
// Importing it fixes the seed of their properties, unless RAPID_SEED or -rapid.seed gives another.
package tickertest

import (
	"cmp"
	"flag"
	"os"
)

func init() {
	if err := flag.Set("rapid.seed", cmp.Or(os.Getenv("RAPID_SEED"), "1")); err != nil {
		panic(err)
	}
}
