package operate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/redis/go-redis/v9"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/overview"
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/control"
)

// checkTrimming looks for what keeps Redis growing: a plain stream that nothing trims, and readers that do not run.
func checkTrimming(ctx context.Context, rdb redis.UniversalClient, topic string) []control.Check {
	const name = "trimming"
	stream, holders, err := findHolders(ctx, rdb, topic)
	switch {
	case errors.Is(err, shard.ErrNotFound):
		return []control.Check{{Name: name, Verdict: control.OK, Found: "there is no topic yet"}}
	case err != nil:
		return []control.Check{{Name: name, Verdict: control.Unknown, Found: err.Error()}}
	}
	var checks []control.Check
	for _, h := range holders {
		checks = append(checks, control.Check{Name: name, Verdict: control.Warning, Found: h.String(), Fix: h.Choice() + ": " + h.Fix})
	}
	switch {
	case stream.Trimming == control.Never && stream.Length > 0 && stream.Length == stream.Added:
		found := fmt.Sprintf("the plain stream only grows: nothing has ever trimmed it, and its length is %d", stream.Length)
		checks = append(checks, control.Check{Name: name, Verdict: control.Warning, Found: found, Fix: "ticklane retain --auto-trim-plain, unless a program needs its old entries"})
	case len(checks) == 0:
		checks = append(checks, control.Check{Name: name, Verdict: control.OK, Found: "the plain stream has " + overview.NewStream(stream).String()})
	}
	return checks
}

func findHolders(ctx context.Context, rdb redis.UniversalClient, topic string) (stream control.PlainStream, holders []overview.Holder, err error) {
	ops, err := control.Open(ctx, rdb, topic)
	if err != nil {
		return stream, nil, err
	}
	stream, streamErr := ops.PlainStream(ctx)
	groups, groupsErr := overview.Groups(ctx, ops, nil)
	notifiers, err := overview.NotifierHolders(ctx, ops, "", "")
	return stream, slices.Concat(overview.StreamHolders(stream, topic), overview.GroupHolders(groups, topic), notifiers), cmp.Or(streamErr, groupsErr, err)
}
