package sim

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"
)

// onSorted models a sorted set with whole scores, which is kept as a hash from member to score.
func (d database) onSorted(name, key string, args []string) any {
	switch name {
	case "ZSCORE":
		return d.onHash("HGET", key, args)
	case "ZREM":
		return d.onHash("HDEL", key, args)
	case "ZADD":
		pairs := slices.Clone(args)
		for i := 0; i < len(pairs); i += 2 {
			pairs[i], pairs[i+1] = pairs[i+1], pairs[i]
		}
		return d.onHash("HSET", key, pairs)
	case "ZRANGE":
		return rangeOf(d.hashes[key], args)
	}
	panic("the model has no " + name)
}

func rangeOf(scores map[string]string, args []string) any {
	members := slices.SortedFunc(maps.Keys(scores), func(a, b string) int {
		return cmp.Or(cmp.Compare(integer(scores[a]), integer(scores[b])), cmp.Compare(a, b))
	})
	first, count := int(integer(args[0])), int(integer(args[1])-integer(args[0])+1)
	if limit := slices.Index(args, "LIMIT"); limit >= 0 { // which comes with BYSCORE
		members = slices.DeleteFunc(members, func(m string) bool { return integer(scores[m]) < bound(args[0]) || integer(scores[m]) > bound(args[1]) })
		first, count = int(integer(args[limit+1])), int(integer(args[limit+2]))
	}
	reply := []any{}
	for _, m := range members[min(first, len(members)):min(first+count, len(members))] {
		reply = append(reply, m)
		if slices.Contains(args, "WITHSCORES") {
			reply = append(reply, scores[m])
		}
	}
	return reply
}

// bound reads the end of a range of scores. Only a lower one can be open.
func bound(text string) int64 {
	switch above, open := strings.CutPrefix(text, "("); {
	case open:
		return integer(above) + 1
	case text == "-inf":
		return math.MinInt64
	case text == "+inf":
		return math.MaxInt64
	}
	return integer(text)
}
