//go:build unix

package upgrade_test

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
)

// eachKey visits all that the deployment has, with its master.
func (r *rig) eachKey(visit func(master *redis.Client, key string)) {
	for _, master := range r.masters {
		keys, err := master.Keys(r.Context(), "*").Result()
		must(r, err)
		for _, key := range keys {
			visit(master, key)
		}
	}
}

// dump returns the keys with their values. No member may be running.
func (r *rig) dump() map[string]string {
	values := map[string]string{}
	r.eachKey(func(master *redis.Client, key string) {
		if master.PTTL(r.Context(), key).Val() == -1 { // any other is a lease that is about to end
			values[key] = master.Dump(r.Context(), key).Val()
		}
	})
	return values
}

// restore replaces all keys with those of a dump.
func (r *rig) restore(values map[string]string) {
	for _, master := range r.masters {
		must(r, master.FlushAll(r.Context()).Err())
	}
	for key, value := range values {
		must(r, r.rdb.Restore(r.Context(), key, 0, value).Err())
	}
}

// clone returns a rig for t on a server of its own, with a copy of r's keys.
func (r *rig) clone(t *testing.T) *rig {
	twin := newRig(t, r.mode)
	twin.restore(r.dump())
	return twin
}

// stamp matches those that an upgrade makes. Where a format had no time for them, it takes the clock's second.
var stamp = regexp.MustCompile(`\b0[0-9a-z]{10}000\b`)

func withoutSeconds(text string) string {
	return stamp.ReplaceAllStringFunc(text, func(s string) string {
		micros, _ := strconv.ParseInt(strings.TrimSuffix(s, "000"), 36, 64) // the pattern lets only a number pass
		return fmt.Sprint("#", micros%1e6)
	})
}

// digests has a hash of each key's value. It leaves out the stream to which clients add ticks, what only
// tells members that a slot has changed (its news and its version), and what status notes of a silent feed.
func (r *rig) digests() map[string]string {
	digests := map[string]string{}
	r.eachKey(func(master *redis.Client, key string) {
		switch {
		case key == marketTopic, strings.HasSuffix(key, ":news"):
		case strings.HasSuffix(key, ":meta"), strings.HasSuffix(key, ":head"):
			fields, err := master.HGetAll(r.Context(), key).Result()
			must(r, err)
			delete(fields, "version")
			delete(fields, "plain_fed")
			digests[withoutSeconds(key)] = withoutSeconds(fmt.Sprint(fields))
		default:
			digest, err := master.Do(r.Context(), "DEBUG", "DIGEST-VALUE", key).StringSlice()
			must(r, err)
			digests[withoutSeconds(key)] = digest[0]
		}
	})
	return digests
}

func (r *rig) wantDigests(want map[string]string) {
	r.Helper()
	got := r.digests()
	for _, key := range slices.Sorted(maps.Keys(want)) {
		if got[key] != want[key] {
			r.Errorf("key %s has %q, want %q", key, got[key], want[key])
		}
		delete(got, key)
	}
	for key := range got {
		r.Errorf("key %s is left over", key)
	}
}
