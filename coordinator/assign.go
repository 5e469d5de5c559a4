package coordinator

import (
	"cmp"
	"slices"
)

// assign returns the ID of the member that should own each shard, or "" for
// all of them if no member is staying. Shares differ by at most one, and a shard
// leaves a staying owner only if that owner has more than its share. Each
// member's Shards are in ascending order.
//
// Members act on it at different moments, so the answer must not change while
// they follow it: that is why nothing here ranks members by how much they hold.
func assign(shards int, roster []Member) []string {
	plan := make([]string, shards)
	live := slices.DeleteFunc(slices.Clone(roster), func(m Member) bool { return m.Leaving })
	if len(live) == 0 {
		return plan
	}
	slices.SortFunc(live, func(a, b Member) int { return cmp.Compare(a.ID, b.ID) })
	share, spare := shards/len(live), shards%len(live)

	room := make([]int, len(live))
	large := make([]bool, len(live)) // has one of the spare shards
	for i, m := range live {
		room[i] = share
		for _, s := range m.Shards {
			if s < 0 || s >= shards || plan[s] != "" {
				continue
			}
			if room[i] == 0 && !large[i] && spare > 0 {
				room[i], large[i], spare = 1, true, spare-1
			}
			if room[i] > 0 {
				plan[s] = m.ID
				room[i]--
			}
		}
	}

	next := 0
	for i, m := range live {
		if !large[i] && spare > 0 {
			room[i]++
			spare--
		}
		for ; room[i] > 0; next++ {
			if plan[next] == "" {
				plan[next] = m.ID
				room[i]--
			}
		}
	}
	return plan
}

// decide returns the shards that self should hold and those that it should
// give up. A shard that another member still claims is left to be handed over.
func decide(self string, shards int, roster []Member, claims map[int]bool) (take, give []int) {
	claimed := make([]bool, shards)
	for _, m := range roster {
		for _, s := range m.Shards {
			if s >= 0 && s < shards {
				claimed[s] = true
			}
		}
	}
	for s, owner := range assign(shards, roster) {
		switch {
		case owner != self && claims[s]:
			give = append(give, s)
		case owner == self && (claims[s] || !claimed[s]):
			take = append(take, s)
		}
	}
	return take, give
}
