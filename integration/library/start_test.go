//go:build unix

package library_test

import (
	"testing"
	"time"

	"github.com/ticklane/ticklane/integration/localredis/redistest"
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/control"
)

func TestNilHandlerIsRefused(t *testing.T) {
	inModes(t, []mode{ordered, competing}, func(t *testing.T, m mode) {
		r := newRig(t, redistest.Client(t, redistest.Addr(t)), m, 1)
		if err := r.join(r.topic, nil, shard.Drain()).wait(); err == nil {
			t.Error("Consume took a nil handler")
		}
	})
}

func TestStartBeforeWhatIsRetainedIsWarnedOf(t *testing.T) {
	inModes(t, []mode{ordered, routed, competing}, func(t *testing.T, m mode) {
		const warning = "no longer retained"
		r := newRig(t, redistest.Client(t, redistest.RealAddr(t)), m, 2)
		from := shard.From(time.Now().Add(-time.Hour))
		r.publish(0, 100)
		r.drain()
		r.must(drainAs[struct{}](r, "early", from))
		if r.logged(warning) {
			t.Error("a group that got every record was warned")
		}

		r.must(r.admin.Retain(t.Context(), control.Retention{Age: 0, Bytes: 1 << 20}))
		_, err := r.admin.TrimPlain(t.Context())
		r.must(err)
		r.publish(100, 200)
		r.must(drainAs[struct{}](r, "late", from))
		r.awaitLog("warn", warning)
	})
}

func TestCompetingMemberStartsOnAFullServer(t *testing.T) {
	t.Parallel()
	r := newRig(t, redistest.Client(t, redistest.Process(t, "--maxmemory-policy", "noeviction").Addr), competing, 1)
	r.publish(0, 100)
	r.must(r.rdb.ConfigSet(t.Context(), "maxmemory", "1").Err())
	r.drain()
	r.wantClean(100)
	r.must(drainAs[struct{}](r, "newcomers"))
}
