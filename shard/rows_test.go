package shard_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/ticklane/ticklane/shard"
)

// Each record writes, deletes or reads at random, and a map does the same.
func TestHandlerReadsItsRowsAsAMapWould(t *testing.T) {
	bothModes(t, func(t *testing.T, mode shard.Option) {
		f := newFixture(t, 1)
		model := map[string]string{}
		between := func(from, to string) (rows []string) {
			for _, name := range slices.Sorted(maps.Keys(model)) {
				if from <= name && (to == "" || name < to) {
					rows = append(rows, name+"="+model[name])
				}
			}
			return rows
		}
		dice := rand.New(rand.NewPCG(1, 2))
		name := func() string { return fmt.Sprint(dice.IntN(60), "\x00"[:dice.IntN(2)]) }
		handler := func(_ context.Context, r *shard.Record, _ *tally) error {
			for range 4 {
				n := name()
				r.PutRow(n, r.Value())
				model[n] = string(r.Value())
			}
			gone, from, to := name(), name(), name()
			r.DeleteRow(gone)
			delete(model, gone)
			if number(r)%25 == 0 {
				r.DeleteRows(from, to)
				maps.DeleteFunc(model, func(n, _ string) bool { return from <= n && n < to })
				from, to = "", ""
			}
			var got []string
			for name, value := range r.Rows(from, to) {
				got = append(got, name+"="+string(value))
			}
			if want := between(from, to); !slices.Equal(got, want) {
				t.Errorf("record %d reads %q from %q to %q, want %q", number(r), got, from, to, want)
			}
			if value, ok := r.Row(from); string(value) != model[from] || ok != (model[from] != "") {
				t.Errorf("row %q is %q, want %q", from, value, model[from])
			}
			return nil
		}
		for turn := range 3 {
			f.addEntries(1, 100*turn+1, 100*turn+100)
			f.drain(handler, mode)
		}

		var committed []string
		f.must(shard.Rows(t.Context(), f.topic, groupName, key(0), "1", "5", func(name string, value []byte) error {
			committed = append(committed, name+"="+string(value))
			return nil
		}))
		if want := between("1", "5"); len(want) < 20 || !slices.Equal(committed, want) {
			t.Errorf("the committed rows are %q, want %q", committed, want)
		}
	})
}

// Rows stay in memory between calls, but not what a failed call wrote, and a loop does not see what is written under it.
func TestKnownRowsEqualAMapThroughFailuresAndEvictions(t *testing.T) {
	for _, cache := range []int{0, 32 << 20} {
		f := realFixture(t, 1)
		dice, committed := rand.New(rand.NewPCG(3, uint64(cache))), map[string]map[string]string{}
		name := func() string { return fmt.Sprintf("%03d", dice.IntN(400)) }
		step := func(r *shard.Record, model map[string]string) {
			single := name()
			r.PrefetchRow(single)
			if value, _ := r.Row(single); string(value) != model[single] {
				t.Fatalf("row %s is %q, want %q", single, value, model[single])
			}
			from, to, limit := name(), name(), dice.IntN(80)
			want := slices.DeleteFunc(slices.Sorted(maps.Keys(model)), func(n string) bool { return n < from || n >= to })
			before := maps.Clone(model)
			for got, value := range r.Rows(from, to) {
				if len(want) == 0 || got != want[0] || string(value) != before[got] {
					t.Fatalf("read %s=%s from %s to %s, want one of %v", got, value, from, to, want)
				}
				n := name()
				r.PutRow(n, r.Value())
				model[n], value[0] = string(r.Value()), 'x'
				if again := maps.Collect(r.Rows(n, n+"!")); string(again[n]) != model[n] {
					t.Fatalf("row %s is %q after it was put", n, again)
				}
				want, limit = want[1:], limit-1
				if limit < 0 {
					want = nil
					break
				}
			}
			if len(want) > 0 {
				t.Fatalf("missed %v from %s to %s", want, from, to)
			}
			r.DeleteRow(to)
			r.AddRow(to, r.Value())
			model[to] = string(r.Value())
			if dice.IntN(20) == 0 && number(r) <= 350 { // so that the last hundred records leave enough rows to compare
				r.DeleteRows(to, from)
				maps.DeleteFunc(model, func(n, _ string) bool { return to <= n && n < from })
			}
		}
		for turn := range 3 {
			f.publish(3, 150*turn+1, 150*turn+150)
			f.must(shard.ConsumeBatches(t.Context(), f.topic, groupName, func(_ context.Context, batch []shard.KeyBatch[tally]) error {
				for _, k := range batch {
					k.Records[0].PrefetchRow(name())
				}
				for _, k := range batch {
					model := map[string]string{}
					maps.Copy(model, committed[k.Key])
					for _, r := range k.Records {
						step(r, model)
					}
					if dice.IntN(10) == 0 {
						k.Fail(errors.New("undo"))
					} else {
						committed[k.Key] = model
					}
				}
				return nil
			}, shard.Drain(), shard.WithCache(cache), shard.WithBatch(7, 0), shard.WithBackoff(time.Microsecond, time.Microsecond), shard.WithAttempts(100)))
		}
		for k, want := range committed {
			got := map[string]string{}
			f.must(shard.Rows(t.Context(), f.topic, groupName, k, "", "", func(name string, value []byte) error {
				got[name] = string(value)
				return nil
			}))
			if len(want) < 50 || !maps.Equal(got, want) {
				t.Errorf("%s has %d rows, which are not the %d of the model", k, len(got), len(want))
			}
		}
	}
}

func TestTheIndexAndARekeyedOutputCrossAReshard(t *testing.T) {
	const keys = 1500
	f := realFixture(t, 1)
	handler := func(_ context.Context, r *shard.Record, _ *tally) error {
		r.DeleteIndex("odd", "", "")
		r.AddIndex([]string{"even", "odd"}[number(r)%2], string(r.Value()), []byte(r.Key()))
		r.EmitAs("turns", string(r.Value()), []byte(r.Key()))
		return nil
	}
	f.publish(keys, 1, 2)
	f.drain(handler)
	f.must(f.admin().Reshard(t.Context(), 3))
	f.publish(keys, 3, 3)
	f.drain(handler)

	for term, want := range map[string]string{"even": "2", "odd": "3"} {
		found := map[string]bool{}
		f.must(shard.Index(t.Context(), f.topic, groupName, term, func(key, name string, value []byte) error {
			if name != want || string(value) != key || found[key] {
				t.Errorf("%s has %s: %s=%s", term, key, name, value)
			}
			found[key] = true
			return nil
		}))
		if len(found) != keys {
			t.Errorf("%s has %d keys", term, len(found))
		}
	}
	turns, err := f.topic.Output(t.Context(), groupName, "turns")
	f.must(err)
	counts := map[string]int{}
	f.must(shard.Scan(t.Context(), turns, time.Time{}, false, func(r *shard.Record) error {
		counts[r.Key()]++
		return nil
	}))
	if !maps.Equal(counts, map[string]int{"1": keys, "2": keys, "3": keys}) {
		t.Errorf("the output has %v", counts)
	}
}
