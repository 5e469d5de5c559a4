//go:build unix

package library_test

import (
	"slices"
	"sync"
	"testing"

	"github.com/ticklane/ticklane/integration/internal/tally"
	"github.com/ticklane/ticklane/integration/localredis/redistest"
)

// A checkpoint that belongs to no group would keep the log from being trimmed, for good.
func TestMemberThatJoinsDuringADeletionLeavesNoCheckpoint(t *testing.T) {
	t.Parallel()
	addr := redistest.RealAddr(t)
	r := newRig(t, redistest.Client(t, addr), ordered, 1)
	hasCheckpoint := func() bool { return len(r.slotKeys("group:"+tally.Group+":*progress")) > 0 }
	var joining sync.Once
	ops := r.interposedAdmin(addr, func() error {
		if !hasCheckpoint() {
			joining.Do(func() { _ = drainAs[tally.State](r, tally.Group) }) // it may be refused
		}
		return nil
	})
	r.must(ops.DeleteGroup(t.Context(), tally.Group))

	groups, err := r.admin.Groups(t.Context())
	r.must(err)
	if hasCheckpoint() && !slices.Contains(groups, tally.Group) {
		t.Error("the group is gone, but its checkpoint is not")
	}
}
