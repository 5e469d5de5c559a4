package sim

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/ticklane/ticklane/shard/internal/wire"
)

// A checker watches every write to Redis. Each key's records are numbered from 1,
// and the handler counts them in its state and emits each.
type checker struct {
	failure error
	// mayDie is set if a process can die, or be taken for dead.
	mayDie bool
	tallies
	// stored has the time at which each plain entry was last added, in µs.
	stored map[string]int64
	clock  *scheduler
	// touched are the keys whose state or output the present request has written.
	touched []string
}

// tallies are, for each key, the last number that was appended to a shard,
// emitted, counted in its stored state and moved to the other topic, and the
// time of its timer. They go back with the database.
type tallies struct {
	appended, emitted, counted, moved map[string]int
	armed                             map[string]int64
}

func entryName(key string, n int) string { return fmt.Sprint(key, " ", n) }

func (t tallies) clone() tallies {
	return tallies{maps.Clone(t.appended), maps.Clone(t.emitted), maps.Clone(t.counted), maps.Clone(t.moved), maps.Clone(t.armed)}
}

func (c *checker) fail(format string, args ...any) {
	if c.failure == nil {
		c.failure = fmt.Errorf(format, args...)
	}
}

func (c *checker) beforeWrite(db database, q request, args []string) {
	name, key := args[0], args[1]
	isOutput := strings.Contains(key, topicName+"/")
	switch {
	case name == "XADD" && key == topicName:
		c.stored[entryName(args[4], int(integer(args[6])))] = c.clock.now.UnixMicro()
	case name == "XADD" && strings.HasSuffix(key, ":log") && args[3] != "sealed" && !strings.Contains(key, "/@"):
		c.checkFrame(wire.Frame(args[len(args)-1]), isOutput)
	case name == "HSET" && strings.HasSuffix(key, ":state"):
		if q.script.Name == "commit" && db.hashes[strings.TrimSuffix(key, "state")+"lease"]["token"] != q.args[1] {
			c.fail("P3: %s has committed to %s without the lease", q.args[1], key)
		}
		for pair := range slices.Chunk(args[2:], 2) {
			c.checkState(pair[0], pair[1])
		}
	case name == "XTRIM" && strings.HasSuffix(key, ":log") && strings.Contains(key, ":"+topicName+":"):
		checkpoint, _, _ := strings.Cut(db.hashes[strings.TrimSuffix(key, "log")+"cursors"][groupName], " ")
		if kept, _ := wire.ParseID(args[3]); checkpoint != "" && int64(kept.Major) > integer(checkpoint)+1 {
			c.fail("P4: %s is trimmed up to %v, past the checkpoint at %s", key, kept, checkpoint)
		}
	case name == "HSET" && strings.Contains(key, "/@") && slices.Contains(args, "lost"):
		c.fail("P4: the mover of %s has found a loss", key)
	case name == "HSET" && !c.mayDie && strings.HasPrefix(args[len(args)-1], "searching"):
		c.fail("stall: no process has died, and yet %s says %q", key, args[len(args)-1])
	}
}

func (c *checker) checkFrame(frame wire.Frame, isOutput bool) {
	last, did := c.appended, "appended"
	if isOutput {
		last, did = c.emitted, "emitted"
	}
	for records, r := frame.Records(), (wire.Record{}); records.Next(&r); {
		key := string(r.Key)
		if from, ok := r.Ext.Emitter(); ok {
			key, last, did = from.Key, c.moved, "moved"
		}
		if r.Ext.Addressee() == "" {
			n, _ := strconv.Atoi(string(r.Value))
			if n != last[key]+1 {
				c.fail("P1, P2: record %d of key %s is %s after record %d", n, key, did, last[key])
			}
			last[key] = n
			if isOutput {
				c.touched = append(c.touched, key)
			}
		}
	}
}

func (c *checker) checkState(key, stored string) {
	var s state
	if err := json.Unmarshal([]byte(stored[strings.LastIndex(stored, `{"Count"`):]), &s); err != nil || s.Wrong != "" {
		c.fail("key %s has the state %+v: %v", key, s, err)
	}
	c.counted[key], c.armed[key], c.touched = s.Count, s.Armed, append(c.touched, key)
}

func (c *checker) afterRequest() {
	for _, key := range c.touched {
		if c.counted[key] != c.emitted[key] {
			c.fail("P2: key %s has counted %d records, and emitted %d", key, c.counted[key], c.emitted[key])
		}
	}
	c.touched = c.touched[:0]
}
