//go:build !release

package rows

import (
	"time"

	"github.com/ticklane/ticklane/shard"
)

func linger(d time.Duration) []shard.TopicOption { return []shard.TopicOption{shard.WithLinger(d)} }
