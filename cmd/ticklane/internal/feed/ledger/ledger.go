// Package ledger makes each tick of a file count once, with whichever other files it is replayed.
//
// Files that are replayed together are merged, and so are one source of a publisher, which the marks of that source
// resume. The ledger notes under each file's name which source last had it, and how far. A later replay
// takes up the earlier sources, and merges only what no source has had.
package ledger

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/ticklane/ticklane/ticker/tickfile"
)

// maxNamesakes bounds the different files of one name that are remembered.
const maxNamesakes = 10_000

// A Store keeps the notes of one topic.
type Store interface {
	Published(ctx context.Context, source string) (bool, error)
	Notes(ctx context.Context, names []string) ([]string, error)
	SetNotes(ctx context.Context, notes map[string]string) error
}

// An entry says what was last published from a file.
type entry struct {
	// First tells the file from others of its name. Folder is the name of the one in which it lay.
	First  uint64 `json:"first"`
	Folder string `json:"folder"`
	// Source has merged so many Files, and this was the one of some Rank.
	Source string `json:"source"`
	Files  int    `json:"files"`
	Rank   int    `json:"rank"`
	// The source has the file's ticks after From. To is set once all up to there are stored.
	From tickfile.Position `json:"from,omitzero"`
	To   tickfile.Position `json:"to,omitzero"`
}

func (e *entry) finished() bool { return e.To.Ticks > 0 }

// A ledger has the entries of some names.
type ledger struct {
	store   Store
	entries map[string][]entry
}

func read(ctx context.Context, store Store, files []*tickfile.File) (*ledger, error) {
	names := make([]string, len(files))
	for i, f := range files {
		names[i] = f.Name()
	}
	notes, err := store.Notes(ctx, names)
	l := &ledger{store, map[string][]entry{}}
	for i := 0; i < len(notes) && err == nil; i++ {
		var entries []entry
		err = json.Unmarshal([]byte(cmp.Or(notes[i], "[]")), &entries)
		l.entries[names[i]] = entries
	}
	if err != nil {
		return nil, fmt.Errorf("read what was replayed before: %w", err)
	}
	return l, nil
}

// write stores the entries of some files.
func (l *ledger) write(ctx context.Context, files []*file) error {
	notes := map[string]string{}
	for _, f := range files {
		f.Folder = f.folder()
		others := slices.DeleteFunc(l.entries[f.Name()], func(e entry) bool { return e.First == f.First })
		l.entries[f.Name()], notes[f.Name()] = append(others[max(0, len(others)+1-maxNamesakes):], f.entry), ""
	}
	for name := range notes {
		text, _ := json.Marshal(l.entries[name]) // these always encode
		notes[name] = string(text)
	}
	if err := l.store.SetNotes(ctx, notes); err != nil {
		return fmt.Errorf("note what is replayed: %w", err)
	}
	return nil
}

// SourceOf returns the source of files or folders of which nothing was published before, by their names in any order.
func SourceOf(names ...string) string {
	return fmt.Sprintf("replay:%x", sha256.Sum256([]byte(strings.Join(slices.Sorted(slices.Values(names)), "/"))))
}
