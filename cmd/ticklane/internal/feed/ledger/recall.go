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
		if f.Source == "" {
			same = l.isNew(f, files)
		}
		if err != nil {
			return err
		} else if !same {
			return &ChangedError{[]string{f.Path()}}
		}
	}
	return l.recallByMarks(ctx, files)
}

// isNew reports whether a file without an entry is another than those of its name. It is if it
// comes with one of those, and none that is not there lay in its folder.
func (l *ledger) isNew(f *file, files []*file) bool {
	entries, accompanied := l.entries[f.Name()], false
	for _, e := range entries {
		given := slices.ContainsFunc(files, func(other *file) bool { return other.First == e.First && other.Name() == f.Name() })
		if !given && e.Folder == f.folder() {
			return false
		}
		accompanied = accompanied || given
	}
	return accompanied || len(entries) == 0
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
// If it has several paths, those were merged, and it may be any of them.
type ChangedError struct{ Paths []string }

func (e *ChangedError) Error() string {
	if len(e.Paths) > 1 {
		return fmt.Sprintf("the ticks published from %s and %d more together are not their first ones now: "+
			"give the same flags as then, or add --again to publish all of them regardless", e.Paths[0], len(e.Paths)-1)
	}
	return fmt.Sprintf("the ticks published from a file named %s are not its first ones now: "+
		"give the same flags as then, or replay %s by itself with --again, which publishes all of it, as if it were another file", filepath.Base(e.Paths[0]), e.Paths[0])
}
