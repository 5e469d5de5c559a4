package ledger

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
)

// recall gives each file its entry, and refuses one that does not begin with what was published from it.
func (l *ledger) recall(ctx context.Context, files []*file) error {
	published := map[string]bool{}
	for _, f := range files {
		if err := l.dropUnused(ctx, f.Name(), published); err != nil {
			return err
		}
		if i := slices.IndexFunc(l.entries[f.Name()], func(e entry) bool { return e.First == f.First }); i >= 0 {
			f.entry = l.entries[f.Name()][i]
		}
	}
	for _, f := range files {
		same, err := f.Has(cmp.Or(f.To, f.From))
		if f.Source == "" && len(l.entries[f.Name()]) > 0 { // it is another file only if it comes with one of those
			same = slices.ContainsFunc(files, func(other *file) bool { return other.Source != "" && other.Name() == f.Name() })
		}
		if err != nil {
			return err
		} else if !same {
			return &ChangedError{f.Name()}
		}
	}
	return l.recallByMarks(ctx, files)
}

// dropUnused takes back the entries of a name whose source has stored nothing.
func (l *ledger) dropUnused(ctx context.Context, name string, published map[string]bool) (err error) {
	entries := l.entries[name]
	for i, e := range entries {
		if e.finished() {
			continue
		}
		if _, asked := published[e.Source]; !asked {
			if published[e.Source], err = l.store.Published(ctx, e.Source); err != nil {
				return err
			}
		}
		if !published[e.Source] {
			entries[i] = entry{First: e.First, Source: e.Source, To: e.From}
		}
	}
	l.entries[name] = slices.DeleteFunc(entries, func(e entry) bool { return e.Files == 0 && !e.finished() })
	return nil
}

// recallByMarks finds the files that were replayed alone and have no entries, as those of format 2 have none.
func (l *ledger) recallByMarks(ctx context.Context, files []*file) error {
	var names []string
	for _, f := range files {
		names = append(names, filepath.Base(f.Path()))
	}
	if together, err := l.store.Published(ctx, SourceOf(names...)); together || err != nil {
		return err
	}
	for i, f := range files {
		hasNamesake := slices.ContainsFunc(files, func(other *file) bool { return other != f && other.Name() == f.Name() })
		for _, name := range slices.Compact([]string{names[i], f.Name()}) {
			if f.Source != "" || hasNamesake {
				break
			}
			if alone, err := l.store.Published(ctx, SourceOf(name)); err != nil {
				return err
			} else if alone {
				f.Source, f.Files = SourceOf(name), 1
			}
		}
	}
	return nil
}

// A ChangedError is for a file that does not begin with the ticks that were published from one of its name.
type ChangedError struct{ Name string }

func (e *ChangedError) Error() string {
	return fmt.Sprintf("the ticks published from a file named %s are not its first ones now: "+
		"give the same flags as then, or add --again to publish all of it regardless", e.Name)
}
