package topology

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A Stamp is a time on the home's clock, in µs, and a random number, both in base 36. Stamps compare as text.
type Stamp string

const stampDigits = 11

// stampAfter returns a new stamp that is later than another, whatever the clock says.
func stampAfter(last Stamp, now time.Time) Stamp {
	micros := max(now.UnixMicro(), last.Time().UnixMicro()+1)
	return Stamp(fmt.Sprintf("%0*s%03s", stampDigits, strconv.FormatInt(micros, 36), strconv.FormatInt(rand.Int64N(36*36*36), 36)))
}

// Time returns about when the wish was made.
func (s Stamp) Time() time.Time {
	micros, _ := strconv.ParseInt(string(s[:min(len(s), stampDigits)]), 36, 64) // 0 for no stamp
	return time.UnixMicro(micros)
}

// A subject is what a wish is about: one kind of thing of a topic, a group or an output.
type subject struct{ path, kind string }

// The kinds of wishes, with their values.
const (
	// A topic has these.
	topicWish     = "topic"      // the number of slots, or nothing if it is deleted
	shardsWish    = "shards"     // the number of shards, and then those that it has had
	framedWish    = "framed"     // it has had frames, so it can have no competing group
	trimPlainWish = "trim_plain" // a Trimming
	sourceWish    = "source:"    // and a name: that source was forgotten
	// A topic or an output has these.
	outputWish    = "output"    // how it is spread
	retentionWish = "retention" // the bytes, and the age in ms
	// A group has these.
	groupWish    = "group"    // its mode, and its start in µs
	afterWish    = "after"    // the last plain entry before its start
	adoptedWish  = "adopted"  // it has taken over a Redis group, and gets these earlier entries too
	decoderWish  = "decoder"  // its members bring a decoder
	expectedWish = "expected" // records are addressed to it before it exists
	deletedWish  = "deleted"  // the tombstone, which voids all earlier wishes at its path and below
	// A topic or a group has these.
	pausedWish  = "paused"   // true if its publishers or its members are
	settingWish = "setting:" // and a name
)

type wish struct {
	stamp Stamp
	value string
}

// wishes are never changed in place.
type wishes map[subject]wish

func (w wishes) has(path, kind string) bool { return w[subject{path, kind}].stamp != "" }

func (w wishes) value(path, kind string) string { return w[subject{path, kind}].value }

func (w wishes) latest() (stamp Stamp) {
	for _, one := range w {
		stamp = max(stamp, one.stamp)
	}
	return stamp
}

// paths returns those that have a wish of a kind, or of any if that is "", in order.
func (w wishes) paths(kind string) (paths []string) {
	for s := range w {
		if kind == "" || s.kind == kind {
			paths = append(paths, s.path)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// split returns what a path belongs to, which is "" for a topic, and its last name.
func split(path string) (parent, name string) {
	i := strings.LastIndex(path, "/")
	return path[:max(i, 0)], path[i+1:]
}

func isGroup(path string) bool { return strings.Count(path, "/")%2 == 1 }

// latestAbove returns the latest wish of some kinds, at a path or at any that it belongs to.
func (w wishes) latestAbove(path string, kinds ...string) (latest wish) {
	for ; path != ""; path, _ = split(path) {
		for _, kind := range kinds {
			if one := w[subject{path, kind}]; one.stamp > latest.stamp {
				latest = one
			}
		}
	}
	return latest
}

// incarnation tells what has a path from all that had it before.
func (w wishes) incarnation(path string) Stamp {
	return w.latestAbove(path, topicWish, deletedWish).stamp
}

// merge returns the latest of each wish in w and another, but for those that are void.
func (w wishes) merge(other wishes) wishes {
	all := wishes{}
	maps.Copy(all, w)
	for s, one := range other {
		if one.stamp > all[s].stamp {
			all[s] = one
		}
	}
	live := maps.Clone(all)
	maps.DeleteFunc(live, func(s subject, one wish) bool { return one.stamp < all.incarnation(s.path) })
	return live
}
