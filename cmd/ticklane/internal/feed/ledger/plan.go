package ledger

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/ticklane/ticklane/ticker/tickfile"
)

// A file is one of this replay, with its entry. That has no source if the file is new.
type file struct {
	*tickfile.File
	entry
}

func (f *file) folder() string {
	path, _ := filepath.Abs(f.Path()) // it was just read
	return filepath.Base(filepath.Dir(path))
}

// A Run is what one publisher is to be given.
type Run struct {
	Source string
	Parts  []tickfile.Part

	ledger *ledger
	// files have their entries as they are while it runs. It has none if it only repeats a finished source.
	files []*file
	noted bool
}

// Begin is to be called before the first tick is published.
func (r *Run) Begin(ctx context.Context) error {
	if r.noted {
		return nil
	}
	return r.ledger.write(ctx, r.files)
}

// Finish is to be called once the last tick is stored.
func (r *Run) Finish(ctx context.Context) error {
	if r.files == nil {
		return nil
	}
	for _, f := range r.files {
		f.To = f.End()
	}
	return r.ledger.write(ctx, r.files)
}

// Plan returns the runs that publish what the topic lacks of some files, in their order, and how many ticks no run is
// given. With again there is one run of all ticks, whose source the topic is to forget first.
func Plan(ctx context.Context, store Store, given []*tickfile.File, again bool) (runs []*Run, left int64, err error) {
	l, err := read(ctx, store, given)
	if err != nil {
		return nil, 0, err
	}
	files := identify(given)
	if !again {
		if err := l.recall(ctx, files); err != nil {
			return nil, 0, err
		}
	}
	var rest []*file
	for _, f := range files {
		left += f.End().Ticks
		if f.Source == "" || f.finished() && (f.To != f.End() || f.Failed()) {
			rest = append(rest, f)
		}
	}
	if len(rest) == 1 && rest[0].Files == 1 { // a file that grows keeps its source
		rest[0].To = tickfile.Position{}
		runs, files = []*Run{l.resume(rest)}, slices.DeleteFunc(files, func(f *file) bool { return f == rest[0] })
		runs[0].noted, rest = false, nil
	}
	earlier, err := l.earlierRuns(files)
	runs = append(earlier, runs...)
	if rest != nil && err == nil {
		var r *Run
		r, err = l.newRun(ctx, rest, again)
		runs = append(runs, r)
	}
	if err != nil {
		return nil, 0, err
	}
	for _, r := range runs {
		for _, p := range r.Parts {
			left -= p.Len()
		}
	}
	return runs, left, nil
}

// identify tells files of one name apart by their first ticks, and if those are equal by their order.
func identify(given []*tickfile.File) (files []*file) {
	for _, g := range given {
		f := &file{File: g, entry: entry{First: g.Start()}}
		for slices.ContainsFunc(files, func(other *file) bool { return other.First == f.First && other.Name() == f.Name() }) {
			f.First++
		}
		files = append(files, f)
	}
	return files
}

// earlierRuns finishes the sources that were interrupted. It repeats the others whose files are all given, so that
// their marks bring back what Redis has lost.
func (l *ledger) earlierRuns(files []*file) (runs []*Run, err error) {
	bySource := map[string][]*file{}
	for _, f := range files {
		bySource[f.Source] = append(bySource[f.Source], f)
	}
	for _, f := range files {
		together := bySource[f.Source]
		switch {
		case f.Source == "" || f != together[0]:
		case len(together) == f.Files:
			runs = append(runs, l.resume(together))
		case !f.finished():
			return nil, fmt.Errorf("%s was one of %d files in a replay that did not finish: give all of those, or add --again to publish it regardless", f.Path(), f.Files)
		}
	}
	return runs, nil
}

func (l *ledger) resume(files []*file) *Run {
	files = slices.SortedFunc(slices.Values(files), func(a, b *file) int { return cmp.Compare(a.Rank, b.Rank) })
	r := &Run{Source: files[0].Source, ledger: l, noted: true}
	for _, f := range files {
		r.Parts = append(r.Parts, tickfile.Part{File: f.File, From: f.From.Ticks, To: f.To.Ticks})
	}
	if !files[0].finished() {
		r.files = files
	}
	return r
}

// newRun merges what no source has had.
func (l *ledger) newRun(ctx context.Context, files []*file, again bool) (_ *Run, err error) {
	var names []string
	known := slices.ContainsFunc(files, func(f *file) bool { return len(l.entries[f.Name()]) > 0 || f.Source != "" })
	for _, f := range files {
		if name := filepath.Base(f.Path()); known {
			names = append(names, fmt.Sprint(name, "\x00", f.First, f.To))
		} else {
			names = append(names, name)
		}
	}
	source := SourceOf(names...)
	for i, f := range files {
		f.entry = entry{First: f.First, Source: source, Files: len(files), Rank: i, From: f.To}
	}
	r := l.resume(files)
	// A source that has marks but no entries may not be these files at all.
	r.noted, err = l.store.Published(ctx, source)
	r.noted = r.noted && !again
	return r, err
}
