//go:build unix

package binary_test

import (
	"strings"
	"testing"

	"github.com/ticklane/ticklane/integration/internal/fleet"
	"github.com/ticklane/ticklane/integration/localredis/redistest"
	"github.com/ticklane/ticklane/shard/admin"
)

func TestBehindAProxyThatHidesACluster(t *testing.T) {
	t.Parallel()
	addr := redistest.HiddenCluster(t)
	r := &rig{TB: t, addr: addr, rdb: redistest.Client(t, addr)}
	r.run("alert add BBCA above 1 --id up")
	r.Group = fleet.Watch(t, r.rdb, topic, group)
	member := r.join("pod", "")
	file := r.tickFile(3000, "--symbols 20")
	r.run("replay --plain", file)
	r.run("reshard --shards 5")
	r.Await("all is handled", func(s admin.Status) bool { return s.Handled == 3001 && s.Reshard == nil })
	r.run("verify", file)
	r.run("notify --drain --stream fired")
	if alerts := r.rdb.XLen(t.Context(), "fired").Val(); alerts != 1 {
		t.Errorf("the stream has %d alerts, want 1", alerts)
	}
	r.wantText(r.run("tail BBCA")+r.run("alert fired"), "BBCA", "up")
	member.Stop()
	if strings.Contains(member.Stderr(), "CROSSSLOT") {
		t.Errorf("the member has logged:\n%s", member.Stderr())
	}
	r.run("delete topic --yes --topic " + topic)
}
