//go:build unix

package library_test

import (
	"testing"

	"github.com/ticklane/ticklane/shard"
)

// No member runs while the events are stored, so all of them wait at once.
func TestRuleChangesTakeTheirPlaceAmongPlainEntries(t *testing.T) {
	stories := map[string]struct {
		events []event
		fired  []string
	}{
		"ADDED-LATE":     {[]event{tick(85), below(90), tick(100), tick(80)}, []string{"80"}},
		"ADDED-AGAIN":    {[]event{below(90), tick(85), tick(100), below(90)}, []string{"85"}},
		"REPLACED-LATE":  {[]event{below(90), tick(85), below(70), tick(80), tick(65)}, []string{"85", "65"}},
		"REPLACED-EARLY": {[]event{below(90), tick(95), below(70), tick(85), tick(65)}, []string{"65"}},
		"REMOVED-LATE":   {[]event{below(90), tick(85), removal, tick(100)}, []string{"85"}},
		"REMOVED-EARLY":  {[]event{below(90), tick(100), removal, tick(85)}, nil},
	}
	inModes(t, []mode{routed, competing}, func(t *testing.T, m mode) {
		for name, exists := range map[string]bool{"an existing group": true, "a later group": false} {
			t.Run(name, func(t *testing.T) {
				k := newExchange(t, m)
				if exists {
					k.evaluate(evaluators)
				}
				for symbol, story := range stories {
					k.play(symbol, story.events...)
				}
				k.evaluate(evaluators)
				for symbol, story := range stories {
					k.wantFired(symbol, story.fired...)
				}
			})
		}
	})
}

func TestRuleForALaterGroupSurvivesAReshard(t *testing.T) {
	inModes(t, []mode{routed, competing}, func(t *testing.T, m mode) {
		k := newExchange(t, m)
		k.evaluate("others")
		k.play("A", below(90))
		k.must(k.admin.Reshard(t.Context(), 3))
		k.evaluate("others") // it leaves the old shards, which no group then needs

		k.play("A", tick(85))
		k.evaluate(evaluators)
		k.wantFired("A", "85")
	})
}

func TestRuleForALaterGroupSurvivesFromNow(t *testing.T) {
	inModes(t, []mode{routed, competing}, func(t *testing.T, m mode) {
		k := newExchange(t, m)
		k.play("A", below(90), tick(80))
		k.evaluate(evaluators, shard.FromNow())
		k.play("A", tick(85))
		k.evaluate(evaluators)
		k.wantFired("A", "85")
	})
}

func TestRulesOfADeletedGroupDoNotComeBack(t *testing.T) {
	inModes(t, []mode{routed, competing}, func(t *testing.T, m mode) {
		k := newExchange(t, m)
		k.evaluate("others")
		k.play("BEFORE", below(90), tick(85))
		k.evaluate(evaluators)
		k.play("DURING", below(90), tick(85))
		k.evaluate(evaluators)
		k.play("UNREAD", below(90), tick(85))
		k.must(k.admin.DeleteGroup(t.Context(), evaluators))

		k.play("AFTER", below(90), tick(85))
		k.evaluate(evaluators)
		for _, symbol := range []string{"BEFORE", "DURING", "UNREAD"} {
			k.wantFired(symbol)
		}
		k.wantFired("AFTER", "85")
	})
}
