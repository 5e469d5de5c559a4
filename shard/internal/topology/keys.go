package topology

import (
	"net/url"
	"strconv"
	"strings"
)

// Prefix begins every key but the plain stream: "ticklane:{<tag>}:<path>:<part>". The path is a
// topic's name or, for an output, "<topic>/<group>/<output>". Names are escaped
// as in a URL's query, so they cannot reach into another's keys.
const Prefix = "ticklane:"

func escape(name string) string { return url.QueryEscape(name) }

func unescape(escaped string) string {
	name, _ := url.QueryUnescape(escaped) // it is what escape wrote
	return name
}

// A Space is a key up to its part. All keys of one space lie in one slot.
type Space string

// A Part is the end of a key.
type Part string

func newSpace(tag, path string) Space { return Space(Prefix + "{" + tag + "}:" + path + ":") }

// Key returns that of a part.
func (s Space) Key(part Part) string { return string(s) + string(part) }

// Keys returns those of several parts.
func (s Space) Keys(parts ...Part) []string {
	keys := make([]string, len(parts))
	for i, part := range parts {
		keys[i] = s.Key(part)
	}
	return keys
}

func (s Space) sub(name string) Space { return s + Space(name) + ":" }

// Group returns the space of a group, within that of its topic.
func (s Space) Group(name string) Space { return s.sub("group").sub(escape(name)) }

// In returns the space of a generation, within that of a group.
func (s Space) In(generation Stamp) Space { return s.sub(string(generation)) }

// Router returns the router's space, within that of a topic's home.
func (s Space) Router() Space { return s.sub("router") }

// Due returns the key of a shard's index of timers, in the space of a generation.
func (s Space) Due(shard int) string { return s.Key("due:") + strconv.Itoa(shard) }

func (s Space) stream(name string) string { return s.Key("log:") + name }

// The parts of a topic in each slot. Only the last two are an output's as well.
const (
	meta      Part = "meta"
	news      Part = "news"
	Head      Part = "head"
	Producers Part = "producers"
)

// The parts of a group in each slot. The router has some of them.
const (
	State    Part = "state"
	Rows     Part = "rows"
	Timers   Part = "timers"
	Seen     Part = "seen"
	Parked   Part = "parked"
	Requests Part = "requests"
	Dead     Part = "dead"
	DeadKeys Part = "dead_keys"
	// Early has the frames that were addressed to the group before it was an ordered one.
	Early Part = "early"
	// A generation has these two as well.
	Progress Part = "progress"
	Leases   Part = "leases"
	// These lie in the home, and are an ordered group's.
	Roster Part = "fleet"
	Movers Part = "movers"
	// These lie in the home, and are a competing group's.
	Inbox     Part = "inbox"
	Consumers Part = "live"
	Counts    Part = "counts"
	Receipts  Part = "receipts"
	Acked     Part = "acked"
)

var groupParts = []Part{State, Rows, Timers, Seen, Parked, Requests, Dead, DeadKeys, Early, Inbox, Progress, Leases, Roster, Movers, Consumers, Counts, Receipts, Acked}

// WideField has a value that is long enough to keep Redis from packing a hash. A packed one is searched field by field.
const (
	WideField = "wide"
	Wide      = "this value is longer than sixty-four bytes, so the hash is not packed"
)

// StreamName returns what a log's head calls the stream of a shard.
func StreamName(generation Stamp, shard int) string {
	return string(generation) + "." + strconv.Itoa(shard)
}

// TrimmedField returns the field of a log's head that says where a stream begins.
func TrimmedField(stream string) string { return stream + ":trimmed" }

// ModeField returns the field of a log's head that has a group's mode and incarnation, if the group exists.
func ModeField(group string) string { return "group:" + escape(group) }

// DeletedField returns the field of a log's head that has the slot's time when a group was deleted.
func DeletedField(group string) string { return "deleted:" + escape(group) }

const hashSlots = 16384

// hashSlot returns a key's slot as a Cluster numbers it.
func hashSlot(key string) int {
	if _, rest, ok := strings.Cut(key, "{"); ok {
		if tag, _, ok := strings.Cut(rest, "}"); ok && tag != "" {
			key = tag
		}
	}
	var crc uint16 // CRC-16/XMODEM
	for _, b := range []byte(key) {
		x := crc>>8 ^ uint16(b)
		x ^= x >> 4
		crc = crc<<8 ^ x<<12 ^ x<<5 ^ x
	}
	return int(crc) % hashSlots
}

// tagsAfter returns a tag for each of these distinct distances from the hash slot of
// a topic's plain stream: the first number in base 36 that hashes there.
func tagsAfter(topic string, distances []int) []string {
	index := make(map[int]int, len(distances))
	for i, d := range distances {
		index[(hashSlot(topic)+d)%hashSlots] = i
	}
	tags := make([]string, len(distances))
	for n := int64(0); len(index) > 0; n++ {
		tag := strconv.FormatInt(n, 36)
		if i, ok := index[hashSlot(tag)]; ok {
			tags[i] = tag
			delete(index, hashSlot(tag))
		}
	}
	return tags
}

// Tags returns the hash tags of a topic's slots, which are spread evenly from that of its plain stream on.
func Tags(topic string, slots int) []string {
	distances := make([]int, slots)
	for i := range distances {
		distances[i] = i * hashSlots / slots
	}
	return tagsAfter(topic, distances)
}

// oppositeTags returns the tags that the slot furthest from the home can have, with any number of slots.
func oppositeTags(topic string) []string {
	distances := []int{hashSlots / 2}
	for slots := 3; slots <= MaxSlots; slots += 2 {
		distances = append(distances, slots/2*hashSlots/slots)
	}
	return tagsAfter(topic, distances)
}

// HomeKey returns a key in the home of a topic, which need not exist.
func HomeKey(topic string) string { return newSpace(Tags(topic, 1)[0], escape(topic)).Key(meta) }
