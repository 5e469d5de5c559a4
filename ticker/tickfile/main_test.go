package tickfile

import (
	"cmp"
	"flag"
	"os"
	"testing"
)

// TestMain fixes the seed of the properties, unless RAPID_SEED or -rapid.seed gives another.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", cmp.Or(os.Getenv("RAPID_SEED"), "1")); err != nil {
		panic(err)
	}
	m.Run()
}
