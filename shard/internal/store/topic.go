// Package store is all that ticklane says to Redis about records: it spells the
// keys and has one typed function around each script. Every write can be sent
// twice, as go-redis does when a reply is lost, and takes effect once.
package store

import (
	"context"
	"crypto/rand"
	"errors"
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
	createScript    = newScript("create")
	noteScript      = newScript("note")
	preflightScript = newScript("preflight")
)

// A Topic is a topic as it was when it was opened.
type Topic struct {
	rdb redis.UniversalClient
	// Replicas is how many must have an append or a commit.
	Replicas int

	// Name is also the key of the plain stream, which an output does not have.
	Name     string
	IsOutput bool
	// Retention is as it was when the topic was opened.
	Retention Retention

	id         string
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
	return t, t.open(ctx, tags)
}

func (t *Topic) open(ctx context.Context, newTags func() []string) error {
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
			"id", rand.Text(), "format", format, "generation", 1, "tags", strings.Join(newTags(), " "),
			"keep_bytes", t.Retention.Bytes, "keep_ms", t.Retention.Age.Milliseconds()))
		if err != nil {
			return err
		}
		meta = fields(reply)
	}
	if meta["format"] != strconv.Itoa(format) {
		return fmt.Errorf("it is stored in format %q, and this build reads only format %d", meta["format"], format)
	}
	t.id, t.generation, t.tags = meta["id"], int(number(meta["generation"])), strings.Fields(meta["tags"])
	t.Retention = readRetention(meta)
	if meta["ready"] == "" {
		return t.createLogs(ctx)
	}
	return nil
}

// createLogs finishes the creation of a topic. Anyone who finds it unfinished does.
func (t *Topic) createLogs(ctx context.Context) error {
	calls := make([]*call, t.Shards())
	for i := range calls {
		calls[i] = createScript.call(t.shard(i).keys(partHead),
			"id", t.id, "bytes", 0, "count", 0, "hash", "", "trimmed", 0,
			"keep_bytes", t.Retention.perShard(t.Shards()), "keep_ms", t.Retention.Age.Milliseconds())
	}
	if err := t.runAll(ctx, calls); err != nil {
		return err
	}
	return t.note(ctx, t.home.key(partMeta), "HSET", "ready", 1)
}

// note runs a small command on a key of t's home, even if the server is full.
func (t *Topic) note(ctx context.Context, key string, command ...any) error {
	_, err := t.run(ctx, noteScript.call([]string{t.home.key(partMeta), key}, command...))
	return err
}

// Output opens a group's output, and creates it if need be. Its shards lie in
// the slots where the group commits: those of t's shards, or t's home.
func (t *Topic) Output(ctx context.Context, group, name string, competing bool) (*Topic, error) {
	tags := t.tags
	if competing {
		tags = []string{t.homeTag}
	}
	meta, err := t.rdb.HGetAll(ctx, t.home.key(partMeta)).Result()
	if err != nil {
		return nil, err
	}
	if meta["id"] != t.id {
		return nil, refusal("lost", nil)
	}
	o := t.output(outputPath(group, name))
	o.Retention = readRetention(meta) // it may have changed since t was opened
	if err := t.note(ctx, t.home.key(partOutputs), "SADD", outputPath(group, name)); err != nil {
		return nil, err
	}
	if err := o.open(ctx, func() []string { return tags }); err != nil {
		return nil, err
	}
	if strings.Join(o.tags, " ") != strings.Join(tags, " ") {
		return nil, errors.New("it was opened before its group existed, and laid out for an ordered group; delete the group and start it first")
	}
	return o, nil
}

// ExistingOutput is Output, but for ErrNotFound in place of creating it.
func (t *Topic) ExistingOutput(ctx context.Context, group, name string) (*Topic, error) {
	o := t.output(outputPath(group, name))
	return o, o.open(ctx, nil)
}

func outputPath(group, name string) string { return escape(group) + "/" + escape(name) }

func (t *Topic) output(subpath string) *Topic {
	path := t.path + "/" + subpath
	return &Topic{rdb: t.rdb, Replicas: t.Replicas, Name: path, IsOutput: true, path: path, homeTag: t.homeTag}
}

// Outputs opens the outputs of one group, or of all if group is "".
func (t *Topic) Outputs(ctx context.Context, group string) ([]*Topic, error) {
	subpaths, err := t.rdb.SMembers(ctx, t.home.key(partOutputs)).Result()
	if err != nil {
		return nil, err
	}
	var outputs []*Topic
	for _, subpath := range subpaths {
		if group != "" && !strings.HasPrefix(subpath, outputPath(group, "")) {
			continue
		}
		o := t.output(subpath)
		if err := o.open(ctx, nil); err == nil {
			outputs = append(outputs, o)
		} else if !errors.Is(err, ErrNotFound) {
			return nil, err
		}
	}
	return outputs, nil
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
func (t *Topic) ShardOf(key string) int {
	return int(xxhash.Sum64String(key) >> 32 * uint64(len(t.tags)) >> 32)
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

// Settings is a hash of text that the users of a topic or a group share.
type Settings struct {
	topic *Topic
	key   string
}

// Settings returns those of a group, or the topic's own if group is "".
func (t *Topic) Settings(group string) Settings {
	if group == "" {
		return Settings{t, t.home.key(partSettings)}
	}
	return Settings{t, t.home.group(group).key(partSettings)}
}

// Get returns a setting, and whether it is set.
func (s Settings) Get(ctx context.Context, name string) (string, bool, error) {
	value, err := s.topic.rdb.HGet(ctx, s.key, name).Result()
	if errors.Is(err, redis.Nil) {
		return "", false, nil
	}
	return value, err == nil, err
}

// Init sets a setting unless it is set, and returns what it then is.
func (s Settings) Init(ctx context.Context, name, value string) (string, error) {
	if stored, ok, err := s.Get(ctx, name); ok || err != nil {
		return stored, err
	}
	if err := s.topic.note(ctx, s.key, "HSETNX", name, value); err != nil {
		return "", err
	}
	return s.topic.rdb.HGet(ctx, s.key, name).Result()
}

// Set replaces a setting.
func (s Settings) Set(ctx context.Context, name, value string) error {
	return s.topic.rdb.HSet(ctx, s.key, name, value).Err()
}
