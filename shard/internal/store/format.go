package store

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"
)

// Publishers look at the format in a topic's meta, and it is 1 for good. What members
// write has a format of its own. In format 2 the rosters have new keys, and the old
// ones have the wrong type, so that a member which knows only format 1 cannot join.
const (
	publishersFormat = 1
	// Format is the newest, and that of a new topic.
	Format = 2

	formatField = "members_format"
)

var (
	upgradeScript = newScript("upgrade")
	excludeScript = newScript("exclude")
)

// ErrOldFormat is a feature that a topic's format has no place for.
var ErrOldFormat = errors.New("the topic is stored in format 1; stop the members of older builds, and run ticklane upgrade")

// Format returns the newest format in which any copy of t has seen the topic.
func (t *Topic) Format() int { return int(t.seen.format.Load()) }

func (t *Topic) sawFormat(stored string) {
	if n := max(1, number(stored)); n > t.seen.format.Load() {
		t.seen.format.Store(n)
	}
}

// byFormat chooses between the part of format 1 and the one that replaces it.
func (t *Topic) byFormat(old, now string) string {
	if t.Format() == 1 {
		return old
	}
	return now
}

// RequireFormat returns ErrOldFormat unless the topic is in the newest format by now.
func (t *Topic) RequireFormat(ctx context.Context) error {
	if t.Format() < Format {
		if _, err := t.Reload(ctx); err != nil {
			return err
		}
	}
	if t.Format() < Format {
		return ErrOldFormat
	}
	return nil
}

// CheckFormat refuses a member that could not read what others have written.
func (t *Topic) CheckFormat() error {
	if t.Format() > Format {
		return fmt.Errorf("it is stored in format %d, and the members of this build know only up to %d", t.Format(), Format)
	}
	return nil
}

// oldRoster returns where a member of format 1 lists itself.
func (g *Group) oldRoster() string {
	if g.Competing {
		return g.Task(Plain).key(partOldConsumers)
	}
	return g.space().key(partOldRoster)
}

// ExcludeOld keeps the members of format 1 out of g and the router, if the topic is past that.
func (g *Group) ExcludeOld(ctx context.Context) error { return g.Topic.excludeOld(ctx, g.oldRoster()) }

func (t *Topic) excludeOld(ctx context.Context, rosters ...string) error {
	if t.Format() == 1 {
		return nil
	}
	return t.run(ctx, excludeScript.call(append([]string{t.home.key(partMeta), t.Router().key(partOldRoster)}, rosters...), t.id))
}

// Upgrade moves t and its outputs to the newest format, all at once, unless a member
// of an older build is live. It reports whether there was anything to do.
func (t *Topic) Upgrade(ctx context.Context) (upgraded bool, err error) {
	for {
		c, err := t.upgradeCall(ctx)
		if err != nil || len(c.Keys) == 0 {
			return false, err
		}
		if err := t.runDurably(ctx, c); !errors.Is(err, ErrResharding) { // or else a group has come meanwhile
			return err == nil, err
		}
	}
}

func (t *Topic) upgradeCall(ctx context.Context) (*Call, error) {
	family, err := t.Family(ctx)
	if err != nil {
		return nil, err
	}
	c := upgradeScript.call(nil, formatField, strconv.Itoa(Format))
	for _, f := range family {
		if f.Format() >= Format {
			continue
		}
		groups, err := f.Groups(ctx)
		if err != nil {
			return nil, err
		}
		c.Args.add("topic", c.declare(f.home.keys(partMeta, partGroups)...), len(groups))
		for _, g := range groups {
			if g.Competing {
				c.Args.add("consumers", c.declare(g.oldRoster(), g.Task(Plain).key(partConsumers)), g.Name)
				continue
			}
			for _, generation := range f.between(g.Topic.generation, math.MaxInt) {
				c.Args.add("roster", c.declare(g.In(generation).oldRoster()), g.Name)
			}
		}
		c.Args.add("roster", c.declare(f.Router().key(partOldRoster)), "the router")
	}
	return c, nil
}
