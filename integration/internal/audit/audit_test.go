package audit_test

import (
	"context"
	"encoding/binary"
	"slices"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/ticklane/ticklane/integration/internal/audit"
	"github.com/ticklane/ticklane/integration/internal/tally"
	"github.com/ticklane/ticklane/integration/localredis/redistest"
	"github.com/ticklane/ticklane/shard"
)

var threeSent = map[string]uint64{"k": 3}

func TestCheckFindsEachKindOfFault(t *testing.T) {
	for name, c := range map[string]struct {
		committed []uint64
		want      []audit.Finding
	}{
		"clean":       {[]uint64{1, 2, 3}, nil},
		"gap":         {[]uint64{1, 3}, []audit.Finding{{Kind: audit.Gap, Key: "k", Number: 2}}},
		"missing end": {[]uint64{1, 2}, []audit.Finding{{Kind: audit.Gap, Key: "k", Number: 3}}},
		"missing key": {nil, []audit.Finding{{Kind: audit.Gap, Key: "k", Number: 1}, {Kind: audit.Gap, Key: "k", Number: 2}, {Kind: audit.Gap, Key: "k", Number: 3}}},
		"repeat":      {[]uint64{1, 2, 2, 3}, []audit.Finding{{Kind: audit.Repeat, Key: "k", Number: 2}}},
		"swap":        {[]uint64{1, 3, 2}, []audit.Finding{{Kind: audit.Swap, Key: "k", Number: 2}}},
		"stranger":    {[]uint64{1, 2, 3, 4}, []audit.Finding{{Kind: audit.Stranger, Key: "k", Number: 4}}},
	} {
		t.Run(name, func(t *testing.T) {
			wantFindings(t, commit(t, tally.Handle, c.committed...), c.want...)
		})
	}
}

func TestCheckFindsAStateThatLeftItsTrail(t *testing.T) {
	forgetful := func(ctx context.Context, r *shard.Record, s *tally.State) error {
		if tally.Number(r) != 1 {
			r.DeleteState()
		}
		return tally.Handle(ctx, r, s)
	}
	wantFindings(t, commit(t, forgetful, 1, 2, 3), audit.Finding{Kind: audit.Miscount, Key: "k", Number: 3}, audit.Finding{Kind: audit.Miscount, Key: "k", Number: 0})
}

func TestManySwapsHideNoGap(t *testing.T) {
	var backwards []uint64
	for number := uint64(1500); number > 1; number-- {
		backwards = append(backwards, number)
	}
	found, err := audit.Check(t.Context(), commit(t, tally.Handle, backwards...), tally.Topic, tally.Group, map[string]uint64{"k": 1500})
	must(t, err)
	if !slices.Contains(found, audit.Finding{Kind: audit.Gap, Key: "k", Number: 1}) {
		t.Errorf("none of %d findings is the gap", len(found))
	}
}

func TestCheckRefusesADamagedFrame(t *testing.T) {
	rdb := commit(t, tally.Handle, 1, 2, 3)
	logs, err := audit.Keys(t.Context(), rdb, "*/trail:log:*")
	must(t, err)
	must(t, rdb.XAdd(t.Context(), &redis.XAddArgs{Stream: logs[0], Values: []string{"f", "\x02 and no checksum of it"}}).Err())
	if _, err := audit.Check(t.Context(), rdb, tally.Topic, tally.Group, threeSent); err == nil || !strings.Contains(err.Error(), logs[0]) {
		t.Errorf("error = %v, want one that names the log", err)
	}
}

// commit has the real engine handle records of one key with these numbers.
func commit(t *testing.T, handler shard.Handler[tally.State], numbers ...uint64) *redis.Client {
	t.Helper()
	rdb := redistest.Client(t, redistest.Addr(t))
	topic, err := shard.Open(t.Context(), rdb, tally.Topic, shard.WithShards(2))
	must(t, err)
	pub := topic.NewPublisher()
	for _, number := range numbers {
		must(t, pub.Enqueue(t.Context(), "k", binary.AppendUvarint(nil, number)))
	}
	must(t, pub.Close(t.Context()))
	must(t, shard.Consume(t.Context(), topic, tally.Group, handler, shard.Drain()))
	return rdb
}

func wantFindings(t *testing.T, rdb *redis.Client, want ...audit.Finding) {
	t.Helper()
	got, err := audit.Check(t.Context(), rdb, tally.Topic, tally.Group, threeSent)
	must(t, err)
	if !slices.Equal(got, want) {
		t.Errorf("findings = %v, want %v", got, want)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
