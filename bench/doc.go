// Package bench holds the benchmarks behind the figures in docs/performance.md.
// Each starts a private Redis, checks its own results, and is meant to run once:
//
//	go test ./bench -run '^$' -bench . -benchtime 1x
package bench
