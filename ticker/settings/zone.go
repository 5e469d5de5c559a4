package settings

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/ticklane/ticklane/shard"
)

// zoneSetting is the group's setting that names the zone of its trading days.
const zoneSetting = "ticker.tz"

// LoadZone returns the zone with an IANA name. It refuses "Local", which means
// something else on each machine.
func LoadZone(name string) (*time.Location, error) {
	if name == "" || name == time.Local.String() {
		return nil, errors.New("name a zone, such as Asia/Jakarta or UTC")
	}
	zone, err := time.LoadLocation(name)
	if err != nil {
		return nil, fmt.Errorf("%q is not a zone such as Asia/Jakarta or UTC", name)
	}
	return zone, nil
}

// Zone returns the zone of a group's trading days.
func Zone(ctx context.Context, topic *shard.Topic, group string) (*time.Location, error) {
	name, found, err := topic.Settings(group).Get(ctx, zoneSetting)
	switch {
	case err != nil:
		return nil, err
	case !found:
		return time.UTC, nil
	}
	return LoadZone(name)
}

// IsEvaluator reports whether a member has ever evaluated ticks as a group.
func IsEvaluator(ctx context.Context, topic *shard.Topic, group string) (bool, error) {
	_, found, err := topic.Settings(group).Get(ctx, zoneSetting)
	return found, err
}

// agreeOnZone gives a new group the zone that is asked for, and checks that of another. A nil zone accepts any.
func agreeOnZone(ctx context.Context, topic *shard.Topic, group string, asked *time.Location) error {
	name := asked.String() // "UTC" if nil
	if _, err := LoadZone(name); err != nil {
		return fmt.Errorf("--tz: %w", err)
	}
	stored, err := topic.Settings(group).Init(ctx, zoneSetting, name)
	if err == nil && asked != nil && stored != name {
		return fmt.Errorf("group %q keeps its trading days in %s, not %s: leave out --tz, or use another --group", group, stored, name)
	}
	return err
}
