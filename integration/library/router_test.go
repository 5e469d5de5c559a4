//go:build unix

package library_test

import (
	"testing"
	"time"

	"github.com/ticklane/ticklane/integration/internal/tally"
	"github.com/ticklane/ticklane/integration/localredis/redistest"
	"github.com/ticklane/ticklane/shard"
)

func TestRouterDiesAfterWritingToHalfOfTheSlots(t *testing.T) {
	t.Parallel()
	addr := redistest.Addr(t)
	r := newRig(t, redistest.Client(t, addr), routed, 4, shard.WithSlots(4))
	// Slots without room hold the router at the point where it is to die.
	for _, head := range r.heads()[:2] {
		r.must(r.rdb.HSet(t.Context(), head, "keep", -1<<30).Err())
	}
	r.publish(0, 300)
	topic, link := r.behindLink(addr)
	router := r.join(topic, tally.Handle, shard.WithGrace(time.Second))
	redistest.Eventually(t, "two shards have records", func() bool { return len(r.slotKeys("log:*")) == 2 })
	link.Cut()
	r.must(router.stop())

	r.must(r.admin.Retain(t.Context(), r.admin.Retention()))
	r.publish(300, 1000) // so that the successor's frames end elsewhere
	r.drain()
	r.wantClean(1000)
}
