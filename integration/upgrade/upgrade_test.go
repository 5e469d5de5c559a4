//go:build unix

// Package upgrade_test shows that this build carries on from each released
// binary, and beside it, on a topic which that release has made.
package upgrade_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/ticklane/ticklane/integration/internal/fleet"
	"github.com/ticklane/ticklane/ticker"
)

func TestMain(m *testing.M) { fleet.Main(m) }

// Each story begins with what the release has stored and left unfinished, and no member running.
var stories = map[string]func(*rig){
	"alone":   alone,
	"mixed":   mixed,
	"reshard": reshard,
	"upgrade": upgrade,
}

func TestUpgrade(t *testing.T) {
	for _, commit := range releases(t) {
		t.Run(commit[:7], func(t *testing.T) {
			old, next := released(t, commit), thisBuild(t)
			for _, m := range modes {
				for name, story := range stories {
					t.Run(m.name+"/"+name, func(t *testing.T) {
						t.Parallel()
						r := newRig(t, m, old, next)
						r.store()
						r.leaveUnfinished(old)
						story(r)
					})
				}
			}
		})
	}
}

func alone(r *rig) {
	r.evaluate(r.next, firstMember, "")
	r.awaitHandled()
	r.trade(r.next, 20)
	r.finish(r.next)
}

// mixed is a rolling upgrade in which a released member dies, and which is then rolled back.
func mixed(r *rig) {
	old := r.evaluate(r.old, firstMember, "")
	r.awaitHandled()
	next := r.evaluate(r.next, "next", "")
	r.share(firstMember, "next")

	r.trade(r.old, r.mode.burst)
	old.Kill()
	r.awaitHandled()
	old = r.evaluate(r.old, "back", "")
	r.share("next", "back")

	next.Stop()
	r.tradeWithBoth()
	old.Stop()
	r.leaveUnfinished(r.next)
	r.evaluate(r.old, firstMember, "")
	r.finish(r.old)
}

// reshard has this build carry the release's unfinished records to new shards. Then a fleet of both crosses twice.
func reshard(r *rig) {
	r.run(r.next, "reshard --shards 7")
	r.stall(r.next, func() { r.awaitCrossed(7) })
	r.evaluate(r.next, firstMember, "")
	r.awaitHandled()

	old := r.evaluate(r.old, "old", "")
	for _, step := range []struct {
		by     build
		shards int
	}{{r.old, 2}, {r.next, 5}} {
		r.share(firstMember, "old")
		command := r.start(step.by, "reshard --shards", strconv.Itoa(step.shards))
		r.tradeWithBoth()
		command.Wait(0)
		r.awaitCrossed(step.shards)
	}
	old.Stop()
	r.finish(r.next)
}

// upgrade moves the topic to the new format under a member of this build. The release then only publishes.
func upgrade(r *rig) {
	old := r.evaluate(r.old, firstMember, "")
	r.awaitHandled()
	next := r.evaluate(r.next, "next", "")
	r.share(firstMember, "next")
	refused := r.start(r.next, "upgrade")
	if refused.Wait(1); !strings.Contains(refused.Stderr(), `member "first"`) {
		r.Errorf("the refusal does not name the released member: %v", refused)
	}
	old.Stop()
	if out := r.run(r.next, "upgrade") + r.run(r.next, "upgrade"); !strings.Contains(out, "is now in format 2") || !strings.Contains(out, "already") {
		r.Errorf("the upgrade and its repeat say %q", out)
	}
	r.tradeWithBoth()
	r.run(r.next, "reshard --shards 3")
	r.awaitCrossed(3)
	next.Stop()

	r.trade(r.old, r.mode.burst)
	r.addRule(r.old, "BBNI", ticker.Above, spike)
	before := r.Status().Handled
	r.evaluate(r.old, "late", "").Wait(1)
	if handled := r.Status().Handled; handled != before {
		r.Errorf("a released member has handled %d records after the upgrade", handled-before)
	}
	r.evaluate(r.next, "next", "")
	r.finish(r.next)
}
