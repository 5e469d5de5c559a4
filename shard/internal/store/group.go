package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ticklane/ticklane/shard/internal/wire"
)

var (
	registerScript = newScript("register")
	pauseScript    = newScript("pause")
	joinScript     = newScript("join")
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
	// Truncated is set by Register if a new group starts before what is retained, so that it may miss records.
	Truncated bool

	outputs *openOutputs
}

// In returns g in another generation of its topic.
func (g *Group) In(t *Topic) *Group {
	other := *g
	other.Topic, other.outputs = t, &openOutputs{byName: map[wire.Output]*Topic{}}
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

func (t *Topic) registerCall(a ...any) *Call {
	plain := t.Name
	if t.IsOutput {
		plain = t.home.key(partLog) // there is none; this is only in the right slot
	}
	return registerScript.call(append(t.home.keys(partMeta, partGroups), plain, t.Router().key(partProgress)), append(Args{t.id}, a...)...)
}

// AllowFrames must succeed before frames are published.
func (t *Topic) AllowFrames(ctx context.Context) error {
	return t.run(ctx, t.registerCall("", "", ""))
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
	c := t.registerCall(name, Mode(competing), from)
	if err := t.run(ctx, c); err != nil {
		return nil, err
	}
	g, err := t.parseGroup(ctx, name, c.result().at(0).text())
	if err != nil {
		return nil, err
	}
	if g.Competing != competing {
		return nil, fmt.Errorf("its mode is %s, not %s; use another group", Mode(g.Competing), Mode(competing))
	}
	timed := c.result().len() > 1 && !start.Time.IsZero() // it is new, and asks for a time
	if competing {
		if timed {
			g.Truncated, err = t.trimmedSince(ctx, g.After)
		}
		return g, err
	}
	// A reshard that begins later will find the group, and make it join.
	if t, err = t.FinishReshard(ctx); err != nil {
		return nil, err
	}
	for _, generation := range t.Since(g.Topic.generation) {
		// One that the group has left meanwhile may be gone.
		truncated, err := g.join(ctx, generation)
		if err != nil && !errors.Is(err, ErrLost) {
			return nil, err
		}
		g.Truncated = g.Truncated || timed && truncated
	}
	return g, g.takeExpected(ctx, t)
}

// join gives g its checkpoints in one generation, unless it has them. It reports
// whether one is at the start of what is retained, after records that are not.
func (g *Group) join(ctx context.Context, t *Topic) (truncated bool, err error) {
	calls := t.eachShard(func(i int) *Call { return joinScript.call(Log{t, i}.keys(), t.id, g.Name, g.start) })
	if err := t.runDurably(ctx, calls...); err != nil {
		return false, err
	}
	// A checkpoint that outlived its group would keep the logs from being trimmed.
	if _, err := t.Group(ctx, g.Name); errors.Is(err, ErrNotFound) {
		return false, cmp.Or(g.In(t).Leave(ctx), ErrDeleted)
	}
	outcomes := make([]string, len(calls))
	for i, c := range calls {
		outcomes[i] = c.result().at(0).text()
	}
	afterRetired := t.generation == t.oldest && t.oldest > 1 && !slices.Contains(outcomes, "within")
	return slices.Contains(outcomes, "trimmed") || afterRetired, nil
}

// trimmedSince reports whether the plain stream has lost entries, and keeps none up to this one.
func (t *Topic) trimmedSince(ctx context.Context, id wire.ID) (bool, error) {
	m, err := t.Measure(ctx)
	if err != nil || m.Added == m.Length || m.Last.Compare(id) <= 0 {
		return false, err
	}
	kept, err := t.do(ctx, "XRANGE", t.Name, "-", id.String(), "COUNT", 1)
	return kept.len() == 0, err
}

// WithGroup runs read on a group, and again if the group has moved to another
// generation meanwhile, since what it read may then have been deleted under it.
func (t *Topic) WithGroup(ctx context.Context, name string, read func(*Group) error) error {
	g, err := t.Group(ctx, name)
	for err == nil {
		readErr, before := read(g), g
		if readErr != nil && !errors.Is(readErr, ErrLost) {
			return readErr
		}
		if g, err = t.Group(ctx, name); err == nil && g.Topic.generation == before.Topic.generation {
			return readErr
		}
	}
	return err
}

// Pause makes the group's members stop handling records, or go on again.
func (g *Group) Pause(ctx context.Context, paused bool) error {
	state := "running"
	if paused {
		state = "paused"
	}
	return g.Topic.run(ctx, pauseScript.call(g.Topic.home.keys(partGroups), g.Name, state))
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
	entry, err := t.do(ctx, "HGET", t.home.key(partGroups), name)
	if err != nil || entry.isNil() {
		return nil, cmp.Or(err, ErrNotFound)
	}
	return t.parseGroup(ctx, name, entry.text())
}

// Groups returns all groups, by name.
func (t *Topic) Groups(ctx context.Context) ([]*Group, error) {
	stored, err := t.do(ctx, "HGETALL", t.home.key(partGroups))
	if err != nil {
		return nil, err
	}
	var groups []*Group
	entries := stored.fields()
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
func (g *Group) Roster() string { return g.space().key(partRoster) }

// space has an ordered group's keys of one generation that belong to no shard.
func (g *Group) space() space {
	return g.Topic.home.group(g.Name).sub(strconv.Itoa(g.Topic.generation))
}

// Leases returns the keys of an ordered group's leases.
func (g *Group) Leases() []string {
	var keys []string
	for _, task := range g.Tasks() {
		keys = append(keys, task.key(partLease))
	}
	return keys
}

// Task returns the group's task in a shard. A competing group has only one.
func (g *Group) Task(shard int) Task {
	if g.Competing {
		return Task{Topic: g.Topic, Shard: Plain, group: g, space: g.Topic.home.group(g.Name)}
	}
	return Task{Topic: g.Topic, Shard: shard, group: g, space: g.Topic.shard(shard).group(g.Name)}
}

// Tasks returns all of the group's tasks.
func (g *Group) Tasks() []Task {
	if g.Competing {
		return []Task{g.Task(Plain)}
	}
	tasks := make([]Task, g.Topic.Shards())
	for i := range tasks {
		tasks[i] = g.Task(i)
	}
	return tasks
}

// TasksAndRouter is Tasks, after the router's if the group depends on that.
func (g *Group) TasksAndRouter() []Task {
	if g.Competing || g.Topic.IsOutput {
		return g.Tasks()
	}
	return append([]Task{g.Topic.Router()}, g.Tasks()...)
}
