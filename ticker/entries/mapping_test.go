package entries

import (
	"errors"
	"strings"
	"testing"

	"github.com/ticklane/ticklane/integration/localredis/redistest"
	"github.com/ticklane/ticklane/shard"
)

func TestMembersAgreeOnTheMapping(t *testing.T) {
	ctx := t.Context()
	topic, err := shard.Open(ctx, redistest.Client(t, redistest.Addr(t)), "ticks", shard.WithShards(1))
	if err != nil {
		t.Fatal(err)
	}
	r := &reader{kind: Ticks, topic: topic}
	if err := r.refresh(ctx); !errors.Is(err, shard.ErrLost) {
		t.Errorf("without a mapping: %v", err)
	}
	for i, step := range []struct {
		ask           Mapping
		refused       bool
		fields, where string
	}{
		{Mapping{Fields: new("price=p,symbol=s")}, false, "symbol=s,price=p", ""},
		{Mapping{}, false, "symbol=s,price=p", ""},
		{Mapping{Fields: new("symbol=s, price=p, size=size")}, false, "symbol=s,price=p", ""},
		{Mapping{Fields: new("")}, true, "symbol=s,price=p", ""},
		{Mapping{Where: new("type=E")}, true, "symbol=s,price=p", ""},
		{Mapping{Where: new("type=E"), Replace: true}, false, "symbol=s,price=p", "type=E"},
		{Mapping{Fields: new(""), Replace: true}, false, "", "type=E"},
	} {
		err := step.ask.agree(ctx, topic)
		if (err != nil) != step.refused || err != nil && !strings.Contains(err.Error(), "--remap") {
			t.Fatalf("step %d: %v", i, err)
		}
		if err := r.refresh(ctx); err != nil {
			t.Fatal(err)
		}
		if got := r.present.Load().spec.Flags(); got.Fields != step.fields || got.Where != step.where {
			t.Fatalf("step %d left %q and %q", i, got.Fields, got.Where)
		}
	}
}
