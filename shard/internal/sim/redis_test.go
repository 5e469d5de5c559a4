package sim

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ticklane/ticklane/shard/internal/wire"
)

// A database models the commands that ordered mode uses, with replies as in RESP2.
// TestModelConformsToRedis holds it to the real ones.
type database struct {
	// A set is kept as a hash, and an empty one is removed.
	hashes  map[string]map[string]string
	streams map[string]stream
}

type stream struct {
	entries []entry // never changed in place
	last    wire.ID
	added   int64
}

type entry struct {
	id     wire.ID
	fields []string
}

type serverError string

func (e serverError) Error() string { return string(e) }
func (serverError) RedisError()     {}

func newDatabase() database { return database{map[string]map[string]string{}, map[string]stream{}} }

func (d database) clone() database {
	other := database{maps.Clone(d.hashes), maps.Clone(d.streams)}
	for key, hash := range d.hashes {
		other.hashes[key] = maps.Clone(hash)
	}
	return other
}

func list[T any](items []T) []any {
	reply := make([]any, len(items))
	for i, item := range items {
		reply[i] = item
	}
	return reply
}

func integer(text string) int64 {
	n, _ := strconv.ParseInt(text, 10, 64)
	return n
}

func count(truth bool) int64 {
	if truth {
		return 1
	}
	return 0
}

func (d database) exec(now time.Time, name string, args []string) any {
	switch name[0] {
	case 'H', 'S':
		return d.onHash(name, args[0], args[1:])
	case 'Z':
		return d.onSorted(name, args[0], args[1:])
	case 'X':
		return d.onStream(name, args)
	}
	var n int64
	switch name {
	case "TIME":
		return []any{strconv.FormatInt(now.Unix(), 10), strconv.Itoa(now.Nanosecond() / 1000)}
	case "EXISTS", "UNLINK":
		for _, key := range args {
			_, isStream := d.streams[key]
			n += count(isStream || d.hashes[key] != nil)
			if name == "UNLINK" {
				delete(d.hashes, key)
				delete(d.streams, key)
			}
		}
		return n
	}
	panic("the model has no " + name)
}

func (d database) onHash(name, key string, args []string) any {
	hash := d.hashes[key]
	get := func(field string) any {
		if value, ok := hash[field]; ok {
			return value
		}
		return nil
	}
	set := func(field, value string) int64 {
		if hash == nil {
			hash = map[string]string{}
			d.hashes[key] = hash
		}
		isNew := get(field) == nil
		hash[field] = value
		return count(isNew)
	}
	var n int64
	reply := []any{}
	switch name {
	case "HGET":
		return get(args[0])
	case "HEXISTS":
		return count(get(args[0]) != nil)
	case "HLEN":
		return int64(len(hash))
	case "HMGET":
		for _, field := range args {
			reply = append(reply, get(field))
		}
		return reply
	case "SMEMBERS", "HRANDFIELD":
		return list(slices.Sorted(maps.Keys(hash)))
	case "HSCAN":
		return []any{"0", d.onHash("HGETALL", key, nil)}
	case "HGETALL":
		for _, field := range slices.Sorted(maps.Keys(hash)) {
			reply = append(reply, field, hash[field])
		}
		return reply
	case "HINCRBY":
		n = integer(hash[args[0]]) + integer(args[1])
		set(args[0], strconv.FormatInt(n, 10))
	case "SADD":
		n = set(args[0], "")
	case "HSET", "HSETNX":
		for i := 0; i < len(args) && (name == "HSET" || get(args[0]) == nil); i += 2 {
			n += set(args[i], args[i+1])
		}
	case "HDEL", "SREM":
		for _, field := range args {
			n += count(get(field) != nil)
			delete(hash, field)
		}
		if len(hash) == 0 {
			delete(d.hashes, key)
		}
	default:
		panic("the model has no " + name)
	}
	return n
}

func (d database) onStream(name string, args []string) any {
	s := d.streams[args[0]]
	switch name {
	case "XLEN":
		return int64(len(s.entries))
	case "XINFO":
		s = d.streams[args[1]]
		return []any{"entries-added", s.added, "last-generated-id", s.last.String()}
	case "XADD":
		id, err := wire.ParseID(args[1])
		if err != nil { // only an operator's request has no ID of its own, and its ID says nothing
			id = wire.ID{Major: s.last.Major + 1}
		} else if id.Compare(s.last) <= 0 {
			return serverError("ERR The ID specified in XADD is equal or smaller than the target stream top item")
		}
		d.streams[args[0]] = stream{append(slices.Clip(s.entries), entry{id, args[2:]}), id, s.added + 1}
		return id.String()
	case "XRANGE":
		return s.between(args[1], args[2], args[3:], false)
	case "XREVRANGE":
		return s.between(args[2], args[1], args[3:], true)
	case "XREAD":
		return d.read(args)
	case "XTRIM", "XDEL":
		before := len(s.entries)
		s.entries = slices.DeleteFunc(slices.Clone(s.entries), func(e entry) bool {
			if name == "XDEL" {
				return slices.Contains(args[1:], e.id.String())
			}
			return compareID(e.id, args[2]) < 0
		})
		if before > 0 {
			d.streams[args[0]] = s
		}
		return int64(before - len(s.entries))
	}
	panic("the model has no " + name)
}

func compareID(id wire.ID, bound string) int {
	switch bound {
	case "-":
		return 1
	case "+":
		return -1
	}
	other, err := wire.ParseID(strings.TrimPrefix(bound, "("))
	if err != nil {
		panic(err)
	}
	return cmp.Or(id.Compare(other), -int(count(bound[0] == '(')))
}

func (s stream) between(from, to string, options []string, reverse bool) []any {
	found := []any{}
	for i := range s.entries {
		if reverse {
			i = len(s.entries) - 1 - i
		}
		if e := s.entries[i]; compareID(e.id, from) >= 0 && compareID(e.id, to) <= 0 && (len(options) == 0 || int64(len(found)) < integer(options[1])) {
			found = append(found, []any{e.id.String(), list(e.fields)})
		}
	}
	return found
}

// read does not block: see [server.serve].
func (d database) read(args []string) any {
	streams := args[slices.Index(args, "STREAMS")+1:]
	var reply []any
	for i, key := range streams[:len(streams)/2] {
		if found := d.streams[key].between("("+streams[len(streams)/2+i], "+", args[:2], false); len(found) > 0 {
			reply = append(reply, []any{key, found})
		}
	}
	if reply == nil {
		return nil
	}
	return reply
}
