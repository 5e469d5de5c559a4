package store

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/ticklane/ticklane/shard/internal/wire"
)

var trimScript = newScript("trim")

// Retention says how much of what every group has handled is kept.
type Retention struct {
	Age time.Duration
	// Bytes also bounds what is unhandled. Each shard has an equal share.
	Bytes int64
}

// DefaultRetention is that of a new topic.
var DefaultRetention = Retention{Age: time.Hour, Bytes: 1 << 30}

func readRetention(meta map[string]string) Retention {
	return Retention{Age: time.Duration(number(meta["keep_ms"])) * time.Millisecond, Bytes: number(meta["keep_bytes"])}
}

func (r Retention) perShard(shards int) int64 { return max(1, r.Bytes/int64(shards)) }

// Family returns t and all outputs that descend from it, as they are now.
func (t *Topic) Family(ctx context.Context) ([]*Topic, error) {
	t, err := t.Reload(ctx)
	if err != nil {
		return nil, err
	}
	family := []*Topic{t}
	for i := 0; i < len(family); i++ {
		outputs, err := family[i].Outputs(ctx, "")
		if err != nil {
			return nil, err
		}
		family = append(family, outputs...)
	}
	return family, nil
}

// An output whose name begins with briefPrefix has only the latest news of each key, and keeps them for briefAge at most.
const briefPrefix, briefAge = "ticklane.", 30 * time.Second

// limit returns as much of a retention as is of use to t.
func (t *Topic) limit(r Retention) Retention {
	if t.Destination() != "" {
		r.Age = 0 // an outbox keeps nothing that was moved
	} else if t.IsOutput && strings.HasPrefix(t.AsOutput().Name, briefPrefix) {
		r.Age = min(r.Age, briefAge)
	}
	return r
}

// Retain changes t's retention.
func (t *Topic) Retain(ctx context.Context, r Retention) error {
	r = t.limit(r)
	set := func(key string, bytes int64) *Call {
		return setScript.call([]string{key}, t.id, "keep_bytes", bytes, "keep_ms", r.Age.Milliseconds())
	}
	calls := []*Call{set(t.home.key(partMeta), r.Bytes)}
	for _, g := range t.Since(0) {
		for i := range g.Shards() {
			calls = append(calls, set(g.shard(i).key(partHead), r.perShard(g.Shards())))
		}
	}
	return t.run(ctx, calls...)
}

// Trim applies the retention to t and its outputs, and deletes the generations
// that are done with. To free a full server, all drops whatever every group has handled.
func (t *Topic) Trim(ctx context.Context, all bool) error {
	family, err := t.Family(ctx)
	for _, f := range family {
		// An output or a generation may just have been deleted, which is no loss.
		if failure := f.trim(ctx, all); !errors.Is(failure, ErrLost) {
			err = errors.Join(err, failure)
		}
	}
	return err
}

func (t *Topic) trim(ctx context.Context, all bool) error {
	empty := map[int]bool{}
	for _, g := range t.Since(0) {
		calls := g.eachShard(func(i int) *Call { return trimScript.call(Log{g, i}.keys(), t.id, t.IsOutput, all) })
		if err := t.run(ctx, calls...); err != nil {
			return err
		}
		empty[g.generation] = !slices.ContainsFunc(calls, func(c *Call) bool { return c.result().at(0).int() > 0 })
	}
	return t.retire(ctx, empty)
}

var errNoPlain = errors.New("an output has none")

// TrimPlain drops the entries of the plain stream that the router and every
// Redis group on it, ours or not, are done with. It returns how many.
func (t *Topic) TrimPlain(ctx context.Context) (int64, error) {
	if t.IsOutput {
		return 0, errNoPlain
	}
	cursors, err := t.plainCursors(ctx)
	if err != nil || len(cursors) == 0 {
		return 0, err
	}
	keep := slices.MinFunc(cursors, wire.ID.Compare)
	n, err := t.do(ctx, "XTRIM", t.Name, "MINID", keep.String())
	return n.int(), err
}

// TrimsPlain reports whether members are to call TrimPlain.
func (t *Topic) TrimsPlain(ctx context.Context) (bool, error) {
	on, err := t.do(ctx, "HGET", t.home.key(partMeta), "trim_plain")
	return on.text() == "1", err
}

// SetTrimsPlain sets that.
func (t *Topic) SetTrimsPlain(ctx context.Context, on bool) error {
	if t.IsOutput {
		return errNoPlain
	}
	return t.note(ctx, t.home.key(partMeta), "HSET", "trim_plain", on)
}

// plainCursors returns, for each reader of the plain stream, the first ID that it may still need.
func (t *Topic) plainCursors(ctx context.Context) ([]wire.ID, error) {
	var cursors []wire.ID
	needAfter := func(id wire.ID) {
		cursors = append(cursors, wire.ID{Major: id.Major, Minor: max(id.Minor, id.Minor+1)})
	}
	groups, err := t.Groups(ctx)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(groups, func(g *Group) bool { return !g.Competing }) {
		m, err := t.Measure(ctx)
		if err != nil {
			return nil, err
		}
		needAfter(m.Follow(m.Routed).At)
	}
	infos, err := t.redisGroups(ctx)
	for _, g := range groups {
		// Its first member has yet to create its Redis group, or died before it could.
		if g.Competing && !hasRedisGroup(infos, g.Name) {
			cursors = append(cursors, g.After)
		}
	}
	for _, info := range infos {
		// The cursor was read first: what is delivered meanwhile lies after it.
		pending, err := t.do(ctx, "XPENDING", t.Name, info.field("name").text(), "-", "+", 1)
		cursor, errCursor := wire.ParseID(info.field("last-delivered-id").text())
		if err := errors.Join(err, errCursor); err != nil {
			return nil, err
		}
		needAfter(cursor)
		if pending.len() > 0 {
			cursors = append(cursors, itemOf(pending.at(0)).id)
		}
	}
	return cursors, err
}
