package inspect

import (
	"time"

	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/internal/task"
)

// A Letter is an admin.DeadLetter.
type Letter struct {
	ID, Entry       shard.ID
	Shard           int
	Key             string
	Value           []byte
	Fields          map[string]string
	Held            bool
	Attempts        int
	Reason          string
	Created, Failed time.Time
	Emitter         shard.Emitter
}

// LetterOf returns a stored one as users see it.
func LetterOf(d task.DeadLetter) Letter {
	from, _ := d.Ext.Emitter()
	return Letter{
		ID: d.ID, Entry: d.Entry, Shard: d.Shard(), Key: string(d.Key), Value: d.Value, Fields: d.EntryFields(),
		Held: d.Held, Attempts: d.Attempts, Reason: d.Reason, Created: d.Created, Failed: d.Failed, Emitter: shard.Emitter(from),
	}
}
