package shard_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/ticklane/ticklane/shard"
)

// A program may open a topic, and use it only after another build has converted that.
func TestATopicOfAnotherFormatIsRefused(t *testing.T) {
	for name, c := range map[string]struct{ format, refusal string }{
		"older": {"2", "run ticklane upgrade"},
		"newer": {"4", "it is stored in format 4, and this build reads only format 3"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, 1)
			f.publish(1, 1, 1)
			f.must(f.rdb.HSet(t.Context(), f.only("*:meta"), "format", c.format, "version", "another").Err())
			ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
			defer cancel()

			_, err := shard.Open(ctx, f.rdb, topicName)
			f.wantRefusal(err, c.refusal)
			if errors.Is(err, shard.ErrOldFormat) != (name == "older") {
				t.Errorf("ErrOldFormat is for an older format alone, but Open returns %v", err)
			}
			f.wantRefusal(shard.Consume(ctx, f.topic, groupName, count, shard.Drain()), c.refusal)
			if left := f.rdb.Keys(ctx, "*:group:*").Val(); len(left) > 0 {
				t.Errorf("the member has written %q", left)
			}
		})
	}
}
