package coordinator

import (
	"slices"
	"strings"
	"testing"

	"github.com/ticklane/ticklane/coordinator/transport"
	"github.com/ticklane/ticklane/integration/localredis/redistest"
)

// The model is held to the same answers as the scripts, repeats included.
func TestBackendsAnswerRepeatsAlike(t *testing.T) {
	t.Parallel()
	rdb, cfg, model := newServer(t), testConfig(1, longTTL), newModel(1, longTTL)
	for name, connect := range map[string]func(id string) backend{
		"redis": func(id string) backend { return &redisBackend{client: transport.Wrap(rdb), cfg: cfg, id: id} },
		"model": func(id string) backend { return model.connect(id, 1) },
	} {
		t.Run(name, func(t *testing.T) {
			ctx, a, b := t.Context(), connect("a"), connect("b")
			hold := func(who backend, request leaseRequest, want int64) {
				t.Helper()
				request.shard = shardOf(0)
				for range 2 {
					var got []int64
					err := who.hold(ctx, []leaseRequest{request}, func(r leaseReply) { got = append(got, r.epoch) })
					if err != nil || !slices.Equal(got, []int64{want}) {
						t.Fatalf("answer = %v, %v; want %d", got, err, want)
					}
				}
			}
			beat := func(who backend, id string, listed bool, members int) {
				t.Helper()
				if r, err := who.beat(ctx, Member{ID: id}); err != nil || r.listed != listed || len(r.members) != members {
					t.Fatalf("reply = %+v, %v; want listed %v and %d members", r, err, listed, members)
				}
			}
			hold(a, leaseRequest{token: "a1"}, 1)
			hold(a, leaseRequest{token: "a1", renewal: true}, 1)
			hold(b, leaseRequest{token: "b1"}, taken)
			hold(a, leaseRequest{token: "a2"}, 2)
			hold(a, leaseRequest{token: "a1", renewal: true}, notHeld)
			must(t, b.release(ctx, "a", byPool([]Shard{shardOf(0)})))
			hold(a, leaseRequest{token: "a2", renewal: true}, notHeld)
			hold(a, leaseRequest{renewal: true}, notHeld)
			hold(b, leaseRequest{token: "b1"}, 3)
			must(t, b.release(ctx, "a", byPool([]Shard{shardOf(0)})))
			hold(a, leaseRequest{token: "a2", renewal: true}, taken)

			beat(a, "a", false, 1)
			beat(a, "a", true, 1)
			beat(b, "b", false, 2)
			for range 2 {
				must(t, b.remove(ctx, "a"))
				beat(b, "b", true, 1)
			}
			beat(a, "a", false, 2)
		})
	}
}

func TestRenewingAPoolCostsTheSameAtAnySize(t *testing.T) {
	t.Parallel()
	rdb := redistest.Client(t, redistest.RealAddr(t))
	requests, won := make([]leaseRequest, 1024), 0
	for s := range requests {
		requests[s] = leaseRequest{shard: Shard{"pool", s}, token: "token"}
	}
	b := &redisBackend{client: transport.Wrap(rdb), cfg: testConfig(0, longTTL), id: "a"}
	must(t, b.hold(t.Context(), requests, func(r leaseReply) { won += int(r.epoch) }))
	if writes := redistest.Info(t, rdb, "Commandstats", "cmdstat_hset"); won != 1024 || !strings.HasPrefix(writes, "calls=1,") {
		t.Errorf("won %d leases with HSET %s; want 1024 with one", won, writes)
	}
}
