//go:build release

package seam

import (
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/admin"
	"github.com/ticklane/ticklane/ticker/live"
)

// A Pass applies ticks one after another, in memory. The harness uses its Add and Quotes.
type Pass = live.Pass

type (
	topicAdmin = admin.Admin
	retention  = admin.Retention
)

var (
	newPass   = live.NewPass
	openAdmin = admin.Open
)

// Offset returns how many of its shard's records a commit has finished.
func Offset(c shard.Commit) uint64 { return c.Last.Minor }
