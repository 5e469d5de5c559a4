package shard_test

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/shardtest"
)

func TestAKeyThatTimedOutIsRetriedInABatchOfItsOwn(t *testing.T) {
	var sizes []int
	member, err := shardtest.NewBatches(t.Context(), func(_ context.Context, batch []shard.KeyBatch[struct{}]) error {
		sizes = append(sizes, len(batch))
		for _, k := range batch {
			if len(k.Records) > 1 {
				k.Fail(shard.Permanent(context.DeadlineExceeded)) // which is retried at once
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	defer member.Close()
	a, b := shardtest.Record{Key: "a"}, shardtest.Record{Key: "b"}
	if err := errors.Join(member.Send(a, b, a, b), member.Advance(time.Second)); err != nil || len(sizes) < 3 || !slices.Equal(sizes[:3], []int{2, 1, 1}) {
		t.Errorf("the batches had %v keys, %v", sizes, err)
	}
}
