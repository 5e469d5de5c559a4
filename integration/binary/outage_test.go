//go:build unix

package binary_test

import (
	"syscall"
	"testing"

	"github.com/ticklane/ticklane/integration/localredis/redistest"
)

// inModes runs a test with the flags of each mode's member and publisher.
func inModes(t *testing.T, test func(t *testing.T, evaluate, generate string)) {
	t.Parallel()
	for mode, generate := range map[string]string{"ordered": "", "competing": "--plain"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			test(t, "--mode "+mode, "generate --rate 1000 "+generate)
		})
	}
}

// The link is silent, and no read from it ever times out, so only --grace can end a wait.
func TestSIGTERMEndsProcessesWhileRedisIsUnreachable(t *testing.T) {
	inModes(t, func(t *testing.T, evaluate, generate string) {
		r := newRig(t, evaluate)
		link := redistest.NewLink(t, r.addr)
		flags := " --grace 1s --redis redis://" + link.Addr + "?read_timeout=1h&dial_timeout=1h"
		member, load := r.join("pod-1", evaluate+flags), r.start(generate+flags)
		r.AwaitProgress(100)
		link.Stall()

		member.Signal(syscall.SIGTERM)
		load.Signal(syscall.SIGTERM)
		load.Wait(1)
		r.wantText(load.Stderr(), "within --grace (1s)")
		// A starved process can miss its own deadline, just inside the grace. Then it says so.
		if member.End() != 0 {
			r.wantText(member.Stderr(), "within --grace (1s)")
		}
	})
}

func TestVanishedTopicEndsProcessesWithStatus1(t *testing.T) {
	inModes(t, func(t *testing.T, evaluate, generate string) {
		r := newRig(t, evaluate)
		member, load := r.join("pod-1", evaluate), r.start(generate)
		r.AwaitProgress(100)
		r.must(r.rdb.FlushAll(t.Context()).Err())
		member.Wait(1)
		load.Wait(1)
		r.wantText(member.Stderr(), "data was lost")
		r.wantText(load.Stderr(), "data was lost")
	})
}
