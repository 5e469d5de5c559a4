package evaluator

import (
	"slices"
	"testing"
	"time"

	"github.com/ticklane/ticklane/shard/shardtest"
	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/internal/rule"
	"github.com/ticklane/ticklane/ticker/market"
	"github.com/ticklane/ticklane/ticker/records"
)

func TestBadChangesLeaveNoTrace(t *testing.T) {
	put := func(id string) []byte {
		r := ticker.NewRule("X", ticker.Above, ticker.Int(1))
		r.ID = id
		return records.Change{Kind: records.PutRule, Put: rule.Put{Rule: r}}.Value()
	}
	var bad []shardtest.Record
	for _, value := range [][]byte{nil, []byte("junk"), put("a")[:19], put("")} {
		bad = append(bad, shardtest.Record{Key: "X", Value: value, Addressed: true})
	}
	e := &Evaluator{Market: market.Default(time.UTC)}
	result, err := shardtest.Run(t.Context(), e.Handle, bad...)
	if err != nil || slices.Contains(result.Errors, nil) || len(result.States)+len(result.Rows) > 0 {
		t.Errorf("got %+v, %v", result, err)
	}
}
