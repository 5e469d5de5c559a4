package store

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/ticklane/ticklane/shard/internal/wire"
)

var (
	repairScript      = newScript("repair")
	rewindScript      = newScript("rewind")
	rewindPlainScript = newScript("rewind_plain")
	restartScript     = newScript("restart")
)

// SetStates replaces or deletes stored states from outside their group, a task at a time.
// A task's owner loses its lease, so that it commits nothing that rests on the old ones.
func (t *Topic) SetStates(ctx context.Context, group string, states []wire.State) error {
	g, err := t.Group(ctx, group)
	if err == nil {
		err = g.setStates(ctx, states)
	}
	if errors.Is(err, ErrResharding) {
		err = fmt.Errorf("%w; try again when the group has crossed", err)
	}
	if err != nil {
		return fmt.Errorf("change a state of group %q of topic %q: %w", group, t.Name, err)
	}
	return nil
}

func (g *Group) setStates(ctx context.Context, states []wire.State) error {
	byShard := map[int][]wire.State{}
	for _, s := range states {
		if err := wire.Check(s.Key, nil, nil); err != nil {
			return err
		} else if len(s.Value) > wire.MaxState {
			return fmt.Errorf("that of key %q has %d bytes; the limit is %d", s.Key, len(s.Value), wire.MaxState)
		}
		shard := g.Task(g.Topic.ShardOf(s.Key)).Shard
		byShard[shard] = append(byShard[shard], s)
	}
	var calls []*Call
	for _, shard := range slices.Sorted(maps.Keys(byShard)) {
		task := g.Task(shard)
		c := repairScript.call(task.keys(partProgress, partLease), g.Name, rand.Text())
		if !g.Competing {
			c.Keys = append(c.Keys, g.Topic.shard(shard).key(partCursors))
		}
		c.Args.add(!g.Competing)
		task.addStates(c, byShard[shard])
		calls = append(calls, c)
	}
	return g.Topic.runDurably(ctx, calls...)
}

// ErrNotRetained is a time before the oldest record that a group can still read.
var ErrNotRetained = errors.New("records from that time are no longer retained, or lie before a reshard")

// A Rewind says what moving a group back does.
type Rewind struct {
	// Records are to be handled again.
	Records int64
	// Partial is set if earlier records are gone.
	Partial bool
}

// Rewind moves a paused group back to a time, or to the start of what is retained if
// that is zero. Unless apply is set, it only says what that would do.
func (g *Group) Rewind(ctx context.Context, to time.Time, keepStates, apply bool) (Rewind, error) {
	if !g.Paused {
		return Rewind{}, errors.New("it is running; pause it first")
	}
	var after wire.ID // the last plain entry before that time
	if to.UnixMilli() > 0 {
		after = wire.ID{Major: uint64(to.UnixMilli() - 1), Minor: wire.MaxID.Minor}
	}
	rewind := g.rewindShards
	if g.Competing {
		rewind = func(ctx context.Context, _ time.Time, keepStates, apply bool) (Rewind, error) {
			return g.rewindPlain(ctx, after, keepStates, apply)
		}
	}
	r, err := rewind(ctx, to, keepStates, false)
	if err == nil && r.Partial && !to.IsZero() {
		err = ErrNotRetained
	}
	if err != nil || !apply {
		return r, err
	}
	if after.Compare(g.After) < 0 { // or the entries before the group's own start would be passed over
		if err := g.Topic.runDurably(ctx, restartScript.call(g.Topic.home.keys(partGroups), g.Name, after.String())); err != nil {
			return r, err
		}
	}
	return rewind(ctx, to, keepStates, true)
}

func (g *Group) rewindShards(ctx context.Context, to time.Time, keepStates, apply bool) (r Rewind, err error) {
	t := g.Topic
	calls := t.eachShard(func(i int) *Call {
		keys := append(Log{t, i}.keys(), g.Task(i).keys(partProgress, partLease, partParked, partSeen, partDue, partState, partRows, partTimers)...)
		return rewindScript.call(keys, t.id, g.Name, max(0, to.UnixMicro()), Log{t, i}.RecordID(0).Major, keepStates, apply, rand.Text())
	})
	if err := t.runDurably(ctx, calls...); errors.Is(err, ErrResharding) {
		return r, fmt.Errorf("%w; resume the group until it has crossed", err)
	} else if err != nil {
		return r, err
	}
	// Only an earlier record of this generation shows that the one before had ended by then.
	within := t.generation == 1
	for _, c := range calls {
		outcome := c.result().at(1).text()
		r.Records, r.Partial, within = r.Records+c.result().at(0).int(), r.Partial || outcome == "trimmed", within || outcome == "within"
	}
	r.Partial = r.Partial || !within
	return r, nil
}

func (g *Group) rewindPlain(ctx context.Context, after wire.ID, keepStates, apply bool) (r Rewind, err error) {
	t := g.Topic
	if r.Partial, err = t.trimmedSince(ctx, after); err != nil {
		return r, err
	}
	keys := append([]string{t.Name}, g.Task(Plain).keys(partProgress, partAcked, partSeen, partState, partRows)...)
	c := rewindPlainScript.call(keys, g.Name, after.String(), after.Major+1, keepStates, apply)
	if err := t.runDurably(ctx, c); err != nil {
		return r, t.explainType(err)
	}
	for _, err := range t.scanStream(ctx, t.Name, "("+after.String(), c.result().at(0).text(), page) {
		r.Records++
		if err != nil {
			return r, err
		}
	}
	return r, nil
}
