// Package bench measures the ways to move ticks through Redis side by side, and
// checks the results of every run. It serves the command ticklane bench and the
// module bench/peers, and makes no promise of stability to other importers.
//
// The script update-docs takes the published figures, and compare sets one row beside the release's.
//
// Its Go benchmarks are behind the other figures in docs/performance.md. Each
// starts a private Redis, checks its own results, and is meant to run once:
//
//	go test ./bench -run '^$' -bench . -benchtime 1x
package bench
