package store

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/ticklane/ticklane/shard/internal/wire"
)

var (
	registerScript = newScript("register", "plain")
	pauseScript    = newScript("pause")
	joinScript     = newScript("join", "log")
)

// A Group is a consumer group as it was when it was read.
type Group struct {
	// Topic is in the generation where an ordered group works.
	Topic     *Topic
	Name      string
	Competing bool
	Paused    bool
	// After is the last entry of the plain stream before the group's start.
	After wire.ID
	start int64 // µs

	outputs *openOutputs
}

type openOutputs struct {
	sync.Mutex
	byName map[string]*Topic
}

// In returns g in another generation of its topic.
func (g *Group) In(t *Topic) *Group {
	other := *g
	other.Topic, other.outputs = t, &openOutputs{byName: map[string]*Topic{}}
	return &other
}

// A Start says where a new group begins: at a time, or else now. The zero
// Start is the beginning.
type Start struct {
	Time time.Time
	Now  bool
}

// Mode returns "ordered" or "competing".
func Mode(competing bool) string {
	if competing {
		return "competing"
	}
	return "ordered"
}

func (t *Topic) registerCall(a ...any) *call {
	plain := t.Name
	if t.IsOutput {
		plain = t.home.key(partLog) // there is none; this is only in the right slot
	}
	return registerScript.call(append(t.home.keys(partMeta, partGroups), plain), append(args{t.id}, a...)...)
}

// AllowFrames must succeed before frames are published.
func (t *Topic) AllowFrames(ctx context.Context) error {
	_, err := t.run(ctx, t.registerCall("", "", ""))
	return err
}

// Register returns a group, which it creates if it is new. It refuses one of the other mode.
func (t *Topic) Register(ctx context.Context, name string, competing bool, start Start) (*Group, error) {
	if err := t.CheckPlain(ctx); err != nil {
		return nil, err
	}
	from := "now"
	if !start.Now {
		from = fmt.Sprint(max(0, start.Time.UnixMicro()))
	}
	reply, err := t.run(ctx, t.registerCall(name, Mode(competing), from))
	if err != nil {
		return nil, err
	}
	g, err := t.parseGroup(ctx, name, reply[0])
	if err != nil {
		return nil, err
	}
	if g.Competing != competing {
		return nil, fmt.Errorf("its mode is %s, not %s; use another group", Mode(g.Competing), Mode(competing))
	}
	if competing {
		return g, nil
	}
	// What was addressed to the group before its mode was known is in the shards too.
	if err := t.rdb.Unlink(ctx, t.home.group(name).key(partInbox)).Err(); err != nil {
		return nil, err
	}
	// A reshard that begins later will find the group, and make it join.
	if t, err = t.FinishReshard(ctx); err != nil {
		return nil, err
	}
	for _, generation := range t.Since(g.Topic.generation) {
		// One that the group has left meanwhile may be gone.
		if err := g.join(ctx, generation); err != nil && !errors.Is(err, ErrLost) {
			return nil, err
		}
	}
	return g, nil
}

// join gives g its checkpoints in one generation, unless it has them.
func (g *Group) join(ctx context.Context, t *Topic) error {
	calls := make([]*call, t.Shards())
	for i := range calls {
		calls[i] = joinScript.call(t.logKeys(i), t.id, g.Name, g.start)
	}
	return t.runDurably(ctx, calls...)
}

// Expect notes that records are addressed to a group that does not exist yet.
func (t *Topic) Expect(ctx context.Context, group string) error {
	return t.note(ctx, t.home.key(partExpected), "SADD", group)
}

// Pause makes the group's members stop handling records, or go on again.
func (g *Group) Pause(ctx context.Context, paused bool) error {
	state := "running"
	if paused {
		state = "paused"
	}
	_, err := g.Topic.run(ctx, pauseScript.call(g.Topic.home.keys(partGroups), g.Name, state))
	return err
}

// parseGroup reads an entry that register.lua wrote.
func (t *Topic) parseGroup(ctx context.Context, name, entry string) (*Group, error) {
	words := strings.Fields(entry)
	if len(words) < 5 {
		return nil, fmt.Errorf("group %q is stored as %q", name, entry)
	}
	g := &Group{Name: name, Competing: words[0] == Mode(true), start: number(words[2]), Paused: words[4] == "paused"}
	var err error
	if g.After, err = wire.ParseID(words[3]); err == nil && !g.Competing {
		t, err = t.find(ctx, int(number(words[1])))
	}
	return g.In(t), err
}

// Group returns a group, or ErrNotFound.
func (t *Topic) Group(ctx context.Context, name string) (*Group, error) {
	entry, err := t.rdb.HGet(ctx, t.home.key(partGroups), name).Result()
	if errors.Is(err, redis.Nil) {
		return nil, ErrNotFound
	} else if err != nil {
		return nil, err
	}
	return t.parseGroup(ctx, name, entry)
}

// Groups returns all groups, by name.
func (t *Topic) Groups(ctx context.Context) ([]*Group, error) {
	entries, err := t.rdb.HGetAll(ctx, t.home.key(partGroups)).Result()
	if err != nil {
		return nil, err
	}
	var groups []*Group
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		g, err := t.parseGroup(ctx, name, entries[name])
		if err != nil {
			return nil, err
		}
		groups = append(groups, g)
	}
	return groups, nil
}

// Roster returns the key that lists an ordered group's members.
func (g *Group) Roster() string { return g.space().key(partMembers) }

// space has an ordered group's keys of one generation that belong to no shard.
func (g *Group) space() space {
	return g.Topic.home.group(g.Name).sub(strconv.Itoa(g.Topic.generation))
}

// Leases returns the keys of an ordered group's leases.
func (g *Group) Leases() []string {
	var keys []string
	for _, lane := range g.Lanes() {
		keys = append(keys, lane.key(partLease))
	}
	return keys
}

// Lane returns the group's lane in a shard. A competing group has only one.
func (g *Group) Lane(shard int) Lane {
	if g.Competing {
		return Lane{Topic: g.Topic, Shard: Plain, group: g, space: g.Topic.home.group(g.Name)}
	}
	return Lane{Topic: g.Topic, Shard: shard, group: g, space: g.Topic.shard(shard).group(g.Name)}
}

// Lanes returns all of the group's lanes.
func (g *Group) Lanes() []Lane {
	if g.Competing {
		return []Lane{g.Lane(Plain)}
	}
	lanes := make([]Lane, g.Topic.Shards())
	for i := range lanes {
		lanes[i] = g.Lane(i)
	}
	return lanes
}
