package control

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/ticklane/ticklane/coordinator/transport"
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/internal/inspect"
	"github.com/ticklane/ticklane/shard/internal/plain"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

// A PlainEntry is one that [Diagnose] tries.
type PlainEntry struct {
	// Fields are its names and values in turn.
	Fields []string
	Stored time.Time
}

// ErrUnmapped is wrapped by the error for an entry that no mapping is known for.
var ErrUnmapped = errors.New("the topic has no mapping")

// hasDecoder reports whether the members of some group read the topic's entries in a way of their own.
func hasDecoder(ctx context.Context, rdb redis.UniversalClient, topic string) bool {
	t, err := inspect.Open(ctx, rdb, topic)
	return err == nil && t.Topic().HasDecoder()
}

func checkEntries(ctx context.Context, rdb redis.UniversalClient, topic string, read func(PlainEntry) error) Check {
	entries, err := plain.Sample(ctx, transport.Wrap(rdb), topic, sampled)
	if err != nil {
		return found(Bad, "%v", err).fix("check the topic's name and the user's rights")
	} else if len(entries) == 0 {
		return found(OK, "the plain stream has none")
	}
	var filtered, failed int
	var example error
	for _, e := range entries {
		if err := read(PlainEntry{e.Fields, wire.TimeOf(e.ID)}); errors.Is(err, shard.ErrFiltered) {
			filtered++
		} else if err != nil {
			failed, example = failed+1, cmp.Or(example, fmt.Errorf("%v: %w", e.At, err))
		}
	}
	summary := fmt.Sprintf("of the latest %d, %d can be read and %d are filtered out", len(entries), len(entries)-filtered-failed, filtered)
	switch {
	case errors.Is(example, ErrUnmapped) && hasDecoder(ctx, rdb, topic):
		return found(Unknown, "a Go program reads them with its own decoder")
	case failed > 0:
		return found(Bad, "%s; %d cannot, such as %v", summary, failed, example).fix("mend their publisher or the mapping of fields, then retry the dead letters")
	case filtered == len(entries):
		return found(Unknown, "%s", summary).fix("check the filter")
	}
	return found(OK, "%s", summary)
}
