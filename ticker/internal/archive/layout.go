// Package archive keeps ticks as compressed CSV in a folder for each day, and reads them back.
//
// However often a row is written, and by however many processes, it is stored once.
// That rests on a file system which renames atomically and shows all processes the same files.
package archive

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	dayPrefix  = "date="
	fileSuffix = ".csv.zst"
	idFile     = ".id"
	// pendingFolder has the files that are being written.
	pendingFolder = ".pending"
)

// A Day counts days since 1970, in UTC.
type Day int32

const secondsPerDay, lastDay = 86400, 2932896 // 9999-12-31

// DayOf returns the day of t, within the years 1970 to 9999.
func DayOf(t time.Time) Day { return Day(min(max(t.Unix()/secondsPerDay, 0), lastDay)) }

// ParseDay reads what [Day.String] has written. Other text gives the first day.
func ParseDay(text string) Day {
	t, _ := time.Parse(time.DateOnly, text)
	return DayOf(t)
}

func (d Day) String() string { return time.Unix(int64(d)*secondsPerDay, 0).UTC().Format(time.DateOnly) }

func (d Day) folder() string { return dayPrefix + d.String() }

func filePath(folder string, number int) string {
	return filepath.Join(folder, fmt.Sprintf("%09d%s", number, fileSuffix))
}

// countFiles returns how many files a day's folder has. They are numbered from 1, without a gap.
func countFiles(folder string) (int, error) {
	entries, err := os.ReadDir(folder)
	var numbers []int
	for _, entry := range entries {
		n, _ := strconv.Atoi(strings.TrimSuffix(entry.Name(), fileSuffix))
		if n > 0 && entry.Name() == filePath("", n) {
			numbers = append(numbers, n)
		}
	}
	if err != nil || len(numbers) == 0 {
		return 0, err
	}
	last := slices.Max(numbers)
	for n := 1; len(numbers) < last && n < last; n++ {
		// A listing can miss a file that is added meanwhile.
		if _, err := os.Stat(filePath(folder, n)); err != nil {
			return 0, fmt.Errorf("a file of the archive is missing: %w", err)
		}
	}
	return last, nil
}

// ID returns the random name of the archive in dir, which it creates if need be.
func ID(dir string) (string, error) {
	path := filepath.Join(dir, idFile)
	if id, err := os.ReadFile(path); !errors.Is(err, fs.ErrNotExist) {
		return string(id), err
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return "", err
	}
	var id []byte
	err := NewWriter(dir).exclusively(nil, func(f *os.File) (err error) {
		if id, err = os.ReadFile(path); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		id = []byte(rand.Text())
		return install(f, path, id)
	})
	if err != nil {
		return "", err
	}
	return string(id), errors.Join(syncFolder(dir), syncFolder(filepath.Join(dir, "..")))
}

func syncFolder(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}
