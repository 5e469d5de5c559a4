//go:build release

package rows

import (
	"time"

	"github.com/ticklane/ticklane/shard"
)

// The release has no such option.
func linger(time.Duration) []shard.TopicOption { return nil }
