package store

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/ticklane/ticklane/shard/internal/wire"
)

var (
	appendScript      = newScript("append", "log", "mark")
	appendPlainScript = newScript("append_plain", "mark")
)

// Plain stands for the plain stream where a shard's number is asked for.
const Plain = -1

// A Move takes a producer's mark from one position to the next. The zero
// position stands for no mark.
type Move struct {
	Producer string
	From, To wire.ID
	// Keep is how long the mark is kept after this, or 0 for good.
	Keep time.Duration
}

func position(id wire.ID) string {
	if id == (wire.ID{}) {
		return ""
	}
	return id.String()
}

// Position returns where the mark was found.
func (e MovedError) Position() wire.ID {
	id, _ := wire.ParseID(e.Mark) // zero if there is none
	return id
}

// An Append is a frame for a shard, or entries for the plain stream.
type Append struct {
	Shard int
	Move
	Frame   wire.Frame
	Entries [][]string // names and values
	// Addressee is the group whose inbox takes the entries, in place of the plain stream.
	Addressee string

	// Err is the outcome.
	Err error
}

// Append makes appends to different shards in one round trip.
func (t *Topic) Append(ctx context.Context, appends []Append) {
	calls := make([]*call, len(appends))
	for i, a := range appends {
		move := args{t.id, a.Producer, position(a.From), position(a.To), int64(a.Keep.Seconds())}
		if a.Shard != Plain {
			calls[i] = appendScript.call(append(t.logKeys(a.Shard), t.marksKey(a.Shard)),
				append(move, a.Frame.Count(), a.Frame.Checksum(), []byte(a.Frame))...)
			continue
		}
		for _, entry := range a.Entries {
			addAll(&move, entry)
		}
		stream := t.Name
		if a.Addressee != "" {
			stream = t.home.group(a.Addressee).key(partInbox)
		}
		calls[i] = appendPlainScript.call([]string{t.home.key(partMeta), stream, t.marksKey(Plain)}, move...)
	}
	_ = t.runDurably(ctx, calls...) // each call has its own outcome
	for i, c := range calls {
		appends[i].Err = c.err
		if appends[i].Shard == Plain {
			appends[i].Err = t.explainType(c.err)
		}
	}
}

func (t *Topic) marksKey(shard int) string {
	if shard == Plain {
		return t.home.key(partMarks)
	}
	return t.shard(shard).key(partMarks)
}

// Marks returns a producer's positions, by shard or Plain, where it has any.
func (t *Topic) Marks(ctx context.Context, producer string) (map[int]wire.ID, error) {
	pipe := t.rdb.Pipeline()
	cmds := map[int]*redis.SliceCmd{}
	for shard := Plain; shard < t.Shards(); shard++ {
		cmds[shard] = pipe.HMGet(ctx, t.marksKey(shard), producer)
	}
	if _, err := pipe.Exec(ctx); err != nil {
		return nil, err
	}
	marks := map[int]wire.ID{}
	var errs error
	for shard, cmd := range cmds {
		if mark, ok := cmd.Val()[0].(string); ok {
			_, text, _ := strings.Cut(mark, " ")
			id, err := wire.ParseID(text)
			marks[shard], errs = id, errors.Join(errs, err)
		}
	}
	return marks, errs
}

// Forget removes a producer's marks.
func (t *Topic) Forget(ctx context.Context, producer string) error {
	_, err := t.rdb.Pipelined(ctx, func(pipe redis.Pipeliner) error {
		for shard := Plain; shard < t.Shards(); shard++ {
			pipe.HDel(ctx, t.marksKey(shard), producer)
		}
		return nil
	})
	return err
}
