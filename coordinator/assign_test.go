package coordinator

import (
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// drawGroup returns members that hold some of the shards, however unevenly. The
// first is staying.
func drawGroup(t *rapid.T) (shards int, roster []seat) {
	shards = rapid.IntRange(1, 64).Draw(t, "shards")
	for i, id := range rapid.SliceOfNDistinct(rapid.IntRange(0, 99), 1, 12, rapid.ID).Draw(t, "ids") {
		leaving := i > 0 && rapid.IntRange(0, 4).Draw(t, "leaving") == 4
		roster = append(roster, seat{ID: fmt.Sprint(id), Leaving: leaving})
	}
	for s := range shards {
		if i := rapid.IntRange(-1, len(roster)-1).Draw(t, "owner"); i >= 0 {
			roster[i].Shards = append(roster[i].Shards, s)
		}
	}
	return shards, roster
}

func staying(roster []seat) []seat {
	return slices.DeleteFunc(slices.Clone(roster), func(m seat) bool { return m.Leaving })
}

func shardsOf(plan []string, id string) (shards []int) {
	for s, owner := range plan {
		if owner == id {
			shards = append(shards, s)
		}
	}
	return shards
}

func TestAssignIsBalancedEvenWithFalseClaims(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		shards, roster := drawGroup(t)
		roster[0].Shards = rapid.SliceOfDistinct(rapid.IntRange(0, shards-1), rapid.ID).Draw(t, "false claims")
		slices.Sort(roster[0].Shards)
		plan, live, total := assign(shards, roster), staying(roster), 0
		for _, m := range live {
			n := len(shardsOf(plan, m.ID))
			if share := shards / len(live); n != share && n != share+1 {
				t.Fatalf("member %s gets %d shards, and a share is %d", m.ID, n, share)
			}
			total += n
		}
		if total != shards {
			t.Fatalf("%d of %d shards go to staying members", total, shards)
		}
	})
}

func TestAssignMovesAsFewShardsAsBalanceAllows(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		shards, roster := drawGroup(t)
		plan, live := assign(shards, roster), staying(roster)
		share, spare := shards/len(live), shards%len(live)
		kept, most, above := 0, 0, 0
		for _, m := range live {
			most += min(len(m.Shards), share)
			if len(m.Shards) > share {
				above++
			}
			for _, s := range m.Shards {
				if plan[s] == m.ID {
					kept++
				}
			}
		}
		most += min(above, spare)
		if kept != most {
			t.Fatalf("%d shards stay put, and %d could", kept, most)
		}
	})
}

func TestAssignStandsWhileMembersFollowIt(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		shards, roster := drawGroup(t)
		plan := assign(shards, roster)
		for moved := true; moved; {
			moved = false
			roster = rapid.Permutation(roster).Draw(t, "order")
			for i := range roster {
				moved = moveOne(t, shards, roster, &roster[i]) || moved
				if now := assign(shards, roster); !slices.Equal(now, plan) {
					t.Fatalf("the plan changed from %v to %v", plan, now)
				}
			}
		}
		for _, m := range roster {
			if want := shardsOf(plan, m.ID); !slices.Equal(m.Shards, want) {
				t.Fatalf("member %s stopped at %v, short of %v", m.ID, m.Shards, want)
			}
		}
	})
}

// moveOne makes m take or give one shard as decide tells it to, if there is one.
func moveOne(t *rapid.T, shards int, roster []seat, m *seat) bool {
	claims := map[Shard]bool{}
	for _, s := range m.Shards {
		claims[Shard{"pool", s}] = true
	}
	var members []Member
	for _, s := range roster {
		members = append(members, Member{ID: s.ID, Shards: map[string][]int{"pool": s.Shards, "gone": {0}}, Leaving: s.Leaving})
	}
	take, give := decide(m.ID, pools{{"pool", 0, shards}}, members, claims)
	slices.SortFunc(give, Shard.compare)
	moves := slices.Concat(give, slices.DeleteFunc(take, func(s Shard) bool { return claims[s] }))
	if len(moves) == 0 {
		return false
	}
	s := rapid.SampledFrom(moves).Draw(t, "move").Number
	if at, held := slices.BinarySearch(m.Shards, s); held {
		m.Shards = slices.Delete(m.Shards, at, at+1)
	} else {
		m.Shards = slices.Insert(m.Shards, at, s)
	}
	return true
}
