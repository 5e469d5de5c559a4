package coordinator

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"go.uber.org/goleak"

	"github.com/ticklane/ticklane/coordinator/transport"
	"github.com/ticklane/ticklane/integration/localredis/redistest"
)

func newServer(t *testing.T) *redis.Client { return redistest.Client(t, redistest.Addr(t)) }

func TestANewcomerTakesItsShareAndNothingElseMoves(t *testing.T) {
	t.Parallel()
	f := newFleet(t, newServer(t), 16, longTTL)
	f.cfg.Name = "twin"
	f.join(f.rdb)
	f.join(f.rdb)
	before := f.settle(8, 8)
	calls := len(f.history())

	f.join(f.rdb)
	f.settle(5, 5, 6)
	f.awaitBeats(3)
	moved := f.history()[calls:]
	if len(moved) != 5 || slices.ContainsFunc(moved, func(l Lease) bool { return slices.Contains(before, l.Member) }) {
		t.Errorf("new calls of Work: %v; want 5, all in the newcomer", moved)
	}
	holders, err := holdersOf(t, f.rdb, f.cfg)
	if err != nil || slices.ContainsFunc(holders, func(h Holder) bool { return h.Name != "twin" }) {
		t.Errorf("holders = %v, %v; want all named twin", holders, err)
	}
}

func TestAMemberWithoutShardsIsSeen(t *testing.T) {
	t.Parallel()
	f := newFleet(t, newServer(t), 1, longTTL)
	f.join(f.rdb)
	f.settle(1)
	f.join(f.rdb)
	f.settle(0, 1)
	f.awaitBeats(3)
	if calls := f.history(); len(calls) != 1 {
		t.Errorf("calls of Work: %v; want the first alone", calls)
	}
}

func TestStoppingHandsOverWithoutWaitingForTheLease(t *testing.T) {
	t.Parallel()
	f := newFleet(t, newServer(t), 4, longTTL)
	stop := f.joinWith(f.rdb, func(_ context.Context, lease Lease) error {
		<-lease.Handover
		if token := storedToken(t, f.rdb, lease.Shard); token != lease.Token {
			t.Errorf("during the handover the token is %q, want %q", token, lease.Token)
		}
		return nil
	})
	f.join(f.rdb)
	f.settle(2, 2)
	stop()
	f.settle(4)
}

func TestWorkThatReturnsGetsAFreshLease(t *testing.T) {
	t.Parallel()
	f := newFleet(t, newServer(t), 1, longTTL)
	f.joinWith(f.rdb, func(ctx context.Context, lease Lease) error {
		if lease.Epoch == 1 {
			return nil
		}
		return serveUntilTold(ctx, lease)
	})
	redistest.Eventually(t, "Work is called again", func() bool { return len(f.history()) == 2 })
	first, second := f.history()[0], f.history()[1]
	stored := storedToken(t, f.rdb, shardOf(0))
	if second.Token == first.Token || second.Token != stored || second.Epoch != 2 {
		t.Errorf("leases %v and %v, and Redis has token %q", first, second, stored)
	}
}

func TestWorksErrorEndsRunAndLeavesNothingBehind(t *testing.T) {
	rdb, cfg, broken := newServer(t), testConfig(4, longTTL), errors.New("broken")
	must(t, rdb.Ping(t.Context()).Err())
	const peer = "github.com/alicebob/miniredis/v2/server.(*Server).servePeer" // serves each of the client's connections
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent(), goleak.IgnoreAnyFunction(peer), goleak.IgnoreAnyFunction(peer+".func2"))

	err := Run(t.Context(), transport.Wrap(rdb), cfg, func(ctx context.Context, lease Lease) error {
		if lease.Number == 2 {
			return broken
		}
		return serveUntilTold(ctx, lease)
	})
	if !errors.Is(err, broken) {
		t.Errorf("Run = %v, want %v", err, broken)
	}
	if members, err := Members(t.Context(), transport.Wrap(rdb), cfg.Roster); err != nil || len(members) > 0 {
		t.Errorf("members = %v, %v; want none", members, err)
	}
	if holders, err := holdersOf(t, rdb, cfg); !slices.Equal(holders, slices.Repeat([]Holder{{Epoch: 1}}, 4)) {
		t.Errorf("holders = %v, %v; want all free", holders, err)
	}
}

func TestAKeyOfTheWrongTypeEndsRun(t *testing.T) {
	t.Parallel()
	cfg := testConfig(4, longTTL)
	for _, key := range []string{cfg.Roster, shardOf(3).Pool} {
		rdb := newServer(t)
		must(t, rdb.Set(t.Context(), key, "foreign", 0).Err())
		if err := Run(t.Context(), transport.Wrap(rdb), cfg, serveUntilTold); err == nil || !strings.Contains(err.Error(), key) {
			t.Errorf("Run = %v, want an error that names %s", err, key)
		}
		if rdb.Get(t.Context(), key).Val() != "foreign" || storedToken(t, rdb, shardOf(0)) != "" {
			t.Errorf("%s was overwritten, or a lease is still held", key)
		}
	}
}

func TestASilentRedisPutsLeasesInDoubtAndDoesNotHoldUpRun(t *testing.T) {
	t.Parallel()
	addr := redistest.Addr(t)
	link := redistest.NewLink(t, addr)
	patient := redis.NewClient(&redis.Options{Addr: link.Addr, ReadTimeout: -1})
	defer patient.Close()
	f := newFleet(t, redistest.Client(t, addr), 1, time.Second)
	causes := make(chan error, 1)
	stop := f.joinWith(patient, func(ctx context.Context, _ Lease) error {
		link.Stall()
		<-ctx.Done()
		causes <- context.Cause(ctx)
		return ctx.Err()
	})
	if cause := <-causes; !errors.Is(cause, ErrLeaseInDoubt) {
		t.Errorf("cause = %v, want %v", cause, ErrLeaseInDoubt)
	}
	stop()
}

func TestALostReplyToAnAcquireMakesOneLease(t *testing.T) {
	t.Parallel()
	link := redistest.NewLink(t, redistest.Addr(t))
	f := newFleet(t, redistest.Client(t, link.Addr), 4, longTTL)
	swallowed := link.SwallowReply("Acquires or renews")
	f.join(f.rdb)
	<-swallowed
	f.settle(4)
	if calls := f.history(); slices.ContainsFunc(calls, func(l Lease) bool { return l.Epoch != 1 }) {
		t.Errorf("calls of Work: %v; want all at epoch 1", calls)
	}
}

func TestMembersWorkOnAFullServer(t *testing.T) {
	t.Parallel()
	f := newFleet(t, redistest.Client(t, redistest.Process(t, "--maxmemory", "1").Addr), 4, longTTL)
	stop := f.join(f.rdb)
	f.join(f.rdb)
	f.settle(2, 2)
	stop()
	f.settle(4)
}

func TestBadConfigIsRefused(t *testing.T) {
	named := testConfig(1, 0)
	named.Name = strings.Repeat("n", maxName+1)
	for want, cfg := range map[string]Config{
		"a Roster key and Pools": {Roster: "group:members"},
		"at least 100ms":         testConfig(1, time.Millisecond),
		"the limit is 256":       named,
	} {
		if err := Run(t.Context(), nil, cfg, serveUntilTold); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Run = %v, want %q", err, want)
		}
	}
}

func TestPoolsComeAndGo(t *testing.T) {
	t.Parallel()
	f := newFleet(t, newServer(t), 0, longTTL)
	stays, goes, comes := Pool{"stays", 0, 2}, Pool{"goes", 2, 2}, Pool{"comes", 2, 4}
	changed := make(chan struct{})
	f.cfg.Pools = func() ([]Pool, <-chan struct{}) {
		select {
		case <-changed:
			return []Pool{stays, comes}, nil
		default:
			return []Pool{stays, goes}, changed
		}
	}
	f.join(f.rdb)
	f.settle(4)
	close(changed)
	f.settle(6)
	redistest.Eventually(t, "the pool that has gone leaves nothing", func() bool { return f.rdb.Exists(t.Context(), goes.Key).Val() == 0 })
	if calls := f.history(); len(calls) != 8 {
		t.Errorf("calls of Work: %v; want 8, since the first pool is not disturbed", calls)
	}
}
