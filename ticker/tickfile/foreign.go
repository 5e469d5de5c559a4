package tickfile

import (
	"fmt"
	"strings"
)

// foreignFormats are those that are not read, each known by some bytes at an offset. In a command,
// FILE stands for its path.
var foreignFormats = []struct {
	offset            int
	magic, kind, with string
}{
	{0, "PAR1", "a Parquet file", `duckdb -csv -c "FROM read_parquet('FILE')" > ticks.csv`},
	{0, "\xfd7zXZ\x00", "compressed with xz", "xz -dc FILE > ticks.csv"},
	{4, "1AY&SY", "compressed with bzip2", "bzip2 -dc FILE > ticks.csv"},
	{257, "ustar\x00", "a tar archive", "tar -xf FILE"},
	{257, "ustar  \x00", "a tar archive", "tar -xf FILE"},
	{0, "7z\xbc\xaf\x27\x1c", "a 7-Zip archive", "7z x FILE"},
	{0, "\xd0\xcf\x11\xe0", spreadsheet, convertSpreadsheet},
}

const (
	spreadsheet        = "a spreadsheet"
	convertSpreadsheet = "soffice --headless --convert-to csv FILE"
)

// checkForeign names the format of a file that starts like one of those.
func checkForeign(start string) error {
	for _, f := range foreignFormats {
		if len(start) > f.offset && strings.HasPrefix(start[f.offset:], f.magic) {
			return foreignError(f.kind, f.with)
		}
	}
	return nil
}

func foreignError(kind, command string) error {
	return fmt.Errorf("it is %s, and not CSV or JSON; convert it first, with: %s", kind, command)
}
