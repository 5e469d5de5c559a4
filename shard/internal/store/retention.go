package store

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/ticklane/ticklane/shard/internal/wire"
)

var (
	retainScript = newScript("retain")
	trimScript   = newScript("trim", "log")
)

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

// Family returns t and all outputs that descend from it.
func (t *Topic) Family(ctx context.Context) ([]*Topic, error) {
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

// Retain changes t's retention.
func (t *Topic) Retain(ctx context.Context, r Retention) error {
	calls := []*call{retainScript.call(t.home.keys(partMeta), t.id, r.Bytes, r.Age.Milliseconds())}
	for i := range t.Shards() {
		calls = append(calls, retainScript.call(t.shard(i).keys(partHead), t.id, r.perShard(t.Shards()), r.Age.Milliseconds()))
	}
	return t.runAll(ctx, calls)
}

// Trim applies the retention to t and its outputs. To free a full server, all
// drops whatever every group has handled.
func (t *Topic) Trim(ctx context.Context, all bool) error {
	family, err := t.Family(ctx)
	if err != nil {
		return err
	}
	var calls []*call
	for _, f := range family {
		for i := range f.Shards() {
			calls = append(calls, trimScript.call(f.logKeys(i), f.id, f.IsOutput, all))
		}
	}
	_ = t.runAll(ctx, calls) // each call has its own outcome
	// An output may just have been deleted with its group, which is no loss.
	ofOutputs := slices.DeleteFunc(calls[t.Shards():], func(c *call) bool { return errors.Is(c.err, ErrLost) })
	return cmp.Or(firstError(calls[:t.Shards()]), firstError(ofOutputs))
}

// TrimPlain drops the entries of the plain stream that the router and every
// Redis group on it, ours or not, are done with. It returns how many.
func (t *Topic) TrimPlain(ctx context.Context) (int64, error) {
	if t.IsOutput {
		return 0, errors.New("an output has none")
	}
	cursors, err := t.plainCursors(ctx)
	if err != nil || len(cursors) == 0 {
		return 0, err
	}
	keep := slices.MinFunc(cursors, wire.ID.Compare)
	return t.rdb.XTrimMinID(ctx, t.Name, keep.String()).Result()
}

// plainCursors returns, for each reader of the plain stream, the first ID that it may still need.
func (t *Topic) plainCursors(ctx context.Context) ([]wire.ID, error) {
	var cursors []wire.ID
	need := func(text string, skip uint64) error {
		id, err := wire.ParseID(text)
		id.Minor = max(id.Minor, id.Minor+skip)
		cursors = append(cursors, id)
		return err
	}
	groups, err := t.Groups(ctx)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(groups, func(g *Group) bool { return !g.Competing }) {
		cursor, err := t.rdb.HGet(ctx, t.Router().key(partProgress), "cursor").Result()
		if errors.Is(err, redis.Nil) {
			cursor, err = "0-0", nil
		}
		if err := errors.Join(err, need(cursor, 1)); err != nil {
			return nil, err
		}
	}
	infos, err := t.redisGroups(ctx)
	for _, g := range groups {
		// Its first member has yet to create its Redis group, or died before it could.
		if g.Competing && !slices.ContainsFunc(infos, func(info redis.XInfoGroup) bool { return info.Name == g.Name }) {
			cursors = append(cursors, g.After)
		}
	}
	for _, info := range infos {
		// The cursor was read first: what is delivered meanwhile lies after it.
		pending, err := t.rdb.XPending(ctx, t.Name, info.Name).Result()
		if err == nil && pending.Count > 0 {
			err = need(pending.Lower, 0)
		}
		if err := errors.Join(err, need(info.LastDeliveredID, 1)); err != nil {
			return nil, err
		}
	}
	return cursors, err
}
