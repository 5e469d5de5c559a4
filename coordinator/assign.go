package coordinator

import (
	"cmp"
	"slices"
)

// A seat is a member with the places of its shards, in ascending order.
type seat struct {
	ID      string
	Shards  []int
	Leaving bool
}

// assign returns the ID of the member that should own each shard, or "" for
// all of them if no member is staying. Shares differ by at most one, and a shard
// leaves a staying owner only if that owner has more than its share.
//
// Members act on it at different moments, so the answer must not change while
// they follow it: that is why nothing here ranks members by how much they hold.
func assign(shards int, roster []seat) []string {
	plan := make([]string, shards)
	live := slices.DeleteFunc(slices.Clone(roster), func(m seat) bool { return m.Leaving })
	if len(live) == 0 {
		return plan
	}
	slices.SortFunc(live, func(a, b seat) int { return cmp.Compare(a.ID, b.ID) })
	share, spare := shards/len(live), shards%len(live)

	room := make([]int, len(live))
	large := make([]bool, len(live)) // has one of the spare shards
	for i, m := range live {
		room[i] = share
		for _, s := range m.Shards {
			if plan[s] != "" {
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
func decide(self string, ps pools, roster []Member, claims map[Shard]bool) (take, give []Shard) {
	shards, seats := ps.shards(), make([]seat, len(roster))
	claimed := make([]bool, len(shards))
	for i, m := range roster {
		seats[i] = seat{m.ID, ps.places(m), m.Leaving}
		for _, place := range seats[i].Shards {
			claimed[place] = true
		}
	}
	kept := make(map[Shard]bool, len(claims))
	for place, owner := range assign(len(shards), seats) {
		if s := shards[place]; owner == self && (claims[s] || !claimed[place]) {
			take, kept[s] = append(take, s), true
		}
	}
	for s := range claims {
		if !kept[s] {
			give = append(give, s)
		}
	}
	return take, give
}
