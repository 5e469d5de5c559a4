package control

import (
	"context"

	"github.com/ticklane/ticklane/shard/internal/log"
)

// Published reports whether the topic has any record of a source.
func (a *Admin) Published(ctx context.Context, source string) (bool, error) {
	return log.HasMarks(ctx, a.topic, source)
}

// Notes returns what publishers have noted under some names about their sources, and "" where there is nothing.
func (a *Admin) Notes(ctx context.Context, names []string) ([]string, error) {
	return log.ReadNotes(ctx, a.topic, names)
}

// SetNotes stores all of up to 2,000 notes, or none. They last as long as the topic.
func (a *Admin) SetNotes(ctx context.Context, notes map[string]string) error {
	return log.WriteNotes(ctx, a.topic, notes)
}
