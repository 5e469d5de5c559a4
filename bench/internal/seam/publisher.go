package seam

import (
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/ticker/live"
)

// NewPublisher returns the publisher of a Go program, which sends frames.
func NewPublisher(topic *shard.Topic) *live.Publisher { return live.NewPublisher(topic) }

// NewPlainPublisher returns a publisher that adds an entry of text fields for each tick.
func NewPlainPublisher(topic *shard.Topic) *live.Publisher {
	return live.NewPublisher(topic, live.Plain())
}
