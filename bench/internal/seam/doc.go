// Package seam holds every use of ticklane's API that may differ between this
// tree and the last release, so that the same harness can drive both.
//
// Only what does differ is in tree.go. Its twin release.go has the same names, is
// chosen by the build tag "release", and compiles only through bench/build. It
// is written against the last commit in .ci/releases, and becomes a copy of
// tree.go when a release is added. The rivals are never built against the
// release, so symbol.go needs no twin.
//
// Outside this package, the worker's code must compile against both. It keeps
// to what programs use, such as shard.Consume, live.Evaluate and ticker.Tick.
package seam
