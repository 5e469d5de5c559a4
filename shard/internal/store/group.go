package store

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/ticklane/ticklane/shard/internal/wire"
)

var (
	registerScript = newScript("register", "plain")
	joinScript     = newScript("join", "log")
)

// MaxOutputs is how many outputs one member may write to.
const MaxOutputs = 64

// A Group is a consumer group as it was created.
type Group struct {
	Topic     *Topic
	Name      string
	Competing bool
	// After is the last entry of the plain stream before the group's start.
	After wire.ID
	start int64 // µs

	mu      sync.Mutex
	outputs map[string]*Topic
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
	g, err := t.parseGroup(name, reply[0])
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
	calls := make([]*call, t.Shards())
	for i := range calls {
		calls[i] = joinScript.call(t.logKeys(i), t.id, name, g.start)
	}
	return g, t.runAll(ctx, calls)
}

func (t *Topic) parseGroup(name, entry string) (*Group, error) {
	words := strings.Fields(entry)
	if len(words) < 3 {
		return nil, fmt.Errorf("group %q is stored as %q", name, entry)
	}
	after, err := wire.ParseID(words[2])
	return &Group{Topic: t, Name: name, Competing: words[0] == Mode(true), start: number(words[1]), After: after}, err
}

// Group returns a group, or ErrNotFound.
func (t *Topic) Group(ctx context.Context, name string) (*Group, error) {
	entry, err := t.rdb.HGet(ctx, t.home.key(partGroups), name).Result()
	if errors.Is(err, redis.Nil) {
		return nil, ErrNotFound
	} else if err != nil {
		return nil, err
	}
	return t.parseGroup(name, entry)
}

// Groups returns all groups, by name.
func (t *Topic) Groups(ctx context.Context) ([]*Group, error) {
	entries, err := t.rdb.HGetAll(ctx, t.home.key(partGroups)).Result()
	if err != nil {
		return nil, err
	}
	var groups []*Group
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		g, err := t.parseGroup(name, entries[name])
		if err != nil {
			return nil, err
		}
		groups = append(groups, g)
	}
	return groups, nil
}

// Roster returns the key that lists an ordered group's members.
func (g *Group) Roster() string { return g.Topic.home.group(g.Name).key(partMembers) }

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

// output returns one of the group's outputs, which it opens on first use.
func (g *Group) output(ctx context.Context, name string) (*Topic, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if o := g.outputs[name]; o != nil {
		return o, nil
	}
	if len(g.outputs) == MaxOutputs {
		return nil, CorruptError{fmt.Errorf("output %q is one too many; a group may have %d", name, MaxOutputs)}
	}
	o, err := g.Topic.Output(ctx, g.Name, name, g.Competing)
	if err != nil {
		return nil, fmt.Errorf("open output %q: %w", name, err)
	}
	if g.outputs == nil {
		g.outputs = map[string]*Topic{}
	}
	g.outputs[name] = o
	return o, nil
}
