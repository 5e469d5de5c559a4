package sim

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/ticklane/ticklane/coordinator/resp"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

// A checker watches every write to Redis. Each key's records are numbered from 1,
// and the handler counts them in its state and emits each.
type checker struct {
	failure error
	db      database
	// mayDie is set if a process can die, or be taken for dead.
	mayDie bool
	// homeWentBack is when the plain stream last has.
	homeWentBack time.Time
	// plainTrimmed is set once it may have lost entries that a slot which goes back needs again.
	plainTrimmed bool

	// These go back with their slots. They are, for each key, the last number that was appended to a shard, emitted,
	// counted in its stored state and moved to the other topic, the time of its timer, and the last entry that was routed for it or to a stream.
	appended, emitted, counted, moved map[string]int
	armed                             map[string]int64
	routed                            map[string]wire.ID

	// These do not. They are the IDs that each log has given, each key's last one there, and what each origin stands for.
	given   map[inLog[wire.ID]]bool
	latest  map[inLog[string]]wire.ID
	origins map[inLog[wire.Origin]]string
	// inexact has, by slot of the outbox, how its records first were, and reported those slots whose mover has counted a loss.
	inexact  map[string]string
	reported map[string]bool
	// excused tells whether a report is in order.
	excused func() bool
	// slotOf has the tag of each key's slot.
	slotOf map[string]string

	// touched are the keys whose state or output the present request has written.
	touched []string
}

// errReported ends a run without blame, since plain keys may now have gaps.
var errReported = errors.New("the router has reported that a slot lacks entries which were trimmed")

type inLog[T comparable] struct {
	path string
	what T
}

func newChecker(db database, excused func() bool) *checker {
	return &checker{
		db: db, excused: excused, appended: map[string]int{}, emitted: map[string]int{}, counted: map[string]int{}, moved: map[string]int{},
		armed: map[string]int64{}, routed: map[string]wire.ID{},
		given: map[inLog[wire.ID]]bool{}, latest: map[inLog[string]]wire.ID{}, origins: map[inLog[wire.Origin]]string{},
		inexact: map[string]string{}, reported: map[string]bool{}, slotOf: map[string]string{},
	}
}

func (c *checker) fail(format string, args ...any) {
	if c.failure == nil {
		c.failure = fmt.Errorf(format, args...)
	}
}

func (c *checker) beforeWrite(q request, args []string) {
	name, key := args[0], args[1]
	space, stream, isLog := strings.Cut(key, ":log:")
	switch {
	case name == "XADD" && isLog:
		c.checkFrame(key, space[strings.Index(space, "}:")+2:], wire.ParseHeader(args[4]).First, wire.Frame(args[6]))
	case name == "XTRIM" && key == topicName:
		c.plainTrimmed = true
	case name == "XTRIM" && isLog && strings.HasSuffix(space, ":"+topicName):
		c.checkTrim(space, stream, args[3])
	case name == "HSET" && strings.HasSuffix(key, ":state"):
		for pair := range slices.Chunk(args[2:], 2) {
			c.checkState(key, pair[0], pair[1])
		}
	case name == "HSET" && strings.HasSuffix(key, ":meta"):
		for pair := range slices.Chunk(args[2:], 2) {
			c.checkMeta(key, pair[0], pair[1])
		}
	case name == "HSET" && strings.HasSuffix(key, ":progress"):
		for pair := range slices.Chunk(args[2:], 2) {
			c.checkProgress(q, key, pair[0], pair[1])
		}
	}
}

// checkMeta lets no stamp fall: not that of a wish, nor that of a group's generation, nor that of a log's open one.
func (c *checker) checkMeta(key, field, value string) {
	stamp := func(value string) string {
		if strings.HasSuffix(field, " generations") {
			return value[strings.LastIndex(value, " ")+1:]
		}
		return value
	}
	if was := c.db.hashes[key][field]; strings.Contains(field, " ") && stamp(value) < stamp(was) {
		c.fail("wishes: %s goes back from %q to %q", field, was, value)
	}
}

func (c *checker) checkProgress(q request, key, field, value string) {
	shard, name, _ := strings.Cut(field, ":")
	switch token, _, _ := strings.Cut(value, ":"); {
	case name == "receipt" && value != c.db.hashes[key][field] && c.db.tokenOf(strings.TrimSuffix(key, "progress")+"leases", shard) != token:
		c.fail("P3: %s has run %s on shard %s without the lease", token, q.script.Name, shard)
	case name == "unclosed" && !c.mayDie && strings.Count(value, " ") > 2:
		c.fail("stall: no process has died, and yet %s has the unclosed sessions %q", key, value)
	case field == "lost" && value != "0" && c.plainTrimmed && c.excused():
		c.failure = cmp.Or(c.failure, errReported)
	case field == "lost" && value != "0" && c.homeWentBack.IsZero():
		c.fail("P4: the router has counted a loss, though no entry was trimmed or taken back")
	case name == "counts" && strings.Fields(value)[3] != "0":
		if c.reported[tagOf(key)] = true; !c.excused() || !strings.Contains(key, "/@") {
			c.fail("P4: %s has counted a loss", key)
		}
	}
}

func (c *checker) checkTrim(space, stream, first string) {
	generation, shard, _ := strings.Cut(stream, ".")
	place, _, _ := strings.Cut(c.db.hashes[space+":meta"][topicName+"/"+groupName+" at"], " ")
	checkpoint, _ := wire.CutPosition(c.db.hashes[space+":group:"+groupName+":"+generation+":progress"][shard+":at"])
	if kept, _ := wire.ParseID(first); place <= generation && kept.Major > checkpoint.Bytes+1 {
		c.fail("P4: stream %s is trimmed up to %v, past the checkpoint at %v", stream, kept, checkpoint)
	}
}

func (c *checker) checkFrame(stream, path string, id wire.ID, frame wire.Frame) {
	for records, numbers, r := frame.Records(), frame.Numbers(), (wire.Record{}); records.Next(&r); id.Minor++ {
		key, n, origin := string(r.Key), int(resp.Number(string(r.Value))), wire.OriginOf(id, r.Ext, numbers.Next())
		if from, ok := r.Ext.Emitter(); ok {
			key = from.Key
		}
		c.checkID(path, key, id)
		if r.Ext.Addressee() != "" {
			continue
		}
		c.checkOrigin(path, key, n, origin)
		switch {
		case path == otherName:
			c.checkMove(stream, key, n)
		case strings.Contains(path, "/@"):
		case path != topicName:
			c.follows(stream, c.emitted, "emitted", key, n)
			c.touched = append(c.touched, key)
		case slices.Contains(framedKeys, key):
			c.follows(stream, c.appended, "appended", key, n)
		case origin.Position.Compare(c.routed[key]) <= 0: // the handler finds a gap
			c.fail("P1, P2: entry %v of key %s is routed after %v", origin, key, c.routed[key])
		case origin.Position.Compare(c.routed[stream]) <= 0:
			c.fail("timers: entry %v is routed to its shard after %v", origin, c.routed[stream])
		default:
			put(c.db.history, stream, c.routed, key, origin.Position)
			put(c.db.history, stream, c.routed, stream, origin.Position)
		}
	}
}

func (c *checker) checkID(path, key string, id wire.ID) {
	if last := c.latest[inLog[string]{path, key}]; c.given[inLog[wire.ID]{path, id}] || id.Compare(last) <= 0 {
		c.fail("IDs: %s has given %v before, or key %s has had the later %v", path, id, key, last)
	}
	c.given[inLog[wire.ID]{path, id}], c.latest[inLog[string]{path, key}] = true, id
}

// checkOrigin holds an origin to one record. One of a source, however often it is stored, is also held to one origin.
func (c *checker) checkOrigin(path, key string, n int, origin wire.Origin) {
	record, at := fmt.Sprint(key, " ", n), inLog[wire.Origin]{path, origin}
	if was, known := c.origins[at]; known {
		if was != record {
			c.fail("origins: %v of %s is that of both %s and %s", origin, path, was, record)
		}
		return
	}
	for other, was := range c.origins {
		if was == record && other.path == path && slices.Contains(framedKeys, key) {
			c.fail("origins: %s of %s has had both %v and %v", record, path, other.what, origin)
		}
	}
	c.origins[at] = record
}

func (c *checker) follows(stream string, last map[string]int, did, key string, n int) {
	if n != last[key]+1 {
		c.fail("P1, P2: record %d of key %s is %s after record %d", n, key, did, last[key])
	}
	put(c.db.history, stream, last, key, n)
}

// checkMove lets a record be out of turn only if a report is in order. The end of the run checks that there was one.
func (c *checker) checkMove(stream, key string, n int) {
	if n != c.moved[key]+1 && c.excused() {
		c.inexact[c.slotOf[key]] = fmt.Sprintf("record %d of key %s is moved after record %d", n, key, c.moved[key])
		put(c.db.history, stream, c.moved, key, n)
	} else {
		c.follows(stream, c.moved, "moved", key, n)
	}
}

func (c *checker) checkReports() {
	for _, slot := range slices.Sorted(maps.Keys(c.inexact)) {
		if !c.reported[slot] {
			c.fail("unreported: %s", c.inexact[slot])
		}
	}
}

func (c *checker) checkState(hash, key, stored string) {
	var s state
	_, data := wire.DecodeState(stored)
	if err := json.Unmarshal(data, &s); err != nil || s.Wrong != "" {
		c.fail("key %s has the state %+v: %v", key, s, err)
	}
	put(c.db.history, hash, c.counted, key, s.Count)
	put(c.db.history, hash, c.armed, key, s.Armed)
	c.slotOf[key], c.touched = tagOf(hash), append(c.touched, key)
}

func (c *checker) afterRequest() {
	for _, key := range c.touched {
		if c.counted[key] != c.emitted[key] {
			c.fail("P2: key %s has counted %d records, and emitted %d", key, c.counted[key], c.emitted[key])
		}
	}
	c.touched = c.touched[:0]
}

// caughtUp reports whether all of a key's records are counted and moved, as far as that can be, and its timer has fired.
func (c *checker) caughtUp(key string) bool {
	return c.counted[key] == perKey && c.armed[key] == 0 && (c.moved[key] == perKey || c.reported[c.slotOf[key]])
}
