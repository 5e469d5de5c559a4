package migrate

import (
	"context"
	_ "embed"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/redis/go-redis/v9"

	"github.com/ticklane/ticklane/shard/internal/wire"
)

// pageSize is about how many keys are converted together.
const pageSize = 100

//go:embed replace_key.lua
var replaceKeyScript string

// A conversion is one key, as it is stored and as it is to be.
type conversion struct {
	key        string
	was, state string
	// The members of the rows' set in oldRows go, and newRows come.
	oldRows wire.Span
	oldSize int
	newRows []any
	// timers are all of the key's, and newTimers counts those that it gains.
	timers    wire.Timers
	newTimers int
}

// rowOverhead is about what Redis needs for a member of a sorted set, beside its bytes.
const rowOverhead = 100

func (c *conversion) growth() int64 {
	size := len(c.state) - len(c.was) - c.oldSize + 2*c.newTimers*(len(c.key)+rowOverhead)
	for _, member := range c.newRows {
		size += len(member.(string)) + rowOverhead
	}
	return int64(size)
}

// payload returns what a handler's state has stored, after its revision and its version.
func payload(stored string) (header int, state []byte) {
	state = []byte(stored[min(len(stored), wire.RevisionSize):])
	_, n := binary.Uvarint(state)
	state = state[max(n, 0):]
	return len(stored) - len(state), state
}

// convertTask gives take the conversions of a task's old states, a page at a time.
func (u *upgrade) convertTask(ctx context.Context, task string, states *States, take func([]conversion) error) error {
	for cursor, more := uint64(0), true; more; more = cursor != 0 {
		fields, next, err := u.rdb.HScan(ctx, task+"state", cursor, "", pageSize).Result()
		if err != nil {
			return err
		}
		page, err := u.convertPage(ctx, task, states, fields)
		if err != nil {
			return err
		}
		if err := take(page); err != nil {
			return err
		}
		cursor = next
	}
	return nil
}

func (u *upgrade) convertPage(ctx context.Context, task string, states *States, fields []string) (page []conversion, err error) {
	var old []conversion
	var rows []*redis.StringSliceCmd
	var timers []*redis.SliceCmd
	pipe := u.rdb.Pipeline()
	for field := range slices.Chunk(fields, 2) {
		if _, state := payload(field[1]); !states.IsOld(state) {
			continue
		}
		c := conversion{key: field[0], was: field[1], oldRows: wire.Span{Key: field[0], From: states.RowsFrom, To: states.RowsTo}}
		from, to := c.oldRows.Bounds()
		old = append(old, c)
		rows = append(rows, pipe.ZRangeArgs(ctx, redis.ZRangeArgs{Key: task + "rows", Start: from, Stop: to, ByLex: true}))
		timers = append(timers, pipe.HMGet(ctx, task+"timers", c.key))
	}
	if _, err := pipe.Exec(ctx); err != nil {
		return nil, err
	}
	for i, c := range old {
		storedTimers, _ := timers[i].Val()[0].(string)
		if err := c.convert(states, rows[i].Val(), storedTimers); err != nil {
			u.Unreadable++
			u.Example = fmt.Errorf("key %.64q: %w", c.key, err)
			continue
		}
		page = append(page, c)
	}
	return page, nil
}

func (c *conversion) convert(states *States, members []string, timers string) error {
	rows := make([]Row, len(members))
	for i, member := range members {
		row := wire.DecodeRow(member)
		rows[i] = Row{row.Name, row.Value}
		c.oldSize += len(member) + rowOverhead
	}
	header, state := payload(c.was)
	key, err := states.Convert(state, rows)
	if err != nil {
		return err
	}
	c.state = c.was[:header] + string(key.State)
	for _, row := range key.Rows {
		put := wire.RowChange{Span: wire.OneRow(c.key, row.Name), Value: row.Value}
		c.newRows = append(c.newRows, string(put.AppendMember(nil)))
	}
	return c.addTimers(timers, key.Timers)
}

func (c *conversion) addTimers(stored string, added map[string]time.Time) (err error) {
	c.timers, err = wire.DecodeTimers(stored)
	had := len(c.timers)
	for _, name := range slices.Sorted(maps.Keys(added)) {
		if err == nil {
			c.timers, err = c.timers.With(wire.Timer{Name: name, At: wire.MicrosOf(added[name]), Number: xxhash.Sum64String(c.key+"\x00"+name) >> 1})
		}
	}
	c.newTimers = len(c.timers) - had
	return err
}

// store replaces each key in one step.
func (u *upgrade) store(ctx context.Context, task string, page []conversion) error {
	keys := []string{task + "state", task + "rows", task + "timers", task + "due", task + "progress"}
	_, err := u.rdb.Pipelined(ctx, func(pipe redis.Pipeliner) error {
		for _, c := range page {
			from, to := c.oldRows.Bounds()
			args := []any{c.key, c.was, c.state, from, to, c.timers.Encode(), int64(c.timers.First()), c.newTimers}
			pipe.Eval(ctx, replaceKeyScript, keys, append(args, c.newRows...)...)
		}
		return nil
	})
	u.States += len(page)
	return err
}
