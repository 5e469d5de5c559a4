package coordinator

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/ticklane/ticklane/coordinator/transport"
	"github.com/ticklane/ticklane/integration/localredis/redistest"
)

// longTTL outlasts any test, so whatever moves under it did not wait for a lease.
const longTTL = time.Hour

// testConfig has pools of up to three shards.
func testConfig(shards int, ttl time.Duration) Config {
	var ps []Pool
	for first := 0; first < shards; first += 3 {
		ps = append(ps, Pool{shardOf(first).Pool, first, min(3, shards-first)})
	}
	return Config{Roster: "group:members", TTL: ttl, Pools: fixed(ps...)}
}

func shardOf(n int) Shard { return Shard{fmt.Sprintf("group:{%d}:leases", n/3), n} }

func fixed(ps ...Pool) func() ([]Pool, <-chan struct{}) {
	return func() ([]Pool, <-chan struct{}) { return ps, nil }
}

func holdersOf(t testing.TB, rdb redis.UniversalClient, cfg Config) ([]Holder, error) {
	ps, _ := cfg.Pools()
	return Holders(t.Context(), transport.Wrap(rdb), ps...)
}

func storedToken(t testing.TB, rdb redis.UniversalClient, s Shard) string {
	token, _, _ := strings.Cut(rdb.HGet(context.WithoutCancel(t.Context()), s.Pool, strconv.Itoa(s.Number)).Val(), " ")
	return strings.TrimPrefix(token, "-")
}

// A fleet runs members on a real server, and records their calls of Work.
type fleet struct {
	t   testing.TB
	rdb redis.UniversalClient
	cfg Config

	mu      sync.Mutex
	calls   []Lease
	running map[string]Lease // by token
}

func newFleet(t testing.TB, rdb redis.UniversalClient, shards int, ttl time.Duration) *fleet {
	return &fleet{t: t, rdb: rdb, cfg: testConfig(shards, ttl), running: map[string]Lease{}}
}

func serveUntilTold(ctx context.Context, lease Lease) error {
	select {
	case <-ctx.Done():
	case <-lease.Handover:
	}
	return nil
}

// join starts a member. The function that it returns stops it and waits.
func (f *fleet) join(rdb redis.UniversalClient) (stop func()) { return f.joinWith(rdb, serveUntilTold) }

func (f *fleet) joinWith(rdb redis.UniversalClient, work Work) (stop func()) {
	ctx, cancel := context.WithCancel(f.t.Context())
	var member sync.WaitGroup
	member.Go(func() {
		err := Run(ctx, transport.Wrap(rdb), f.cfg, func(ctx context.Context, lease Lease) error {
			f.mu.Lock()
			f.calls, f.running[lease.Token] = append(f.calls, lease), lease
			f.mu.Unlock()
			defer func() {
				f.mu.Lock()
				defer f.mu.Unlock()
				delete(f.running, lease.Token)
			}()
			return work(ctx, lease)
		})
		if err != nil {
			f.t.Errorf("Run: %v", err)
		}
	})
	stop = func() {
		cancel()
		member.Wait()
	}
	f.t.Cleanup(stop)
	return stop
}

func (f *fleet) history() []Lease {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.calls)
}

// settle waits until the members hold these numbers of shards, in ascending
// order, and returns each shard's owner.
func (f *fleet) settle(shares ...int) (owners []string) {
	f.t.Helper()
	redistest.Eventually(f.t, fmt.Sprint("members serve ", shares), func() bool {
		members, _ := Members(f.t.Context(), transport.Wrap(f.rdb), f.cfg.Roster)
		holders, err := holdersOf(f.t, f.rdb, f.cfg)
		if err != nil {
			return false
		}
		owners = make([]string, len(holders))
		f.mu.Lock()
		defer f.mu.Unlock()
		for lease := range maps.Values(f.running) {
			if h := holders[lease.Number]; h.Member == lease.Member && h.Epoch == lease.Epoch {
				owners[lease.Number] = lease.Member
			}
		}
		var got []int
		for _, m := range members {
			if ps, _ := f.cfg.Pools(); slices.Equal(pools(ps).places(m), shardsOf(owners, m.ID)) {
				got = append(got, m.Count())
			}
		}
		slices.Sort(got)
		return len(f.running) == len(owners) && slices.Equal(got, shares)
	})
	return owners
}

// awaitBeats waits until every member has sent n more heartbeats.
func (f *fleet) awaitBeats(n int) {
	f.t.Helper()
	for range n {
		before := f.rdb.HGetAll(f.t.Context(), f.cfg.Roster).Val()
		for id, entry := range before {
			redistest.Eventually(f.t, "a member beats", func() bool {
				return f.rdb.HGet(f.t.Context(), f.cfg.Roster, id).Val() != entry
			})
		}
	}
}

// awaitAcquaintance waits until the members have seen each other subscribed on server.
func (f *fleet) awaitAcquaintance(server redis.UniversalClient) {
	f.t.Helper()
	for _, id := range f.rdb.HKeys(f.t.Context(), f.cfg.Roster).Val() {
		channel := f.cfg.Roster + ":" + id
		redistest.Eventually(f.t, "a member subscribes", func() bool {
			return server.PubSubNumSub(f.t.Context(), channel).Val()[channel] == 1
		})
	}
	f.awaitBeats(2)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
