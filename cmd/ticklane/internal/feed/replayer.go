package feed

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/feed/ledger"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/feed/pace"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/report"
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/control"
	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/live"
	"github.com/ticklane/ticklane/ticker/tickfile"
)

// A replayer publishes an input through one source after another, so that nothing in it counts twice.
type replayer struct {
	*replayCommand
	topic  *shard.Topic
	admin  *control.Admin
	pacer  *pace.Pacer
	counts shard.Counts
}

func (r *replayer) replay(ctx context.Context, in Input, paths []string) (err error) {
	piped := in.files != nil && slices.ContainsFunc(in.files.Files, func(f *tickfile.File) bool { return f.Name() == "" })
	switch {
	case piped:
		err = r.publish(ctx, in.Source(), r.publisher(r.topic))
	case in.files != nil:
		err = r.replayFiles(ctx, in.files.Files)
	default:
		err = r.replayArchive(ctx, in.archive, paths)
	}
	if errors.As(err, new(*ledger.ChangedError)) {
		return err
	}
	in.NoteSkipped(r.App)
	if r.counts != (shard.Counts{}) {
		r.summarize(r.counts, err == nil, !piped, len(paths) > 1)
	}
	return err
}

func (r *replayer) replayFiles(ctx context.Context, files []*tickfile.File) error {
	runs, left, err := ledger.Plan(ctx, r.admin, files, r.again)
	r.counts.Skipped = left
	for i := 0; i < len(runs) && err == nil; i++ {
		run := runs[i]
		if err = r.forget(ctx, run.Source); err == nil {
			err = run.Begin(ctx)
		}
		if err == nil {
			paths := report.Rows(run.Parts, func(p tickfile.Part) string { return p.File.Path() })
			err = r.resume(ctx, fileSource(tickfile.Merge(run.Parts...)), run.Source, paths...)
		}
		if err == nil {
			err = run.Finish(ctx)
		}
	}
	return err
}

// replayArchive makes each day a source, but goes on with folders that format 2 has published as one.
func (r *replayer) replayArchive(ctx context.Context, all tickfile.Archive, paths []string) error {
	var names []string
	for _, path := range paths {
		abs, _ := filepath.Abs(path) // it was just read
		names = append(names, filepath.Base(abs)+"/")
	}
	source := ledger.SourceOf(names...)
	if err := r.forget(ctx, source); err != nil {
		return err
	}
	if begun, err := r.admin.Published(ctx, source); err != nil {
		return err
	} else if begun {
		return r.resume(ctx, archiveSource(all), source, paths...)
	}
	for _, folder := range all.Days() {
		if err := r.replayDay(ctx, folder); err != nil {
			return err
		}
	}
	return nil
}

func (r *replayer) replayDay(ctx context.Context, folder string) error {
	source, err := sourceOfDay(folder)
	if err == nil {
		err = r.forget(ctx, source)
	}
	if err != nil {
		return err
	}
	day, err := tickfile.OpenArchive(folder)
	if err != nil {
		return err
	}
	defer day.Close()
	return r.resume(ctx, archiveSource(day), source, folder)
}

// sourceOfDay knows a day by its date and its first tick, since other archives have the same dates.
func sourceOfDay(folder string) (string, error) {
	day, err := tickfile.OpenArchive(folder)
	if err != nil {
		return "", err
	}
	defer day.Close()
	var first ticker.Tick
	err = day.Next(&first)
	abs, _ := filepath.Abs(folder) // it was just read
	return ledger.SourceOf(filepath.Base(abs) + "/" + string(first.AppendValue([]byte(first.Symbol)))), err
}

func (r *replayer) forget(ctx context.Context, source string) error {
	if !r.again {
		return nil
	}
	return r.topic.ForgetSource(ctx, source)
}

// resume publishes what the topic lacks of a source, which has the files or folders of some paths.
func (r *replayer) resume(ctx context.Context, ticks Source, source string, paths ...string) error {
	err := r.publish(ctx, ticks, r.publisher(r.topic, shard.FromSource(source)))
	if errors.Is(err, shard.ErrSourceChanged) {
		return fmt.Errorf("%w\n%w", err, &ledger.ChangedError{Paths: paths})
	}
	return err
}

func (r *replayer) publish(ctx context.Context, ticks Source, pub *live.Publisher) error {
	ticks.pacer = r.pacer
	err := publish(ctx, r.App, ticks, pub)
	r.counts.Stored += pub.Counts().Stored
	r.counts.Skipped += pub.Counts().Skipped
	return err
}
