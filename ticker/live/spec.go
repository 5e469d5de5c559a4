package live

import (
	"context"

	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/ticker/mapping"
)

// Spec returns how a topic's plain entries would be read if m replaced its
// mapping, and stores nothing. The topic is nil if it does not exist yet.
func (m Mapping) Spec(ctx context.Context, topic *shard.Topic) (spec mapping.Spec, err error) {
	var stored storedMapping
	if topic != nil {
		text, found, err := topic.Settings("").Get(ctx, mappingSetting)
		if found {
			stored, _, err = decodeMapping(text)
		}
		if err != nil {
			return spec, err
		}
	}
	if stored, err = m.over(stored); err != nil {
		return spec, err
	}
	return mapping.Parse(stored.Fields, stored.Where)
}
