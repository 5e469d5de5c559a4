package sim

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/ticklane/ticklane/coordinator/resp"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

type stream struct {
	entries []entry // never changed in place
	last    wire.ID
	added   int64
}

type entry struct {
	id     wire.ID
	fields []string
}

func (d database) onStream(now time.Time, name string, args []string) any {
	key := args[0]
	s := d.streams[key]
	switch name {
	case "XLEN":
		return int64(len(s.entries))
	case "XINFO":
		if args[0] == "GROUPS" {
			return []any{}
		}
		s = d.streams[args[1]]
		return []any{"entries-added", s.added, "last-generated-id", s.last.String()}
	case "XADD":
		return d.add(now, key, args[1:])
	case "XRANGE":
		return s.between(args[1], args[2], args[3:], false)
	case "XREVRANGE":
		return s.between(args[2], args[1], args[3:], true)
	case "XREAD":
		return d.read(args)
	case "XDEL":
		return d.drop(key, func(e entry) bool { return slices.Contains(args[1:], e.id.String()) })
	case "XTRIM": // never with a limit, since the model does not tell a stream's size
		return d.drop(key, func(e entry) bool { return compareTo(args[2])(e.id) < 0 })
	}
	panic("the model has no " + name)
}

func (d database) add(now time.Time, key string, args []string) any {
	s := d.streams[key]
	if args[0] == "MAXLEN" { // which is always 1
		s.entries, args = nil, args[2:]
	}
	id, err := wire.ParseID(args[0])
	if err != nil {
		id = slices.MaxFunc([]wire.ID{{Major: uint64(now.UnixMilli())}, {Major: s.last.Major, Minor: s.last.Minor + 1}}, wire.ID.Compare)
	} else if id.Compare(s.last) <= 0 {
		return serverError("ERR The ID specified in XADD is equal or smaller than the target stream top item")
	}
	put(d.history, key, d.streams, key, stream{append(slices.Clip(s.entries), entry{id, args[1:]}), id, s.added + 1})
	return id.String()
}

func (d database) drop(key string, unwanted func(entry) bool) (dropped int64) {
	s := d.streams[key]
	kept := slices.DeleteFunc(slices.Clone(s.entries), unwanted)
	dropped, s.entries = int64(len(s.entries)-len(kept)), kept
	if dropped > 0 {
		put(d.history, key, d.streams, key, s)
	}
	return dropped
}

var endlessIDs = map[string]string{"-": "0-0", "+": wire.MaxID.String()}

// compareTo returns what compares an ID with a bound. An open one must be a lower one.
func compareTo(bound string) func(wire.ID) int {
	text, open := strings.CutPrefix(bound, "(")
	other, err := wire.ParseID(cmp.Or(endlessIDs[text], text))
	if err != nil {
		panic(err)
	}
	return func(id wire.ID) int { return cmp.Or(id.Compare(other), -int(count(open))) }
}

func (s stream) between(from, to string, options []string, reverse bool) []any {
	found, lower, upper := []any{}, compareTo(from), compareTo(to)
	for i := range s.entries {
		if reverse {
			i = len(s.entries) - 1 - i
		}
		if e := s.entries[i]; lower(e.id) >= 0 && upper(e.id) <= 0 && (len(options) == 0 || int64(len(found)) < resp.Number(options[1])) {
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
