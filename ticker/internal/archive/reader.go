package archive

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"

	"github.com/ticklane/ticklane/ticker"
)

// A Reader returns an archive's ticks day by day, in the order in which they were
// written, which is each symbol's order. It has one file open at a time.
type Reader struct {
	// days are those that are not finished, and number is the present file of the first.
	days    []dayFiles
	number  int
	scanner scanner

	opened atomic.Int64
	total  int64
}

type dayFiles struct {
	folder string
	count  int
}

// Open lists the files of archives, or of single days' folders, to be read in the order given.
// Files that are added later are not read.
func Open(dirs []string) (*Reader, error) {
	r := new(Reader)
	for _, dir := range dirs {
		before := r.total
		entries, err := os.ReadDir(dir)
		if err != nil {
			return nil, err
		}
		folders := []string{dir}
		for _, entry := range entries {
			if strings.HasPrefix(entry.Name(), dayPrefix) {
				folders = append(folders, filepath.Join(dir, entry.Name()))
			}
		}
		for _, folder := range folders {
			count, err := countFiles(folder)
			if err != nil {
				return nil, err
			} else if count > 0 {
				r.days, r.total = append(r.days, dayFiles{folder, count}), r.total+int64(count)
			}
		}
		if r.total == before {
			return nil, fmt.Errorf("%s: no ticks: the folder has no files that ticklane archive wrote; name other tick files one by one", dir)
		}
	}
	return r, nil
}

// Next sets t to the next tick, or returns io.EOF after the last.
func (r *Reader) Next(t *ticker.Tick) error {
	for {
		if r.scanner.file == nil {
			if err := r.openNext(); err != nil {
				return err
			}
		}
		row, err := r.scanner.next()
		if errors.Is(err, io.EOF) {
			r.scanner.close()
			continue
		} else if err != nil {
			return err
		}
		if err := parseRow(string(row), t); err != nil {
			return r.scanner.at(err)
		}
		return nil
	}
}

func (r *Reader) openNext() error {
	if len(r.days) > 0 && r.number == r.days[0].count {
		r.days, r.number = r.days[1:], 0
	}
	if len(r.days) == 0 {
		return io.EOF
	}
	r.number++
	r.opened.Add(1)
	_, err := r.scanner.open(filePath(r.days[0].folder, r.number))
	return err
}

// Days returns the folders of those that are not finished.
func (r *Reader) Days() (folders []string) {
	for _, day := range r.days {
		folders = append(folders, day.folder)
	}
	return folders
}

// Progress returns how many files have been begun, and how many there are. It may be called while Next runs.
func (r *Reader) Progress() (begun, total int64) { return r.opened.Load(), r.total }

// Close closes the present file.
func (r *Reader) Close() { r.scanner.close() }
