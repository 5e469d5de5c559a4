package sim

import (
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/ticklane/ticklane/coordinator/resp"
)

// A database models the commands that ordered mode uses, with replies as in RESP2.
// TestModelConformsToRedis holds it to the real ones.
type database struct {
	*history
	// A sorted set is kept as a hash, and an empty one is removed.
	hashes  map[string]map[string]string
	streams map[string]stream
}

type serverError string

func (e serverError) Error() string { return string(e) }
func (serverError) RedisError()     {}

func newDatabase(h *history) database {
	return database{h, map[string]map[string]string{}, map[string]stream{}}
}

func list[T any](items []T) []any {
	reply := make([]any, len(items))
	for i, item := range items {
		reply[i] = item
	}
	return reply
}

func count(truth bool) int64 {
	if truth {
		return 1
	}
	return 0
}

func (d database) exec(now time.Time, name string, args []string) any {
	switch name[0] {
	case 'H':
		return d.onHash(name, args[0], args[1:])
	case 'Z':
		return d.onSorted(name, args[0], args[1:])
	case 'X':
		return d.onStream(now, name, args)
	}
	var n int64
	switch name {
	case "TIME":
		return []any{strconv.FormatInt(now.Unix(), 10), strconv.Itoa(now.Nanosecond() / 1000)}
	case "EXISTS":
		_, isStream := d.streams[args[0]]
		return count(isStream || d.hashes[args[0]] != nil)
	case "UNLINK":
		for _, key := range args {
			n += count(remove(d.history, key, d.hashes, key) || remove(d.history, key, d.streams, key))
		}
		return n
	}
	panic("the model has no " + name)
}

func (d database) get(key, field string) any {
	if value, ok := d.hashes[key][field]; ok {
		return value
	}
	return nil
}

func (d database) set(key, field, value string) (added int64) {
	if d.hashes[key] == nil {
		put(d.history, key, d.hashes, key, map[string]string{})
	}
	added = count(d.get(key, field) == nil)
	put(d.history, key, d.hashes[key], field, value)
	return added
}

func (d database) delete(key string, fields []string) (removed int64) {
	for _, field := range fields {
		removed += count(remove(d.history, key, d.hashes[key], field))
	}
	if len(d.hashes[key]) == 0 {
		remove(d.history, key, d.hashes, key)
	}
	return removed
}

func (d database) onHash(name, key string, args []string) any {
	var n int64
	hash, reply := d.hashes[key], []any{}
	switch name {
	case "HGET":
		return d.get(key, args[0])
	case "HLEN":
		return int64(len(hash))
	case "HMGET":
		for _, field := range args {
			reply = append(reply, d.get(key, field))
		}
		return reply
	case "HRANDFIELD":
		return list(slices.Sorted(maps.Keys(hash)))
	case "HGETALL":
		for _, field := range slices.Sorted(maps.Keys(hash)) {
			reply = append(reply, field, hash[field])
		}
		return reply
	case "HINCRBY":
		n = resp.Number(hash[args[0]]) + resp.Number(args[1])
		d.set(key, args[0], strconv.FormatInt(n, 10))
		return n
	case "HSET":
		for pair := range slices.Chunk(args, 2) {
			n += d.set(key, pair[0], pair[1])
		}
		return n
	case "HSETNX":
		if d.get(key, args[0]) == nil {
			n = d.set(key, args[0], args[1])
		}
		return n
	case "HDEL":
		return d.delete(key, args)
	}
	panic("the model has no " + name)
}
