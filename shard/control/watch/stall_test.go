package watch

import (
	"context"
	"strings"
	"sync"
	"testing"

	"github.com/ticklane/ticklane/integration/localredis/redistest"
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/admin"
	"github.com/ticklane/ticklane/shard/control"
)

func TestAStallShowsInTheMetricsAndInReadiness(t *testing.T) {
	ctx, rdb := t.Context(), redistest.Client(t, redistest.RealAddr(t))
	topic, err := shard.Open(ctx, rdb, "t", shard.WithShards(1))
	must(t, err)
	ops, err := control.Open(ctx, rdb, "t")
	must(t, err)
	drain := func() {
		must(t, shard.Consume(ctx, topic, "g", func(context.Context, *shard.Record, *struct{}) error { return nil }, shard.Drain()))
	}
	m := New("t", "g", func(context.Context) (*control.Admin, error) { return ops, nil })
	m.Member("record")
	want := func(stalled, unready string) {
		t.Helper()
		if line := `ticklane_stalled{group="g",topic="t"} ` + stalled; !strings.Contains(scrape(m), line) {
			t.Errorf("found no %s", line)
		}
		if err := m.ready(ctx); (err == nil) != (unready == "") || err != nil && !strings.Contains(err.Error(), unready) {
			t.Errorf("readiness is %v, want %q", err, unready)
		}
	}
	drain()
	want("0", "")

	// An entry has waited for years, and the router's last commit was as long ago.
	must(t, rdb.Do(ctx, "XADD", "t", "1500000000000-0", "key", "k", "value", "v").Err())
	for _, key := range rdb.Keys(ctx, "*:router:progress").Val() {
		must(t, rdb.HSet(ctx, key, "committed", 1).Err())
	}
	want("1", "the router: no member owns it")

	must(t, ops.PauseGroup(ctx, "g", true))
	want("1", "")
	must(t, ops.PauseGroup(ctx, "g", false))
	drain()
	want("0", "")
}

func TestAMemberIsUnreadyOnlyForItsOwnStall(t *testing.T) {
	stalled := admin.Figures{Stalled: "for a reason"}
	m := &Monitor{owned: new(sync.Map)}
	m.owned.Store(0, true)
	for _, c := range []struct {
		router, mine, theirs admin.Figures
		routerOwner          string
		want                 bool
	}{{mine: stalled, want: true}, {theirs: stalled}, {router: stalled, routerOwner: "me", want: true}, {router: stalled, routerOwner: "other"}} {
		s := admin.Status{
			Figures: stalled, Router: admin.Shard{Shard: -1, Owner: c.routerOwner, Figures: c.router},
			Shards: []admin.Shard{{Owner: "me", Figures: c.mine}, {Shard: 1, Owner: "other", Figures: c.theirs}},
		}
		if m.sharesInStall(s) != c.want {
			t.Errorf("%+v: unready is %v", c, !c.want)
		}
	}
}
