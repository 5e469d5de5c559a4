//go:build !release

package seam

import (
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/control"
	"github.com/ticklane/ticklane/ticker/verify"
)

// A Pass applies ticks one after another, in memory. The harness uses its Add and Quotes.
type Pass = verify.Pass

type (
	topicAdmin = control.Admin
	retention  = control.Retention
)

var (
	newPass   = verify.NewPass
	openAdmin = control.Open
)

// Offset returns how many of its shard's records a commit has finished.
func Offset(c shard.Commit) uint64 { return c.Offset }
