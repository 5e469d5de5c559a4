// Package bench measures the ways to move ticks through Redis side by side, and
// checks the results of every run. It makes no promise of stability to importers
// outside this repository.
//
// A [Driver] takes a plan of steps, gives each run to a [Runner], and collects a
// [Report]. [Measure] runs them in this process, for ticklane bench and
// bench/peers. The scripts update-docs and compare give each run a process of
// its own, which may be a build of the last release.
//
// Its Go benchmarks measure single features, and the built binary. Each
// starts a private Redis, checks its own results, and is meant to run once:
//
//	go test ./bench -run '^$' -bench . -benchtime 1x
package bench
