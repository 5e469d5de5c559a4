package shard_test

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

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
