package store

import (
	"net/url"
	"strconv"
	"strings"
)

// Every key but the plain stream is "ticklane:{<tag>}:<path>:<part>". The path
// is a topic's name or, for an output, "<topic>/<group>/<output>". Names are
// escaped as in a URL's query, so they cannot reach into another's keys.
const prefix = "ticklane:"

func escape(name string) string { return url.QueryEscape(name) }

// A space is a key up to its part. All keys of one space share a Cluster slot.
type space string

func newSpace(tag, path string) space { return space(prefix + "{" + tag + "}:" + path + ":") }

func (s space) key(part string) string  { return string(s) + part }
func (s space) sub(part string) space   { return s + space(part) + ":" }
func (s space) group(name string) space { return s.sub("group").sub(escape(name)) }

// The parts of a topic's home, which is in the plain stream's slot.
const (
	partMeta     = "meta"
	partGroups   = "groups"
	partExpected = "expected"
	partOutputs  = "outputs"
	partSettings = "settings"
	partRoster   = "roster"
	partCopied   = "crossed"
	partWake     = "wake" // a channel
	partRouter   = "router"
	// This is the router's.
	partDecoders = "decoders"
	// These are a competing group's.
	partConsumers = "live"
	partCounts    = "counts"
	partReceipts  = "receipts"
	partAcked     = "acked"
	// These are reserved: see [Group.Reserve].
	partReserved          = "members"
	partReservedCompeting = "consumers"
)

// The parts of a shard, under "<generation>.<shard>". Home has marks too.
const (
	partLog     = "log"
	partHead    = "head"
	partCursors = "cursors"
	partMarks   = "marks"
)

// The parts of a task: a group in a shard, a competing group, or the router.
const (
	partLease    = "lease"
	partProgress = "progress"
	partState    = "state"
	partRows     = "rows"
	partSeen     = "seen"
	partParked   = "parked"
	partDead     = "dead"
	partInbox    = "inbox"
	partTimers   = "timers"
	partDue      = "due"
)

var taskParts = []string{partLease, partProgress, partState, partRows, partSeen, partParked, partDead, partInbox, partTimers, partDue}

func (s space) keys(parts ...string) []string {
	keys := make([]string, len(parts))
	for i, part := range parts {
		keys[i] = s.key(part)
	}
	return keys
}

const slots = 16384

// slot returns a key's Cluster slot.
func slot(key string) int {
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
	return int(crc) % slots
}

// tagsFor returns, for each of these distinct slots, the first number in base
// 36 that hashes to it.
func tagsFor(wanted ...int) []string {
	index := make(map[int]int, len(wanted))
	for i, s := range wanted {
		index[s] = i
	}
	tags := make([]string, len(wanted))
	for n := int64(0); len(index) > 0; n++ {
		tag := strconv.FormatInt(n, 36)
		if i, ok := index[slot(tag)]; ok {
			tags[i] = tag
			delete(index, slot(tag))
		}
	}
	return tags
}

// spreadTags puts each shard in the middle of its equal share of the slots.
func spreadTags(shards int) []string {
	wanted := make([]int, shards)
	for i := range wanted {
		wanted[i] = (2*i + 1) * slots / (2 * shards)
	}
	return tagsFor(wanted...)
}

// HomeTag returns the hash tag of a topic's home, which has the slot of its plain stream.
func HomeTag(topic string) string { return tagsFor(slot(topic))[0] }
