//go:build unix

package upgrade_test

import (
	"flag"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/ticklane/ticklane/integration/localredis/redistest"
)

var kills = flag.Int64("upgrade.kills", 8, "about how many times an upgrade is killed; 0 is at each of its requests")

func TestUpgradeIsSafeToKill(t *testing.T) {
	forOlderFormats(t, func(t *testing.T, old build) {
		t.Run("standalone", func(t *testing.T) { newRig(t, ordered).killEverywhere(old) })
		t.Run("competing", func(t *testing.T) { newRig(t, competing).killEverywhere(old) })
		t.Run("cluster", func(t *testing.T) { newClusterRig(t).killEverywhere(old) })
	})
}

// killEverywhere has a release store all that it can. Then it kills and repeats the upgrade at one point after
// another, beside a client that adds ticks. Each time, every key must be as an undisturbed upgrade leaves it.
func (r *rig) killEverywhere(old build) {
	m, o := newMarket(r), newOrders(r)
	r.live(history{releases: []build{old}}, m, o)
	topics := slices.Concat(m.topics(), o.topics())
	before := r.print(old, []string{"quotes", "alert list", "candles BBCA --interval 1m", "status " + billing})
	redistest.Eventually(r, "the killed member no longer counts as live", func() bool {
		return !strings.Contains(r.run(old, "status --format json"), `"name":"`+killedMember+`","live":true`)
	})
	stored := r.dump()
	requests := r.upgradeUntil(math.MaxInt64, topics)
	want := r.digests()

	step := int64(1)
	if *kills > 0 {
		step += requests / *kills
	}
	var last map[string]string
	for cut := requests; cut > 0; cut -= step { // from the end, near which the switch comes
		r.Run(fmt.Sprintf("at request %d of %d", cut, requests), func(t *testing.T) {
			r := r.in(t)
			r.restore(stored)
			stopLoad := r.load()
			r.upgradeUntil(cut, topics)
			killed := r.digests()
			if maps.Equal(killed, last) { // the request has written nothing
				stopLoad()
				return
			}
			last = killed
			r.wantPrintoutOrAdvice("after the kill", before)
			for _, topic := range topics {
				r.upgrade(r.present, topic)
			}
			added := stopLoad()
			r.wantDigests(want)

			r.run(r.present, r.evaluate("--drain"))
			r.write("all.csv", csv(slices.Concat(m.tape.ticks(), added)))
			r.run(r.present, "verify all.csv")
		})
	}
}

// upgradeUntil upgrades the topics in turn, and kills the command at a request. It returns how many were made.
func (r *rig) upgradeUntil(request int64, topics []string) (made int64) {
	c := newCutter(r.T, r.address, request)
	defer c.close()
	for _, topic := range topics {
		p := r.start(r.present, "upgrade --topic "+topic+" --redis "+c.address.URL())
		redistest.Eventually(r, "the upgrade has come so far", func() bool { return c.requests.Load() >= request || p.Exited() })
		if c.requests.Load() >= request {
			p.Kill()
			break
		}
		p.Wait(0)
	}
	return c.requests.Load()
}

// load adds a tick to the market every millisecond, until stop returns them all.
func (r *rig) load() (stop func() []tick) {
	var added []tick
	var adding sync.WaitGroup
	stopped := make(chan struct{})
	adding.Go(func() {
		for pace := time.Tick(time.Millisecond); ; {
			next := tickOf("UNVR", len(added), 9000)
			if err := r.rdb.XAdd(r.Context(), &redis.XAddArgs{Stream: marketTopic, Values: next.entry()}).Err(); err != nil {
				r.Errorf("XADD beside the upgrade: %v", err)
				return
			}
			added = append(added, next)
			select {
			case <-stopped:
				return
			case <-pace:
			}
		}
	})
	stop = sync.OnceValue(func() []tick {
		close(stopped)
		adding.Wait()
		return added
	})
	r.Cleanup(func() { stop() })
	return stop
}
