package redistest

import (
	"testing"

	"github.com/redis/go-redis/v9"
)

const (
	dumpKeys = `local all = {} for _, key in ipairs(redis.call('KEYS', ARGV[1])) do all[#all+1], all[#all+2] = key, redis.call('DUMP', key) end return all`
	loadKeys = `for _, key in ipairs(redis.call('KEYS', ARGV[1])) do redis.call('DEL', key) end
		for i = 2, #ARGV, 2 do redis.call('RESTORE', ARGV[i], 0, ARGV[i+1]) end return 0`
)

// Snapshot returns a function that takes the keys like a pattern back to what
// they now are, at one stroke, as a failover would. It needs one real server.
func Snapshot(t testing.TB, rdb redis.Scripter, pattern string) (restore func()) {
	t.Helper()
	saved, err := rdb.Eval(t.Context(), dumpKeys, nil, pattern).Slice()
	must(t, err)
	return func() {
		t.Helper()
		must(t, rdb.Eval(t.Context(), loadKeys, nil, append([]any{pattern}, saved...)...).Err())
	}
}
