//go:build unix

package binary_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ticklane/ticklane/integration/internal/audit"
	"github.com/ticklane/ticklane/integration/internal/fleet"
	"github.com/ticklane/ticklane/integration/internal/tally"
	"github.com/ticklane/ticklane/integration/localredis/redistest"
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/admin"
)

func TestRecordThatKillsItsProcessIsSingledOut(t *testing.T) {
	t.Parallel()
	const records, maxDeaths = 200, 8
	ctx, series := t.Context(), tally.Series{Prefix: "k", Keys: 40}
	r := &rig{TB: t, addr: redistest.RealAddr(t)}
	r.rdb = redistest.Client(t, r.addr)
	orders, err := shard.Open(ctx, r.rdb, tally.Topic, shard.WithShards(4))
	r.must(err)
	r.must(tally.Prepare(ctx, orders))
	pub := orders.NewPublisher()
	r.must(series.Enqueue(ctx, pub, 0, records))
	r.must(pub.Close(ctx))

	// Like a supervisor, this keeps two members running.
	counter := fleet.Counter{Redis: fleet.At(r.addr), Lease: time.Second}
	counter.Poison.Key, counter.Poison.Number = "k7", 3
	var members []*fleet.Process
	deaths := 0
	fleet.Watch(t, r.rdb, tally.Topic, tally.Group).Await("only the poisoned key is left", func(s admin.Status) bool {
		members = slices.DeleteFunc(members, func(p *fleet.Process) bool {
			dead := p.Exited()
			if dead {
				p.Wait(fleet.Poisoned)
				deaths++
			}
			return dead
		})
		for len(members) < 2 {
			counter.Name = fmt.Sprint("pod-", deaths+len(members))
			members = append(members, fleet.Start(t, counter.Command(t)))
		}
		return s.Held == 1 && s.Handled == records-3 || deaths > maxDeaths
	})
	t.Logf("it killed %d members", deaths)
	if deaths > maxDeaths {
		t.Fatalf("want at most %d", maxDeaths)
	}

	dead := r.run("dead list --format json --topic " + tally.Topic + " --group " + tally.Group)
	r.wantText(dead, `"key":"k7"`, "the process died")
	if strings.Count(dead, "\n") != 1 {
		t.Errorf("want one dead letter, got:\n%s", dead)
	}
	found, err := audit.Check(ctx, r.rdb, tally.Topic, tally.Group, series.Sent(records))
	r.must(err)
	if got, want := fmt.Sprint(found), "[gap at k7 #3 gap at k7 #4 gap at k7 #5]"; got != want {
		t.Errorf("the audit found %s, want %s", got, want)
	}
	for _, p := range members {
		if p.Exited() {
			t.Errorf("a member died after the record was set aside: %v", p)
		}
	}
}
