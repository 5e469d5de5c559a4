package tickfile

import (
	"fmt"
	"os"
	"slices"

	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/internal/archive"
)

// An Archive gives the ticks of some folders that ticklane archive wrote, in the order of their writing.
type Archive struct{ *archive.Reader }

// AreFolders reports whether the paths are those of archives, or of their days. It refuses a mixture with files.
func AreFolders(paths []string) (bool, error) {
	i, j := slices.IndexFunc(paths, isFolder), slices.IndexFunc(paths, func(path string) bool { return !isFolder(path) })
	if i >= 0 && j >= 0 {
		return false, fmt.Errorf("%s is a folder and %s is not: read archives and tick files separately", paths[i], paths[j])
	}
	return i >= 0, nil
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return path != stdinPath && err == nil && info.IsDir()
}

// OpenArchive lists the files of such folders, which may have any number.
func OpenArchive(folders ...string) (Archive, error) {
	r, err := archive.Open(folders)
	return Archive{r}, err
}

// Next sets t to the next tick, or returns io.EOF after the last.
func (a Archive) Next(t *ticker.Tick) error {
	err := a.Reader.Next(t)
	t.EventID = "" // the archive has no repeats, so a second tick with it is another trade
	return err
}
