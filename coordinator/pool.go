package coordinator

import (
	"cmp"
	"slices"
)

// A Pool is a run of numbered shards whose leases lie in one hash, and so are renewed together.
type Pool struct {
	Key          string
	First, Count int
}

// A Shard is one of a pool, which it names by its key.
type Shard struct {
	Pool   string
	Number int
}

func (s Shard) compare(other Shard) int {
	return cmp.Or(cmp.Compare(s.Number, other.Number), cmp.Compare(s.Pool, other.Pool))
}

// pools are all that a group has, in the same order for every member.
type pools []Pool

// shards returns those of all pools. Their places in that list are what is assigned.
func (ps pools) shards() (all []Shard) {
	for _, p := range ps {
		for n := range p.Count {
			all = append(all, Shard{p.Key, p.First + n})
		}
	}
	return all
}

// places returns where in that list a member's shards are, in order. It leaves out those that are in no pool.
func (ps pools) places(m Member) (places []int) {
	before := 0
	for _, p := range ps {
		for _, n := range m.Shards[p.Key] {
			if p.First <= n && n < p.First+p.Count {
				places = append(places, before+n-p.First)
			}
		}
		before += p.Count
	}
	return places
}

func (ps pools) has(key string) bool {
	return slices.ContainsFunc(ps, func(p Pool) bool { return p.Key == key })
}

// byPool returns the numbers of some shards, in order, by the key of their pool.
func byPool(shards []Shard) map[string][]int {
	numbers := map[string][]int{}
	for _, s := range slices.SortedFunc(slices.Values(shards), Shard.compare) {
		numbers[s.Pool] = append(numbers[s.Pool], s.Number)
	}
	return numbers
}
