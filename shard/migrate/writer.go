package migrate

import (
	"context"
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/ticklane/ticklane/shard/internal/topology"
)

var (
	//go:embed freeze.lua
	freezeScript string
	//go:embed write.lua
	writeSource string
	writeScript = redis.NewScript(writeSource)
)

// A page is sent once it has pageArgs arguments or pageBytes bytes.
const pageArgs, pageBytes = 3000, 1 << 20

// errOvertaken is the end of an upgrade that another has finished first.
var errOvertaken = errors.New("another upgrade was quicker")

// A writer fills one slot of format 3, a page at a time.
type writer struct {
	rdb             redis.UniversalClient
	index           int
	tag, meta, name string

	keys         []string
	args         []any
	bytes, pages int
	// totals are the counters of some hashes, which several old shards add to.
	totals map[string]map[string]int64
	// done is set once the slot has turned out to be complete.
	done bool
}

func newWriters(rdb redis.UniversalClient, topic string, slots int) (writers []*writer) {
	for i, tag := range topology.Tags(topic, slots) {
		w := &writer{rdb: rdb, index: i, tag: tag, name: rand.Text(), totals: map[string]map[string]int64{}}
		w.meta = w.key(url.QueryEscape(topic), "meta")
		w.keys = []string{w.meta, w.key(url.QueryEscape(topic), "upgrade")}
		writers = append(writers, w)
	}
	return writers
}

func (w *writer) key(path, part string) string {
	return "ticklane:{" + w.tag + "}:" + path + ":" + part
}

func (w *writer) ofGroup(t *topic, group, part string) string {
	return w.key(t.path, "group:"+url.QueryEscape(group)+":"+part)
}

func (w *writer) totalsOf(key string) map[string]int64 {
	if w.totals[key] == nil {
		w.totals[key] = map[string]int64{}
	}
	return w.totals[key]
}

// add queues a command, whose arguments are strings and numbers.
func (w *writer) add(command, key string, args ...any) {
	i := slices.Index(w.keys, key)
	if i < 0 {
		i, w.keys = len(w.keys), append(w.keys, key)
	}
	w.args = append(append(w.args, command, i+1, len(args)), args...)
	for _, arg := range args {
		text, _ := arg.(string)
		w.bytes += len(text)
	}
}

// write is add, and sends the page if that is full.
func (w *writer) write(ctx context.Context, command, key string, args ...any) error {
	w.add(command, key, args...)
	if len(w.args) < pageArgs && w.bytes < pageBytes {
		return nil
	}
	return w.flush(ctx)
}

func (w *writer) flush(ctx context.Context) error {
	keys, args := w.keys, append([]any{w.name, w.pages + 1}, w.args...)
	w.keys, w.args, w.bytes, w.pages = slices.Clone(keys[:2]), nil, 0, w.pages+1
	if w.done {
		return nil
	}
	switch reply, err := writeScript.Run(ctx, w.rdb, keys, args...).Text(); {
	case err != nil:
		return err
	case reply == "rewound":
		return errors.New("a failover has taken back a part of the upgrade; run it again")
	case reply == "complete" && w.index == 0:
		return errOvertaken
	default:
		w.done = reply == "complete"
		return nil
	}
}

// complete gives the slot its meta, and deletes some keys with the same script.
func (w *writer) complete(ctx context.Context, fields []any, unlink []string) error {
	if err := w.flush(ctx); err != nil {
		return err
	}
	for _, key := range append(unlink, w.meta) {
		w.add("UNLINK", key)
	}
	for some := range slices.Chunk(append(fields, "format", 3), 1000) {
		w.add("HSET", w.meta, some...)
	}
	return w.flush(ctx)
}

// replicaPatience is how long the replicas may take. Each question is below go-redis's default time-out.
const replicaPatience, replicaTimeout = time.Minute, 2 * time.Second

// awaitReplicas returns once all that a slot's master has now is on each of its replicas.
func awaitReplicas(ctx context.Context, rdb redis.UniversalClient, meta string) error {
	const touch = `if redis.call('HGET', KEYS[1], 'format') ~= '3' then return redis.error_reply('ERR a failover has taken back a part of the upgrade') end
redis.call('HDEL', KEYS[1], '')
return redis.call('HSET', KEYS[1], 'format', 3)`
	for end := time.Now().Add(replicaPatience); ; {
		master, err := masterOf(ctx, rdb, meta)
		if err != nil {
			return err
		}
		replicas := infoNumber(ctx, master, "Replication", "connected_slaves")
		pipe := master.Pipeline()
		pipe.Eval(ctx, touch, []string{meta})
		if replicas == 0 {
			_, err := pipe.Exec(ctx)
			return err
		}
		wait := pipe.Do(ctx, "WAIT", replicas, replicaTimeout.Milliseconds())
		if _, err := pipe.Exec(ctx); err != nil {
			return err
		}
		if got, _ := wait.Int64(); got >= replicas {
			return nil
		} else if time.Now().After(end) {
			return fmt.Errorf("only %d of a master's %d replicas have the new keys, so the old ones are kept; run it again when all are in step", got, replicas)
		}
	}
}

// infoNumber returns a field of INFO, or 0 if the server does not tell.
func infoNumber(ctx context.Context, master redis.UniversalClient, section, field string) int64 {
	info := redis.NewInfoCmd(ctx, "info", section)
	_ = master.Process(ctx, info)
	n, _ := strconv.ParseInt(info.Item(section, field), 10, 64)
	return n
}
