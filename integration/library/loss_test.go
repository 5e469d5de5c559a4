//go:build unix

package library_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/ticklane/ticklane/integration/internal/audit"
	"github.com/ticklane/ticklane/integration/internal/tally"
	"github.com/ticklane/ticklane/integration/localredis/redistest"
	"github.com/ticklane/ticklane/shard"
)

func TestForeignMaxLenIsCountedAndLogged(t *testing.T) {
	inModes(t, []mode{ordered, routed, competing}, func(t *testing.T, m mode) {
		for _, kept := range []int{3, 0} {
			t.Run(fmt.Sprint("MAXLEN ", kept), func(t *testing.T) {
				r := newRig(t, redistest.Client(t, redistest.RealAddr(t)), m, 1)
				r.series.Keys = 1
				r.publish(0, 5)
				r.drain()
				var gaps []audit.Finding
				for i := 5; i < 15; i++ {
					r.publish(i, i+1)
					if i < 15-kept {
						gaps = append(gaps, audit.Finding{Kind: audit.Gap, Key: "k0", Number: uint64(i + 1)})
					}
				}
				stream := tally.Topic
				if m.publishing == nil {
					stream = r.logKey(r.heads()[0], 0)
				}
				r.must(r.rdb.XTrimMaxLen(t.Context(), stream, int64(kept)).Err())
				if got := r.Status().Lag; got != 10 {
					t.Errorf("lag = %d while the loss is not yet counted, want 10", got)
				}

				r.drain()
				r.awaitLog("error", "data was lost")
				if got := r.Status().Lost; got != int64(len(gaps)) {
					t.Errorf("the status counts %d lost records, want %d", got, len(gaps))
				}
				r.publish(15, 20)
				r.drain()
				r.wantClean(20, gaps...)
			})
		}
	})
}

func TestVanishedTopicEndsMembersAndPublishers(t *testing.T) {
	inModes(t, []mode{ordered, competing}, func(t *testing.T, m mode) {
		for name, replaced := range map[string]bool{"flushed": false, "replaced": true} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				addr := redistest.Addr(t)
				r := newRig(t, redistest.Client(t, addr), m, 4)
				topic, link := r.behindLink(addr)
				member, pub := r.join(topic, tally.Handle), r.publisher(r.topic)
				r.must(r.send(pub, 0, 100))
				r.AwaitCaughtUp()

				if replaced {
					link.Cut() // so that the member never sees the server empty
				}
				r.must(r.rdb.FlushAll(t.Context()).Err())
				if replaced {
					r = newRig(t, r.rdb, m, 4)
					r.publish(0, 150)
					link.Heal()
				}

				if err := r.send(pub, 100, 200); !errors.Is(err, shard.ErrLost) {
					t.Errorf("the publisher's error = %v, want ErrLost", err)
				}
				if err := member.wait(); !errors.Is(err, shard.ErrLost) {
					t.Errorf("the member's error = %v, want ErrLost", err)
				}
				if replaced {
					r.drain()
					r.wantClean(150)
				}
			})
		}
	})
}
