//go:build release

package seam

import (
	"context"

	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/admin"
	"github.com/ticklane/ticklane/ticker"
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

// FirstRules returns some of a group's, if it has any.
func FirstRules(ctx context.Context, topic *shard.Topic, group string) ([]ticker.Rule, error) {
	rules, _, err := live.Rules(ctx, topic, group, live.Cursor{}, 10)
	return rules, err
}
