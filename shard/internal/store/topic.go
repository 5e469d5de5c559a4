// Package store is all that ticklane says to Redis about records: it spells the
// keys and has one typed function around each script. Every write can be sent
// twice, as go-redis does when a reply is lost, and takes effect once.
package store

import (
	"context"
	"crypto/rand"
	"fmt"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"
	"github.com/redis/go-redis/v9"
)

// format is the version of all that is stored.
const format = 1

// The number of shards that a topic has unless told, and at most.
const (
	DefaultShards = 16
	MaxShards     = 1024
)

var (
	setScript       = newScript("set")
	createScript    = newScript("create")
	noteScript      = newScript("note")
	preflightScript = newScript("preflight")
)

// A Topic is a topic as it was when it was opened, in one of its generations.
type Topic struct {
	rdb redis.UniversalClient
	// Replicas is how many must have an append or a commit.
	Replicas int

	// Name is also the key of the plain stream, which an output does not have.
	Name     string
	IsOutput bool
	// Retention is as it was when the topic was opened.
	Retention Retention
	// Paused is whether its publishers had to wait then.
	Paused bool

	id string
	generations
	// generation is the one whose shards t stands for, and tags are its layout.
	generation int
	tags       []string
	homeTag    string
	path       string
	home       space
}

// Open reads a topic. If it is missing and shards is not 0, it is created with that many.
func Open(ctx context.Context, rdb redis.UniversalClient, name string, shards int) (*Topic, error) {
	t := &Topic{rdb: rdb, Name: name, path: escape(name), homeTag: tagsFor(slot(name))[0], Retention: DefaultRetention}
	var tags func() []string
	if shards > 0 {
		tags = func() []string { return spreadTags(shards) }
	}
	return t, t.load(ctx, 1, tags)
}

// load reads t. If it is missing, newTags may give the layout of its first generation.
func (t *Topic) load(ctx context.Context, first int, newTags func() []string) error {
	t.home = newSpace(t.homeTag, t.path)
	meta, err := t.rdb.HGetAll(ctx, t.home.key(partMeta)).Result()
	if err != nil {
		return err
	}
	if len(meta) == 0 {
		if newTags == nil {
			return ErrNotFound
		}
		reply, err := t.run(ctx, createScript.call(t.home.keys(partMeta),
			"id", rand.Text(), "format", format, "generation", first, "oldest", first, layoutField(first), strings.Join(newTags(), " "),
			"keep_bytes", t.Retention.Bytes, "keep_ms", t.Retention.Age.Milliseconds()))
		if err != nil {
			return err
		}
		meta = fields(reply)
	}
	if meta["format"] != strconv.Itoa(format) {
		return fmt.Errorf("it is stored in format %q, and this build reads only format %d", meta["format"], format)
	}
	if t.describe(meta); meta["ready"] != "" {
		return nil
	}
	// Anyone who finds the creation unfinished finishes it.
	if err := t.createLogs(ctx); err != nil {
		return err
	}
	return t.note(ctx, t.home.key(partMeta), "HSET", "ready", 1)
}

func (t *Topic) createLogs(ctx context.Context) error {
	calls := make([]*call, t.Shards())
	for i := range calls {
		calls[i] = createScript.call(t.shard(i).keys(partHead),
			"id", t.id, "bytes", 0, "count", 0, "hash", "", "trimmed", 0, "paused", t.Paused,
			"keep_bytes", t.Retention.perShard(t.Shards()), "keep_ms", t.Retention.Age.Milliseconds())
	}
	return t.runDurably(ctx, calls...)
}

// note runs a small command on a key of t's home, even if the server is full.
func (t *Topic) note(ctx context.Context, key string, command ...any) error {
	_, err := t.run(ctx, noteScript.call([]string{t.home.key(partMeta), key}, command...))
	return err
}

// With returns the same topic on another client.
func (t *Topic) With(rdb redis.UniversalClient) *Topic {
	other := *t
	other.rdb = rdb
	return &other
}

// Client returns the client that t uses.
func (t *Topic) Client() redis.UniversalClient { return t.rdb }

// Shards returns the number of shards.
func (t *Topic) Shards() int { return len(t.tags) }

// ShardOf returns the shard of a key.
func (t *Topic) ShardOf(key string) int { return shardOf(key, len(t.tags)) }

func shardOf(key string, shards int) int {
	return int(xxhash.Sum64String(key) >> 32 * uint64(shards) >> 32)
}

func (t *Topic) shard(i int) space {
	return newSpace(t.tags[i], t.path).sub(strconv.Itoa(t.generation) + "." + strconv.Itoa(i))
}

func (t *Topic) logKeys(i int) []string { return t.shard(i).keys(partLog, partHead, partCursors) }

// scripted are the commands that scripts call, each with arguments that parse.
var scripted = args{
	"EXISTS KEY", "TIME", "HDEL KEY f", "HEXISTS KEY f", "HGET KEY f", "HGETALL KEY", "HINCRBY KEY f 1", "HLEN KEY",
	"HMGET KEY f", "HRANDFIELD KEY", "HSET KEY f v", "XACK KEY g 0", "XADD KEY * f v", "XAUTOCLAIM KEY g c 0 0",
	"XCLAIM KEY g c 0 0", "XDEL KEY 0", "XGROUP DELCONSUMER KEY g c", "XINFO STREAM KEY", "XLEN KEY", "XPENDING KEY g",
	"XRANGE KEY - +", "XTRIM KEY MINID 0", "ZADD KEY 0 m", "ZREMRANGEBYLEX KEY - +", "ZREMRANGEBYSCORE KEY 0 0", "ZSCORE KEY m",
}

// Preflight refuses a user whose ACL would stop a script halfway.
func (t *Topic) Preflight(ctx context.Context) error {
	denied, err := t.run(ctx, preflightScript.call(t.home.keys(partMeta), scripted...))
	if err == nil && len(denied) > 0 {
		err = fmt.Errorf("the Redis user may not run %s; allow that in its ACL", strings.Join(denied, ", "))
	}
	return err
}
