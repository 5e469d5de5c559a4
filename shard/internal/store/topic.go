package store

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/cespare/xxhash/v2"
)

// The number of shards that a topic has unless told, and at most.
const (
	DefaultShards = 16
	MaxShards     = 1024
)

var (
	setScript       = newScript("set")
	createScript    = newScript("create")
	readyScript     = newScript("ready")
	noteScript      = newScript("note")
	preflightScript = newScript("preflight")
)

// A Topic is a topic as it was when it was opened, in one of its generations.
type Topic struct {
	client Client
	// Replicas is how many must have an append or a commit.
	Replicas int

	// Name is also the key of the plain stream, which an output does not have.
	Name     string
	IsOutput bool
	// Retention is as it was when the topic was opened.
	Retention Retention
	// Paused is whether its publishers had to wait then.
	Paused bool
	// Feed is what its meta knew then, which covers the sealed generations.
	Feed Feed

	id string
	generations
	// generation is the one whose shards t stands for, and tags are its layout.
	generation int
	tags       []string
	homeTag    string
	path       string
	home       space
	// latest is shared by the copies of a topic, and has the latest open generation that any has seen.
	latest *atomic.Pointer[Topic]
}

// Open reads a topic. If it is missing and shards is not 0, it is created with that many.
func Open(ctx context.Context, client Client, name string, shards int) (*Topic, error) {
	t := &Topic{client: client, Name: name, path: escape(name), homeTag: HomeTag(name), Retention: DefaultRetention}
	var tags func() []string
	if shards > 0 {
		tags = func() []string { return spreadTags(shards) }
	}
	return t, t.load(ctx, 1, tags)
}

// load reads t. If it is missing, newTags may give the layout of its first generation.
func (t *Topic) load(ctx context.Context, first int, newTags func() []string) error {
	t.home, t.latest = newSpace(t.homeTag, t.path), new(atomic.Pointer[Topic])
	stored, err := t.do(ctx, "HGETALL", t.home.key(partMeta))
	if err != nil {
		return err
	}
	meta := stored.fields()
	if len(meta) == 0 {
		if newTags == nil {
			return ErrNotFound
		}
		c := createScript.call(t.home.keys(partMeta),
			"id", rand.Text(), "format", framesFormat, formatField, format, "generation", first, "oldest", first,
			layoutField(first), strings.Join(newTags(), " "), "keep_bytes", t.Retention.Bytes, "keep_ms", t.Retention.Age.Milliseconds())
		if err := t.run(ctx, c); err != nil {
			return err
		}
		meta = c.result().fields()
	}
	if err := checkFormat(meta); err != nil {
		return err
	}
	t.describe(meta)
	if meta["ready"] != "" {
		return nil
	}
	// Anyone who finds the creation unfinished finishes it.
	if err := cmp.Or(t.createLogs(ctx), t.reserve(ctx)); err != nil {
		return err
	}
	keys := t.home.keys(partMeta)
	if !t.IsOutput {
		keys = append(keys, t.Name)
	}
	return t.run(ctx, readyScript.call(keys, t.id))
}

func (t *Topic) createLogs(ctx context.Context) error {
	calls := t.eachShard(func(i int) *Call {
		return createScript.call(t.shard(i).keys(partHead),
			"id", t.id, "bytes", 0, "count", 0, "hash", "", "trimmed", 0, "paused", t.Paused,
			"keep_bytes", t.Retention.perShard(t.Shards()), "keep_ms", t.Retention.Age.Milliseconds())
	})
	return t.runDurably(ctx, calls...)
}

// note runs a small command on a key of t's home, even if the server is full.
func (t *Topic) note(ctx context.Context, key string, command ...any) error {
	return t.run(ctx, noteScript.call([]string{t.home.key(partMeta), key}, command...))
}

// With returns the same topic on another client.
func (t *Topic) With(client Client) *Topic {
	other := *t
	other.client = client
	return &other
}

// Time returns that of the home's server.
func (t *Topic) Time(ctx context.Context) (time.Time, error) {
	clock, err := t.send(ctx, commandAt(t.home.key(partMeta), "TIME"))
	return clock.time(), err
}

// Client returns the client that t uses.
func (t *Topic) Client() Client { return t.client }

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

func (t *Topic) eachShard(call func(shard int) *Call) []*Call {
	calls := make([]*Call, t.Shards())
	for i := range calls {
		calls[i] = call(i)
	}
	return calls
}

// scripted are the commands that scripts call, each with arguments that parse.
var scripted = Args{
	"EXISTS KEY", "TIME", "HDEL KEY f", "HEXISTS KEY f", "HGET KEY f", "HGETALL KEY", "HINCRBY KEY f 1", "HLEN KEY",
	"HMGET KEY f", "HRANDFIELD KEY", "HSET KEY f v", "XACK KEY g 0", "XADD KEY * f v", "XAUTOCLAIM KEY g c 0 0",
	"XCLAIM KEY g c 0 0", "XDEL KEY 0", "XGROUP DELCONSUMER KEY g c", "XINFO STREAM KEY", "XLEN KEY", "XPENDING KEY g",
	"XRANGE KEY - +", "XTRIM KEY MINID 0", "ZADD KEY 0 m", "ZREMRANGEBYLEX KEY - +", "ZREMRANGEBYSCORE KEY 0 0", "ZSCORE KEY m",
}

// Preflight refuses a user whose ACL would stop a script halfway.
func (t *Topic) Preflight(ctx context.Context) error {
	c := preflightScript.call(t.home.keys(partMeta), scripted...)
	err := t.run(ctx, c)
	if denied := c.result().texts(); err == nil && len(denied) > 0 {
		err = fmt.Errorf("the Redis user may not run %s; allow that in its ACL", strings.Join(denied, ", "))
	}
	return err
}
