package store

import (
	"context"
	"time"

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

// PausePublishers makes appends wait, but for the router's, or lets them go on again.
func (t *Topic) PausePublishers(ctx context.Context, paused bool) error {
	// A generation that is made later takes after the topic.
	if _, err := t.run(ctx, setScript.call(t.home.keys(partMeta), t.id, "paused", paused)); err != nil {
		return err
	}
	t, err := t.FinishReshard(ctx)
	if err != nil {
		return err
	}
	calls := make([]*call, t.Shards())
	for i := range calls {
		calls[i] = setScript.call(t.shard(i).keys(partHead), t.id, "paused", paused)
	}
	return t.runAll(ctx, calls)
}
