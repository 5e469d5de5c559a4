package store

import (
	"cmp"
	"time"

	"github.com/ticklane/ticklane/shard/internal/wire"
)

// A Feed gathers, from the parts of a topic, when it was last published to.
type Feed struct{ last, watched, now wire.Micros }

func readFeed(meta map[string]string) Feed {
	return Feed{last: wire.Micros(number(meta["sealed_fed"])), watched: wire.Micros(number(meta["watched"]))}
}

// Add enters what another part knows.
func (f *Feed) Add(g Feed) {
	f.last, f.watched, f.now = max(f.last, g.last), max(f.watched, g.watched), max(f.now, g.now)
}

// Last returns when that was, or zero if no record is known.
func (f *Feed) Last() time.Time {
	if f.last == 0 {
		return time.Time{}
	}
	return time.UnixMicro(int64(f.last))
}

// Silence returns the time since Last, or else since the topic was created or first looked at.
func (f *Feed) Silence() time.Duration {
	return time.Duration(max(0, f.now-cmp.Or(f.last, f.watched, f.now))) * time.Microsecond
}
