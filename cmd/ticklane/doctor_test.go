package main

import (
	"context"
	"strings"
	"testing"

	"github.com/ticklane/ticklane/integration/localredis/redistest"
)

// TestTheACLLineSuffices runs scripts as a user that has only what doctor printed.
func TestTheACLLineSuffices(t *testing.T) {
	for _, script := range []string{"replay", "competing", "pending", "pause", "status", "tail", "reshard", "delete"} {
		t.Run(script, func(t *testing.T) {
			t.Parallel()
			addr := redistest.RealAddr(t)
			r := newRig(t, addr)
			r.must(r.rdb.ConfigSet(t.Context(), "save", "3600 1").Err())
			_, rules, _ := strings.Cut(r.run("doctor"), "ACL SETUSER ticklane ")
			r.must(r.rdb.ACLSetUser(t.Context(), "ticklane", strings.Fields(rules)...).Err())
			url := "redis://ticklane:PASSWORD@" + addr
			r.want(r.run("doctor --redis "+url), `^ok +eviction`, `^ok +acl`)
			r.must(r.rdb.ACLLogReset(t.Context()).Err()) // doctor may ask for more

			t.Cleanup(func() {
				denials, err := r.rdb.ACLLog(context.WithoutCancel(t.Context()), 10).Result()
				r.must(err)
				for _, d := range denials {
					t.Errorf("Redis denied the %s %q", d.Reason, d.Object)
				}
			})
			runScript(t, "testdata/any/"+script+".txtar", url, addr)
		})
	}
}

func TestDoctorAsksEachMaster(t *testing.T) {
	t.Parallel()
	nodes := redistest.NewCluster(t).Addrs()
	r := newRig(t, nodes[1])
	r.must(r.rdb.ConfigSet(t.Context(), "maxmemory-policy", "allkeys-lfu").Err())
	doctor := r.start("doctor --redis redis+cluster://" + nodes[0])
	if doctor.Wait() == nil {
		t.Error("doctor exited with 0")
	}
	r.want(doctor.String(), `^ok +eviction +`+nodes[0], `^bad +eviction +`+nodes[1], `^ok +eviction +`+nodes[2], `^ok +acl`)
}

func TestDoctorKnowsAReplica(t *testing.T) {
	t.Parallel()
	pair := redistest.NewPair(t)
	for addr, pattern := range map[string]string{pair.Master.Addr: `^ok +replicas +1 online`, pair.Replica.Addr: `^bad +replicas`} {
		r := newRig(t, addr)
		doctor := r.start("doctor")
		_ = doctor.Wait() // neither keeps anything on disk
		r.want(doctor.String(), pattern)
	}
}
