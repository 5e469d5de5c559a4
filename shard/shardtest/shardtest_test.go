package shardtest_test

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"testing"

	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/shardtest"
)

type account struct{ Balance int }

func book(_ context.Context, r *shard.Record, a *account) error {
	amount, err := strconv.Atoi(string(r.Value()))
	if err != nil {
		return shard.Permanent(err)
	}
	a.Balance += amount
	r.Emit("receipts", r.Value(), shard.WithHeader("from", r.Header("till")))
	r.PutRow(r.ID().String(), r.Value())
	if a.Balance < 0 {
		return errors.New("overdrawn")
	}
	return nil
}

func ExampleRun() {
	result, err := shardtest.Run(context.Background(), book,
		shardtest.Record{Key: "ana", Value: []byte("100")},
		shardtest.Record{Key: "ana", Value: []byte("-500")},
		shardtest.Record{Key: "ana", Value: []byte("-30")},
	)
	if err != nil {
		panic(err)
	}
	fmt.Println(result.States["ana"], len(result.Outputs["receipts"]), result.Errors)
	// Output: {70} 2 [<nil> overdrawn <nil>]
}

func TestRunKeepsHeadersAndRowsAndDropsRepeats(t *testing.T) {
	payment := shardtest.Record{Key: "ana", Value: []byte("5"), IdempotencyKey: "p1", Headers: map[string]string{"till": "3"}}
	got, err := shardtest.Run(t.Context(), book, payment, payment)
	want := &shardtest.Result[account]{
		States:  map[string]account{"ana": {5}},
		Rows:    map[string]map[string][]byte{"ana": {"1-1": []byte("5")}},
		Outputs: map[string][]shardtest.Record{"receipts": {{Key: "ana", Value: []byte("5"), Headers: map[string]string{"from": "3"}}}},
		Errors:  []error{nil, nil},
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}
