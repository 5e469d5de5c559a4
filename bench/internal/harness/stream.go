package harness

import (
	"context"
	"errors"

	"github.com/cespare/xxhash/v2"
)

// Group is the name of every row's consumer group.
const Group = "bench"

// Partition returns a symbol's among so many, by the hash that ticklane uses.
func Partition(symbol string, among int) int {
	return int(xxhash.Sum64String(symbol) >> 32 * uint64(among) >> 32)
}

// TrimStream is [Pipe.Trim] for a row that has only the stream of the run's name, and Group on it.
func (r *Run) TrimStream(ctx context.Context) error { return r.TrimAcknowledged(ctx, r.Name) }

// TrimAcknowledged drops the entries of a stream that Group is done with.
func (r *Run) TrimAcknowledged(ctx context.Context, stream string) error {
	pipe := r.Redis.Pipeline()
	groups, pending := pipe.XInfoGroups(ctx, stream), pipe.XPending(ctx, stream, Group)
	if _, err := pipe.Exec(ctx); err != nil || len(groups.Val()) == 0 {
		return errors.Join(err, errors.New("cannot read the group of "+stream))
	}
	keep := groups.Val()[0].LastDeliveredID
	if pending.Val().Count > 0 {
		keep = pending.Val().Lower
	}
	return r.Redis.XTrimMinID(ctx, stream, keep).Err()
}

// DeleteStream is [Pipe.Delete] for a row that has only the key of the run's name.
func (r *Run) DeleteStream(ctx context.Context) error { return r.Redis.Unlink(ctx, r.Name).Err() }
