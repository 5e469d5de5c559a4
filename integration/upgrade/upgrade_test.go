//go:build unix

// Package upgrade_test shows that what each release has stored opens, whole, in this build.
// It knows the releases and this tree only by their programs and what those print.
//
// For a new release, add its commit to .ci/releases and its format to the table formats.
// For a new format, raise presentFormat, and have a part store what that adds.
package upgrade_test

import (
	"log"
	"os"
	"strings"
	"testing"

	"github.com/ticklane/ticklane/integration/internal/fleet"
)

func TestMain(m *testing.M) {
	var err error
	programs, err = os.MkdirTemp("", "ticklane-orders-")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(programs)
	fleet.Main(m)
}

func TestEveryHistoryCarriesOn(t *testing.T) {
	t.Parallel()
	releases, _ := builds(t)
	for _, h := range histories(releases) {
		for _, mode := range []string{ordered, competing} {
			t.Run(h.String()+"/"+mode, func(t *testing.T) {
				t.Parallel()
				newRig(t, mode).carryEverythingOn(h)
			})
		}
	}
}

func TestAClusterCarriesOn(t *testing.T) {
	t.Parallel()
	releases, _ := builds(t)
	for _, release := range releases {
		t.Run(release.name, func(t *testing.T) {
			t.Parallel()
			newClusterRig(t).carryEverythingOn(history{releases: []build{release}})
		})
	}
}

// The group has copied some of its old shards, and the new ones have records.
func TestAGroupInTheMiddleOfAReshardCarriesOn(t *testing.T) {
	t.Parallel()
	releases, _ := builds(t)
	for _, b := range releases {
		t.Run(b.name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, ordered)
			m := newMarket(r)
			m.create(b)
			m.work(b)
			m.trade(b, []string{"BBCA"}, 1, 9000)
			r.run(b, "reshard --shards 7")
			member := r.start(b, r.evaluate("--delay 1h --timeout 2h"))
			r.await(b, "", "all shards are copied but that of the slow tick", func(s status) bool {
				return s.Reshard != nil && s.Reshard.Copied == s.Reshard.From-1
			})
			member.Kill()
			m.trade(b, busy, 3, 9000)
			r.carryOn(history{releases: []build{b}}, m)
		})
	}
}

// An earlier release's upgrade may have left symbols to be converted at their next tick.
func TestAMemberNeverMisreadsAHalfConvertedTopic(t *testing.T) {
	t.Parallel()
	releases, present := builds(t)
	for _, h := range histories(releases) {
		if len(h.releases) == 1 {
			continue
		}
		t.Run(h.String(), func(t *testing.T) {
			t.Parallel()
			r := newRig(t, ordered)
			m := newMarket(r)
			r.live(h, m)
			m.trade(h.last(), symbols, 3, 9000)
			member := r.start(present, r.evaluate("--drain"))
			if !advises(member) {
				member.Wait(0)
			}
			r.upgrade(present, marketTopic)
			m.finish()
		})
	}
}

func (r *rig) carryEverythingOn(h history) {
	parts := []part{newMarket(r), &feed{rig: r}, newOrders(r)}
	r.live(h, parts...)
	r.carryOn(h, parts...)
}

// carryOn holds this build to what the last release prints, and then has it finish the work.
func (r *rig) carryOn(h history, parts ...part) {
	before := r.print(h.last(), linesOf(parts...))
	if h.first().format < presentFormat {
		r.wantPrintoutOrAdvice("before the upgrade", before)
		for _, p := range parts {
			r.upgradePart(h, p)
		}
	}
	r.wantPrintout("before any member has run", before)
	for _, p := range parts {
		p.finish()
	}
	for _, p := range parts {
		r.wantUpgraded(p)
	}
}

func (r *rig) upgradePart(h history, p part) {
	for _, topic := range p.topics() {
		said := r.upgrade(r.present, topic)
		hadWork := topic == marketTopic || h.last().format < presentFormat
		if hadWork && strings.Contains(said, "already") {
			r.Errorf("the first upgrade of %s says %q", topic, said)
		}
	}
	r.wantUpgraded(p)
	for _, old := range h.releases {
		if old.format < presentFormat {
			for _, line := range p.members() {
				r.start(old, line).Wait(1)
			}
		}
	}
}

func (r *rig) wantUpgraded(p part) {
	for _, topic := range p.topics() {
		said := r.upgrade(r.present, topic)
		if !strings.Contains(said, "already") {
			r.Errorf("an upgrade of %s with nothing to do says %q", topic, said)
		}
	}
}
