// Worker runs one job. The script bench/build compiles it against this tree and against the release.
package main

import (
	"github.com/ticklane/ticklane/bench/internal/job"
	"github.com/ticklane/ticklane/bench/internal/rows"
)

func main() { job.Serve(rows.All) }
