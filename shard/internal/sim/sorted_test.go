package sim

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/ticklane/ticklane/coordinator/resp"
)

// onSorted models a sorted set with whole scores, which is kept as a hash from member to score.
func (d database) onSorted(name, key string, args []string) any {
	set := sorted(d.hashes[key])
	switch name {
	case "ZCARD":
		return int64(len(set))
	case "ZMSCORE":
		return d.onHash("HMGET", key, args)
	case "ZREM":
		return d.delete(key, args)
	case "ZADD":
		var added int64
		for pair := range slices.Chunk(args, 2) {
			added += d.set(key, pair[1], pair[0])
		}
		return added
	case "ZCOUNT":
		return int64(len(set.byScore(args[0], args[1])))
	case "ZLEXCOUNT":
		return int64(len(set.byLex(args[0], args[1])))
	case "ZREMRANGEBYSCORE":
		return d.delete(key, set.byScore(args[0], args[1]))
	case "ZREMRANGEBYLEX":
		return d.delete(key, set.byLex(args[0], args[1]))
	case "ZRANGE":
		return set.rangeOf(args[0], args[1], args[2:])
	}
	panic("the model has no " + name)
}

type sorted map[string]string

func (s sorted) members() []string {
	return slices.SortedFunc(maps.Keys(s), func(a, b string) int {
		return cmp.Or(cmp.Compare(resp.Number(s[a]), resp.Number(s[b])), cmp.Compare(a, b))
	})
}

// within reports whether something lies between two bounds, given how it compares with one that is finite.
func within(from, to string, compare func(bound string) int) bool {
	order := func(bound string, ifOpen int) int {
		switch text, open := strings.CutPrefix(bound, "("); {
		case bound == "-" || bound == "-inf":
			return 1
		case bound == "+" || bound == "+inf":
			return -1
		case open:
			return cmp.Or(compare(text), ifOpen)
		}
		return compare(strings.TrimPrefix(bound, "["))
	}
	return order(from, -1) >= 0 && order(to, 1) <= 0
}

func (s sorted) byScore(from, to string) []string {
	return slices.DeleteFunc(s.members(), func(member string) bool {
		return !within(from, to, func(bound string) int { return cmp.Compare(resp.Number(s[member]), resp.Number(bound)) })
	})
}

func (s sorted) byLex(from, to string) []string {
	return slices.DeleteFunc(s.members(), func(member string) bool {
		return !within(from, to, func(bound string) int { return cmp.Compare(member, bound) })
	})
}

func (s sorted) rangeOf(from, to string, options []string) any {
	var members []string
	first, count := 0, len(s)
	switch {
	case slices.Contains(options, "REV"):
		members = s.byLex(to, from)
		slices.Reverse(members)
	case slices.Contains(options, "BYLEX"):
		members = s.byLex(from, to)
	case slices.Contains(options, "BYSCORE"):
		members = s.byScore(from, to)
	default:
		members, first, count = s.members(), int(resp.Number(from)), int(resp.Number(to)-resp.Number(from)+1)
		if first < 0 { // both ranks count from the end
			first = max(0, first+len(s))
		}
	}
	if limit := slices.Index(options, "LIMIT"); limit >= 0 {
		first, count = int(resp.Number(options[limit+1])), int(resp.Number(options[limit+2]))
	}
	reply := []any{}
	for _, member := range members[min(first, len(members)):min(first+count, len(members))] {
		reply = append(reply, member)
		if slices.Contains(options, "WITHSCORES") {
			reply = append(reply, s[member])
		}
	}
	return reply
}
