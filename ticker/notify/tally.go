package notify

import (
	"context"

	"github.com/ticklane/ticklane/shard"
)

// A tally is a notifier's state for a key.
type tally struct{ Stale int64 }

func (t *tally) dropIfZero(r *shard.Record) {
	if t.Stale == 0 {
		r.DeleteState()
	}
}

// Stale returns how many records of one of a group's outputs a notifier has dropped for their age.
func Stale(ctx context.Context, topic *shard.Topic, group, output, notifier string) (n int64, err error) {
	if topic, err = topic.Output(ctx, group, output); err == nil {
		err = shard.States(ctx, topic, notifier, func(_ string, t *tally) error {
			n += t.Stale
			return nil
		})
	}
	return n, err
}
