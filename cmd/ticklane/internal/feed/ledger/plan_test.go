package ledger

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/ticklane/ticklane/ticker/tickfile"
)

// A store has the notes and the sources of a topic.
type store struct {
	notes     map[string]string
	published map[string]bool
}

func (s *store) Published(_ context.Context, source string) (bool, error) {
	return s.published[source], nil
}

func (s *store) Notes(_ context.Context, names []string) (notes []string, _ error) {
	for _, name := range names {
		notes = append(notes, s.notes[name])
	}
	return notes, nil
}

func (s *store) SetNotes(_ context.Context, notes map[string]string) error {
	maps.Copy(s.notes, notes)
	return nil
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// plan returns the runs for files that have one tick at some price.
func (s *store) plan(t *testing.T, price int, names ...string) []*Run {
	t.Helper()
	var paths []string
	for _, name := range names {
		paths = append(paths, filepath.Join(t.TempDir(), name))
		must(t, os.WriteFile(paths[len(paths)-1], fmt.Appendf(nil, "symbol,price\nX,%d\n", price), 0o600))
	}
	r, err := tickfile.Open(t.Context(), paths, tickfile.Options{})
	must(t, err)
	t.Cleanup(func() { must(t, r.Close()) })
	runs, _, err := Plan(t.Context(), s, r.Files, false)
	must(t, err)
	return runs
}

func TestSourcesWithoutNotesAreTakenUp(t *testing.T) {
	for before, want := range map[string][]string{
		SourceOf("a.csv"):             {SourceOf("a.csv"), SourceOf("b.csv")},
		SourceOf("b.csv", "a.csv.gz"): {SourceOf("a.csv.gz", "b.csv")},
	} {
		s := &store{map[string]string{}, map[string]bool{before: true}}
		if runs := s.plan(t, 1, "a.csv.gz", "b.csv"); !slices.EqualFunc(runs, want, func(r *Run, source string) bool { return r.Source == source }) {
			t.Errorf("got %+v, want %q", runs, want)
		}
	}
}

func TestAReplayThatStoredNothingIsInNoOthersWay(t *testing.T) {
	s := &store{map[string]string{}, map[string]bool{}}
	must(t, s.plan(t, 1, "a.csv", "b.csv")[0].Begin(t.Context()))
	if runs := s.plan(t, 2, "a.csv"); len(s.notes) != 2 || len(runs) != 1 || runs[0].Parts[0].From != 0 {
		t.Errorf("got %+v after %v", runs, s.notes)
	}
}
