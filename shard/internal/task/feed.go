package task

import (
	"cmp"
	"time"

	"github.com/ticklane/ticklane/shard/internal/topology"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

// A Feed gathers, from the parts of a topic, when it was last published to.
type Feed struct{ last, now wire.Micros }

// Add enters what another part knows.
func (f *Feed) Add(g Feed) { f.last, f.now = max(f.last, g.last), max(f.now, g.now) }

// Last returns when that was, or zero if no record is known.
func (f *Feed) Last() time.Time {
	if f.last == 0 {
		return time.Time{}
	}
	return f.last.Time()
}

// Silence returns the time since Last, or else since the topic was created.
func (f *Feed) Silence(t *topology.Topic) time.Duration {
	return time.Duration(max(0, f.now-cmp.Or(f.last, wire.MicrosOf(t.Created())))) * time.Microsecond
}
