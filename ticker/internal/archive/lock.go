package archive

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	mathrand "math/rand/v2"
	"os"
	"path/filepath"
	"time"
)

// A writer's pending file is also its lock. It creates that file, removes all
// others, and only then reads the archive. Its one change is to rename the file
// into place, which fails if a later writer has removed it. So a frozen writer
// neither blocks the others for long nor overwrites their work when it wakes.

// patience is how long another writer's pending file is left alone. Safety does not depend on it.
const patience = 3 * time.Second

var errPreempted = errors.New("another writer has taken the lock")

// exclusively calls change with an empty pending file, and again if another writer came between.
// It stops waiting once done is closed.
func (w *Writer) exclusively(done <-chan struct{}, change func(pending *os.File) error) error {
	select {
	case w.turn <- struct{}{}:
		defer func() { <-w.turn }()
	case <-done:
		return context.Canceled
	}
	for {
		if err := w.attempt(change); !errors.Is(err, errPreempted) {
			return err
		}
		select {
		case <-time.After(mathrand.N(10 * time.Millisecond)):
		case <-done:
			return context.Canceled
		}
	}
}

func (w *Writer) attempt(change func(*os.File) error) error {
	folder, own := filepath.Join(w.dir, pendingFolder), rand.Text()
	if err := makeFolder(folder); err != nil {
		return err
	}
	f, err := os.Create(filepath.Join(folder, own))
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	defer f.Close()
	others, err := os.ReadDir(folder)
	if err != nil {
		return err
	}
	now, seen, wait := time.Now(), map[string]time.Time{}, false
	for _, other := range others {
		name := other.Name()
		if name == own {
			continue
		}
		since, known := w.seen[name]
		if !known {
			since = now
		}
		seen[name] = since
		if now.Sub(since) < w.patience {
			wait = true
		} else if err := os.Remove(filepath.Join(folder, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	w.seen = seen
	if wait {
		return errPreempted
	}
	return change(f)
}

// install writes a pending file, makes its bytes durable and renames it to path.
func install(pending *os.File, path string, parts ...[]byte) error {
	for _, part := range parts {
		if _, err := pending.Write(part); err != nil {
			return err
		}
	}
	if err := errors.Join(pending.Sync(), pending.Close()); err != nil {
		return err
	}
	err := os.Rename(pending.Name(), path)
	if errors.Is(err, fs.ErrNotExist) {
		return errPreempted
	}
	return err
}

// makeFolder creates no parents, so that an archive which has gone is an error.
func makeFolder(path string) error {
	if err := os.Mkdir(path, 0o777); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}
