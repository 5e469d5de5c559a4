package migrate

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/ticklane/ticklane/shard/internal/fault"
)

// upgradeStreams converts the streams that the groups copy to. Each is a topic, though its user may never have
// thought of it as one. If it has groups of its own, the user knows, and is left to choose their time and settings.
func (u *upgrade) upgradeStreams(ctx context.Context, family []*topic) error {
	for _, name := range u.streamsOf(family) {
		err := u.upgradeStream(ctx, name)
		if err != nil && !errors.Is(err, fault.ErrNotFound) {
			return fmt.Errorf("stream %q: %w", name, err)
		}
	}
	return nil
}

func (u *upgrade) streamsOf(family []*topic) (names []string) {
	for _, output := range family[1:] {
		for _, g := range output.groups {
			if name, copies := u.app.Stream(g.name); copies {
				names = append(names, name)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (u *upgrade) upgradeStream(ctx context.Context, name string) error {
	stream := &upgrade{rdb: u.rdb, name: name, app: u.app}
	family, err := stream.family(ctx)
	switch {
	case err != nil:
		return err
	case family[0].format() >= Newest: // its last steps may have been interrupted
		return stream.takeSteps(ctx)
	case len(family[0].groups) > 0:
		u.StreamsLeft = append(u.StreamsLeft, name)
		return nil
	}
	u.Streams = append(u.Streams, name)
	return stream.takeSteps(ctx)
}
