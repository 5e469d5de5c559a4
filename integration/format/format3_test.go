//go:build unix

package format_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/ticker/keyed"
)

// firstHalfOfFormat3 leaves a group that has taken over a Redis group, with a state that is to expire and a held entry.
func (w world) firstHalfOfFormat3() {
	topic := w.create("tasks", 2)
	var ids []string
	for _, job := range [][]string{{"a", "pending"}, {"a", "done"}, {"b", "unread"}} {
		ids = append(ids, w.rdb.XAdd(w.Context(), &redis.XAddArgs{Stream: "tasks", Values: []string{"job", job[0], "step", job[1]}}).Val())
	}
	w.must(w.rdb.XGroupCreate(w.Context(), "tasks", "workers", "0").Err())
	w.must(w.rdb.XReadGroup(w.Context(), &redis.XReadGroupArgs{Group: "workers", Consumer: "old", Streams: []string{"tasks", ">"}, Count: 2}).Err())
	w.must(w.rdb.XAck(w.Context(), "tasks", "workers", ids[1]).Err())
	w.takeSteps(topic, "pending", keyed.By("key=job"), shard.Adopt())
}

func (w world) takeSteps(topic *shard.Topic, failing string, opts ...shard.Option) {
	w.must(shard.Consume(w.Context(), topic, "workers", func(_ context.Context, r *shard.Record, steps *string) error {
		if r.Field("step") == failing {
			return errors.New("not yet")
		}
		*steps += r.Field("step")
		return nil
	}, append(opts, shard.Drain(), shard.WithAttempts(1), shard.WithStateTTL(99*365*24*time.Hour))...))
}

func (w world) secondHalfOfFormat3() {
	w.want("the listing", slices.Contains(w.list("tasks", "topics", "topic", "group", "dead"), "tasks workers 1"), true)
	w.want("the expiry", strings.Contains(w.run("tasks", "inspect b --group workers"), "Expires:"), true)
	topic, want := w.open("tasks", shard.MustExist()), []string{"a pending", "b unread"}
	w.takeSteps(topic, "", keyed.By(""))
	w.want("the steps", w.list("tasks", "state get a b --group workers", "key", "state"), want)
}
