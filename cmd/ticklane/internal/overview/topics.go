package overview

import (
	"cmp"
	"context"
	"errors"

	"github.com/redis/go-redis/v9"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/report"
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/control"
)

// A TopicRow is a group of a topic, or a topic that has none.
type TopicRow struct {
	Topic      string  `json:"topic"`
	Group      string  `json:"group,omitempty"`
	Mode       string  `json:"mode,omitempty"`
	Health     string  `json:"health,omitempty"`
	Members    int     `json:"members"`
	Lag        int64   `json:"lag"`
	LagSeconds float64 `json:"lag_seconds"`
	Dead       int64   `json:"dead"`
	// Stopped is why the group does no work, if it has some or is paused.
	Stopped string `json:"stopped,omitempty"`
}

// TopicColumns name the cells of a TopicRow.
var TopicColumns = []string{"topic", "group", "mode", "health", "members", "lag", "lag_seconds", "dead", "stopped"}

// Row implements [report.Row].
func (r TopicRow) Row() []string {
	return []string{r.Topic, r.Group, r.Mode, r.Health, report.Cell(r.Members), report.Cell(r.Lag), fixed(r.LagSeconds, 3), report.Cell(r.Dead), r.Stopped}
}

// Topics describes all that a Redis has. With an error, it returns those that could be read.
func Topics(ctx context.Context, rdb redis.UniversalClient) (rows []TopicRow, err error) {
	names, err := control.Topics(ctx, rdb)
	for _, name := range names {
		some, failure := describeTopic(ctx, rdb, name)
		rows = append(rows, some...)
		if !errors.Is(failure, shard.ErrNotFound) {
			err = cmp.Or(err, failure)
		}
	}
	return rows, err
}

func describeTopic(ctx context.Context, rdb redis.UniversalClient, topic string) (rows []TopicRow, err error) {
	ops, err := control.Open(ctx, rdb, topic)
	if err != nil {
		return nil, err
	}
	groups, err := ops.Groups(ctx)
	if len(groups) == 0 && err == nil {
		return []TopicRow{{Topic: topic}}, nil
	}
	for _, group := range groups {
		s, failure := ops.Status(ctx, group)
		err = cmp.Or(err, failure)
		if failure == nil {
			rows = append(rows, TopicRow{topic, group, s.Mode, healthOf(s), s.Live(), s.Lag, report.Seconds(s.Age), s.Dead, cmp.Or(only(s.Paused, "paused"), s.Stalled)})
		}
	}
	return rows, err
}
