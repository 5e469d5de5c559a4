package shard_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/admin"
)

// decodeRows reads the field "rows" as pairs such as key-0=1, and rejects a word that is none.
func decodeRows(mend map[string]string) shard.Option {
	return shard.WithMultiDecoder(func(e shard.Entry, out *shard.Decoded) error {
		rows, _ := e.Lookup("rows")
		for row := range strings.FieldsSeq(rows) {
			if mended, ok := mend[row]; ok {
				row = mended
			}
			if key, value, ok := strings.Cut(row, "="); ok {
				out.Add(key, []byte(value))
			} else if row == "fatal" {
				return errors.New("the entry is cut")
			} else {
				out.Reject(errors.New("no pair"), "rows", row)
			}
		}
		return nil
	})
}

func rowsOf(keys, from, to int) string {
	var rows strings.Builder
	for n := from; n <= to; n++ {
		for k := range keys {
			fmt.Fprintf(&rows, "%s=%d ", key(k), n)
		}
	}
	return rows.String()
}

func TestAnEntrysRecordsKeepTheirOrderAndCountOnce(t *testing.T) {
	bothModes(t, func(t *testing.T, mode shard.Option) {
		f := realFixture(t, 2)
		f.xadd("rows", rowsOf(3, 1, 50), "event_id", "first")
		for k := range 3 {
			f.xadd("rows", key(k)+"=51")
		}
		f.xadd("rows", rowsOf(3, 1, 50), "event_id", "first")
		f.xadd("rows", "")
		f.xadd("rows", rowsOf(3, 52, 60))
		f.drain(count, mode, decodeRows(nil))
		f.wantClean(3, 60)
		if s := f.status(); s.Handled != 3*60 || len(f.dead()) > 0 {
			t.Errorf("%d were handled, and these are dead: %v", s.Handled, f.dead())
		}
	})
}

func TestARejectedRowIsADeadLetterAlone(t *testing.T) {
	bothModes(t, func(t *testing.T, mode shard.Option) {
		f := realFixture(t, 2)
		for range 2 {
			f.xadd("rows", "key-0=1 two three", "event_id", "e", "header.from", "test")
		}
		f.xadd("rows", "key-0=100 fatal")
		f.drain(count, mode, decodeRows(nil))
		f.wantClean(1, 1)
		dead := f.dead()
		if len(dead) != 5 || dead[1].Fields["rows"] != "three" || dead[1].Fields["header.from"] != "test" {
			t.Fatalf("the dead letters are %+v", dead)
		}

		n, err := f.admin().RetryDead(t.Context(), groupName, dead[1].ID)
		f.must(err)
		f.drain(count, mode, decodeRows(nil))
		if again := f.dead(); n != 1 || len(again) != 5 || again[4].ID != dead[1].ID || again[4].Fields["rows"] != "three" {
			t.Fatalf("%d letters were retried, and the dead ones are then %+v", n, again)
		}
		f.wantCount(4)(f.admin().RetryDead(t.Context(), groupName, dead[0].ID, dead[1].ID, dead[2].ID, dead[3].ID))
		f.drain(count, mode, decodeRows(map[string]string{"two": "key-0=2", "three": "key-0=3"}))
		f.wantClean(1, 3)
	})
}

func TestARoutersSuccessorFinishesAnEntryOfManyFrames(t *testing.T) {
	t.Parallel()
	const keys, rounds = 10, 2000
	f := slottedFixture(t, 2)
	f.must(shard.Consume(t.Context(), f.topic, "idle", count, shard.Drain(), decodeRows(nil)))
	f.xadd("rows", rowsOf(keys, 1, 1))
	f.drain(count, decodeRows(nil))
	before := f.status()

	f.jam(0)
	f.xadd("rows", rowsOf(keys, 2, rounds))
	first := f.start(count, decodeRows(nil))
	f.await("the second shard is ahead", func(s admin.Status) bool { return s.Shards[1].Handled > before.Shards[1].Handled })
	f.must(first.stop())
	f.unjam(0)
	f.drain(count, decodeRows(nil))
	f.wantClean(keys, rounds)
}

func TestAnEntryPastTheLimitIsOneDeadLetter(t *testing.T) {
	t.Parallel()
	f := realFixture(t, 1)
	f.xadd("rows", strings.Repeat("k=1 ", 100_001))
	f.drain(count, decodeRows(nil))
	if !slices.ContainsFunc(f.dead(), func(d admin.DeadLetter) bool { return strings.Contains(d.Reason, "100000 records") }) || f.status().Handled > 0 {
		t.Errorf("the status is %+v", f.status())
	}
}
