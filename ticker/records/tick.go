package records

import (
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/ticker"
)

// TickOptions returns those of a tick's record, which carry its event ID.
func TickOptions(t *ticker.Tick) []shard.RecordOption {
	if t.EventID == "" {
		return nil
	}
	return []shard.RecordOption{shard.WithIdempotencyKey(t.EventID)}
}
