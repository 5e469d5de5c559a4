package archive

import (
	"cmp"
	"slices"
)

// maxSpans bounds an index. Past it, the oldest spans are dropped.
const maxSpans = 4096

// spans say which rows some files can have.
type spans struct {
	List []span `json:"spans"`
	// Rows that were stored up to Until, in µs, need not have a span.
	Until int64 `json:"until"`
}

// A lane is the records of one source in one shard. Their origins rise as a rule.
type lane struct {
	Source uint64 `json:"source"`
	Shard  int    `json:"shard"`
	Shards int    `json:"shards"`
}

// meets reports whether a record can lie in both.
func (l lane) meets(o lane) bool {
	return l.Source == o.Source && l.Shard*o.Shards < (o.Shard+1)*l.Shards && o.Shard*l.Shards < (l.Shard+1)*o.Shards
}

// A place is an origin within its source.
type place [3]uint64

func (p place) before(o place) bool { return slices.Compare(p[:], o[:]) < 0 }

// A span bounds the origins of some rows of a lane, and their times of storing in µs.
type span struct {
	lane
	First    place `json:"first"`
	Last     place `json:"last"`
	Earliest int64 `json:"earliest"`
	Latest   int64 `json:"latest"`
}

func (s *span) widen(o *span) {
	if o.First.before(s.First) {
		s.First = o.First
	}
	if s.Last.before(o.Last) {
		s.Last = o.Last
	}
	s.Earliest, s.Latest = min(s.Earliest, o.Earliest), max(s.Latest, o.Latest)
}

func (s *spans) add(rows map[lane]*span) {
	for _, n := range rows {
		if i := slices.IndexFunc(s.List, func(o span) bool { return o.lane == n.lane }); i >= 0 {
			s.List[i].widen(n)
		} else {
			s.List = append(s.List, *n)
		}
	}
	slices.SortFunc(s.List, func(a, b span) int { return cmp.Compare(b.Latest, a.Latest) })
	if len(s.List) > maxSpans {
		s.List, s.Until = s.List[:maxSpans], max(s.Until, s.List[maxSpans].Latest)
	}
}

// mayHave reports whether any of some rows can be among those of s.
func (s *spans) mayHave(rows map[lane]*span) bool {
	for _, a := range rows {
		overlaps := func(b span) bool { return a.meets(b.lane) && !a.Last.before(b.First) && !b.Last.before(a.First) }
		if a.Earliest <= s.Until || slices.ContainsFunc(s.List, overlaps) {
			return true
		}
	}
	return false
}
