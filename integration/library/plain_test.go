//go:build unix

package library_test

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/ticklane/ticklane/integration/internal/tally"
	"github.com/ticklane/ticklane/integration/localredis/redistest"
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/admin"
)

// beginAnew replaces the plain stream with one that has a part of the series, under the lowest IDs.
func (r *rig) beginAnew(from, to int) {
	r.Helper()
	_, err := r.rdb.TxPipelined(r.Context(), func(tx redis.Pipeliner) error {
		tx.Del(r.Context(), tally.Topic)
		for i := from; i < to; i++ {
			tx.XAdd(r.Context(), r.entry(fmt.Sprint("1-", i), i))
		}
		return nil
	})
	r.must(err)
}

// entry returns record i of the series as another client would add it.
func (r *rig) entry(id string, i int) *redis.XAddArgs {
	value := binary.AppendUvarint(nil, uint64(i/r.series.Keys+1))
	return &redis.XAddArgs{Stream: tally.Topic, ID: id, Values: []string{"key", r.series.Key(i), "value", string(value)}}
}

func TestPlainStreamBegunAnewShowsAsLagAndIsHandled(t *testing.T) {
	inModes(t, []mode{routed, competing}, func(t *testing.T, m mode) {
		for name, total := range map[string]int{"shorter": 150, "as long": 200, "longer": 250} {
			t.Run(name, func(t *testing.T) {
				r := newRig(t, redistest.Client(t, redistest.RealAddr(t)), m, 2)
				r.publish(0, 100)
				r.drain()
				r.beginAnew(100, total)
				if got := r.Status().Lag; got != int64(total-100) {
					t.Errorf("lag = %d, want the %d new entries", got, total-100)
				}
				r.drain()
				r.wantClean(total)
			})
		}
	})
}

func TestPlainStreamBegunAnewUnderARunningMember(t *testing.T) {
	inModes(t, []mode{routed, competing}, func(t *testing.T, m mode) {
		r := newRig(t, redistest.Client(t, redistest.RealAddr(t)), m, 2)
		r.supervise(r.topic, tally.Handle)
		r.publish(0, 100)
		r.AwaitCaughtUp()
		r.beginAnew(100, 150)
		r.Await("the new entries are handled", func(s admin.Status) bool { return s.Handled >= 150 })
		r.wantClean(150)
	})
}

func TestRedisGroupSetBackDoublesNoEffect(t *testing.T) {
	t.Parallel()
	r := newRig(t, redistest.Client(t, redistest.RealAddr(t)), competing, 1)
	r.join(r.topic, tally.Handle)
	r.publish(0, 100)
	r.AwaitCaughtUp()
	r.must(r.rdb.XGroupSetID(t.Context(), tally.Topic, tally.Group, "0").Err())
	r.publish(100, 200)
	r.Await("as many are handled as were published", func(s admin.Status) bool { return s.Handled >= 200 })
	r.wantClean(200)
}

func TestEntryIDInAnyUnitGivesItsTime(t *testing.T) {
	inModes(t, []mode{routed, competing}, func(t *testing.T, m mode) {
		added := time.Now().Add(-time.Hour).Truncate(time.Millisecond)
		for unit, stamp := range map[string]int64{"ms": added.UnixMilli(), "µs": added.UnixMicro(), "ns": added.UnixNano()} {
			t.Run(unit, func(t *testing.T) {
				r := newRig(t, redistest.Client(t, redistest.RealAddr(t)), m, 1)
				r.must(r.rdb.XAdd(t.Context(), r.entry(fmt.Sprint(stamp, "-0"), 0)).Err())
				if got := r.Status().Age; got.Round(time.Hour) != time.Hour {
					t.Errorf("the status has the age %v, want an hour", got)
				}
				r.must(r.join(r.topic, func(ctx context.Context, rec *shard.Record, s *tally.State) error {
					if !rec.Time().Equal(added) {
						t.Errorf("the record's time is %v, want %v", rec.Time(), added)
					}
					return tally.Handle(ctx, rec, s)
				}, shard.Drain()).wait())
				r.wantClean(1)
			})
		}
	})
}

// Redis 7.0 lists such a consumer only once it is given an entry. Later ones
// list it at once, and the member is then refused in the same words.
func TestForeignConsumerThatHasOnlyBlockedIsLogged(t *testing.T) {
	t.Parallel()
	const warning = "not ticklane's"
	addr := redistest.RealAddr(t)
	rdb := redistest.Client(t, addr)
	r := newRig(t, rdb, competing, 1)
	stranger := redistest.Client(t, addr)
	r.start(func(ctx context.Context) error {
		stranger.XReadGroup(ctx, &redis.XReadGroupArgs{
			Group: tally.Group, Consumer: "stranger", Streams: []string{tally.Topic, ">"}, Count: 1, Block: redistest.Patience,
		})
		return nil
	})
	redistest.Eventually(t, "the stranger waits for an entry", func() bool {
		return slices.ContainsFunc(strings.Split(rdb.ClientList(t.Context()).Val(), "\n"), func(client string) bool {
			return strings.Contains(client, " flags=b ") && strings.Contains(client, " cmd=xreadgroup ")
		})
	})

	r.supervise(r.topic, tally.Handle, shard.WithName("ours"))
	r.Await("the member has joined or was refused", func(s admin.Status) bool {
		return r.logged(warning) || slices.ContainsFunc(s.Members, func(m admin.Member) bool { return m.Name == "ours" })
	})
	r.publish(0, 100)
	r.awaitLog(warning)
}

func TestARouterThatIsStoppedLeavesNoLagBehind(t *testing.T) {
	t.Parallel()
	r := newRig(t, redistest.Client(t, redistest.RealAddr(t)), routed, 2)
	handled := make(chan struct{}, 2)
	member := r.join(r.open(r.rdb), func(ctx context.Context, record *shard.Record, s *tally.State) error {
		defer func() { handled <- struct{}{} }()
		return tally.Handle(ctx, record, s)
	})
	for i := range 2 { // the second comes in the pause after the router's commit of the first
		r.publish(i, i+1)
		<-handled
	}
	r.must(member.stop())
	if s := r.Status(); s.Lag != 0 || s.Handled != 2 {
		t.Errorf("the status is %+v", s)
	}
}
