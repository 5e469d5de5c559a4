//go:build !release

package seam

import (
	"context"

	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/control"
	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/committed"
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

// FirstRules returns some of a group's, if it has any.
func FirstRules(ctx context.Context, topic *shard.Topic, group string) ([]ticker.Rule, error) {
	rules, _, err := committed.Rules(ctx, topic, group, committed.RuleCursor{}, 10)
	return rules, err
}
