package live

import (
	"cmp"
	"context"

	"go.uber.org/zap"

	"github.com/ticklane/ticklane/shard"
)

// HasMapping reports whether a topic has a stored mapping, and so is known to hold ticks.
func HasMapping(ctx context.Context, topic *shard.Topic) (bool, error) {
	_, found, err := topic.Settings("").Get(ctx, mappingSetting)
	return found, err
}

// WithTicks is for a member with a handler of its own. It stores or checks m as [Evaluate] does, and
// calls run with the option that makes ticks of plain entries, by the topic's present mapping.
func WithTicks(ctx context.Context, topic *shard.Topic, m Mapping, log *zap.Logger, run func(decoder shard.Option) error) error {
	return withEntries(ctx, topic, m, cmp.Or(log, zap.NewNop()), nil, run)
}
