//go:build unix

package library_test

import (
	"testing"

	"github.com/redis/go-redis/v9"
	"go.uber.org/zap"

	"github.com/ticklane/ticklane/integration/internal/tally"
	"github.com/ticklane/ticklane/integration/localredis/redistest"
)

func TestCommitThatIsDeniedXADDLandsWholeLater(t *testing.T) {
	inModes(t, []mode{ordered, competing}, func(t *testing.T, m mode) {
		addr := redistest.RealAddr(t)
		r := newRig(t, redistest.Client(t, addr), m, 1)
		addUser(t, addr, "~* &* +@all")
		r.supervise(r.open(r.connect(&redis.Options{Addr: addr, Username: user, Password: password})), tally.Handle)
		r.publish(0, 100)
		r.AwaitCaughtUp()

		r.must(r.rdb.ACLSetUser(t.Context(), user, "-xadd").Err())
		r.publishIntoTrouble(100, 200)
		r.must(r.rdb.ACLSetUser(t.Context(), user, "+xadd").Err())
		r.publish(200, 300)
		r.wantClean(300)
	})
}

func TestCommitToAnOutputOfTheWrongTypeLandsWholeLater(t *testing.T) {
	inModes(t, []mode{ordered, competing}, func(t *testing.T, m mode) {
		r := newRig(t, redistest.Client(t, redistest.RealAddr(t)), m, 1)
		output := r.logKey(r.storedKey(tally.Topic+"/"+tally.Group+"/*:head"), 0)
		r.must(r.rdb.Set(t.Context(), output, "no stream", 0).Err())
		r.supervise(r.topic, tally.Handle)

		r.publishIntoTrouble(0, 100)
		r.must(r.rdb.Del(t.Context(), output).Err())
		r.publish(100, 200)
		r.wantClean(200)
	})
}

// publishIntoTrouble publishes, and returns once the log or the status tells of a failure.
func (r *rig) publishIntoTrouble(from, to int) {
	r.Helper()
	r.publish(from, to)
	redistest.Eventually(r, "a commit has failed", func() bool {
		status, _ := r.admin.Status(r.Context(), tally.Group) // the fault may fail this too
		return status.Waiting != "" || status.Halted != "" ||
			r.logs.FilterLevelExact(zap.WarnLevel).Len()+r.logs.FilterLevelExact(zap.ErrorLevel).Len() > 0
	})
}
