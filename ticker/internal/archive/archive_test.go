package archive

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/ticker"
)

var noon = time.Date(2025, 2, 21, 12, 0, 0, 0, time.UTC)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func record(source, number uint64, stored time.Time) Record {
	return Record{Origin: shard.Origin{Source: source, Position: shard.ID{Major: number}}, Stored: stored, Shard: 1, Shards: 4}
}

// numbered returns rows whose prices are their numbers in their source.
func numbered(stored time.Time, numbers ...int64) *Rows {
	rows := new(Rows)
	for _, n := range numbers {
		rows.Add(record(1, uint64(n), stored), &ticker.Tick{Symbol: "A", Price: ticker.Int(n)})
	}
	return rows
}

func write(t *testing.T, w *Writer, stored time.Time, numbers ...int64) {
	t.Helper()
	must(t, w.Write(t.Context(), DayOf(stored), numbered(stored, numbers...)))
}

func read(dir string) (ticks []ticker.Tick, err error) {
	r, err := Open([]string{dir})
	if err != nil {
		return nil, err
	}
	defer r.Close()
	for {
		var tick ticker.Tick
		if err := r.Next(&tick); errors.Is(err, io.EOF) {
			return ticks, nil
		} else if err != nil {
			return ticks, err
		}
		ticks = append(ticks, tick)
	}
}

func wantPrices(t *testing.T, dir, want string) {
	t.Helper()
	ticks, err := read(dir)
	must(t, err)
	var prices []string
	for _, tick := range ticks {
		prices = append(prices, tick.Price.String())
	}
	if got := strings.Join(prices, " "); got != want {
		t.Errorf("the archive has %s, want %s", got, want)
	}
}

func TestEveryPartOfATickComesBack(t *testing.T) {
	number := func(text string) ticker.Decimal {
		d, err := ticker.ParseDecimal(text)
		must(t, err)
		return d
	}
	want := []ticker.Tick{
		{Symbol: "untimed", Price: number("999999999999999999"), Size: number("0.000000000001")},
		{Symbol: "fine", HasTime: true, Time: -1, Price: number("-0.000000000000123456789012"), HasPrevClose: true, SizeIsTotal: true},
		{Symbol: "long", HasTime: true, Time: 1<<63 - 1, Price: number("123456.123456789012"), HasPrevClose: true, PrevClose: number("10")},
	}
	for _, text := range []string{"", "007", "=1+1", "-5", "'a", " a ", "a,\"b\"\r\n", "100%41", "a+b", "\xff\x00é", "日本"} {
		want = append(want, ticker.Tick{Symbol: text, EventID: text, HasTime: true})
	}
	dir, rows := t.TempDir(), new(Rows)
	for i := range want {
		rows.Add(record(1, uint64(i+1), noon), &want[i])
	}
	if text := string(rows.text); !strings.Contains(text, ",%3D1+1,") || !strings.Contains(text, ",日本,") {
		t.Errorf("a formula is not escaped, or ordinary text is:\n%s", text)
	}
	must(t, NewWriter(dir).Write(t.Context(), DayOf(noon), rows))
	want[0].Time, want[0].HasTime = noon.UnixNano(), true
	if got, err := read(dir); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %+v, %v\nwant %+v", got, err, want)
	}
}

func TestRowsThatComeAgainAreStoredOnce(t *testing.T) {
	for _, size := range []int64{1, fullSize} {
		dir := t.TempDir()
		for _, batch := range [][]int64{{1, 2}, {5, 6}, {2, 3, 5}, {1}, {4, 6, 7}, {1, 2, 3, 4, 5, 6, 7}} {
			w := NewWriter(dir)
			w.fullSize = size
			write(t, w, noon, batch...)
		}
		write(t, NewWriter(dir), noon.Add(time.Second), 1, 8) // stored again after a failover
		wantPrices(t, dir, "1 2 5 6 3 4 7 8")
		if files, _ := countFiles(filepath.Join(dir, "date=2025-02-21")); size == fullSize && files != 1 {
			t.Errorf("small batches made %d files, want 1", files)
		}
	}
}

func TestTicksThatAreReplayedOnALaterDayAreStoredOnce(t *testing.T) {
	dir := t.TempDir()
	write(t, NewWriter(dir), noon, 1, 2, 3)
	write(t, NewWriter(dir), noon.AddDate(0, 0, 1), 4)
	write(t, NewWriter(dir), noon.AddDate(0, 0, 3), 2, 3, 4, 5)
	wantPrices(t, dir, "1 2 3 4 5")
}

func TestRepeatsAreFoundAfterAReshardAndAmongManySources(t *testing.T) {
	dir, tick := t.TempDir(), ticker.Tick{Symbol: "A", Price: ticker.Int(1)}
	w := NewWriter(dir)
	w.fullSize = 1
	add := func(records ...Record) {
		var rows Rows
		for _, r := range records {
			rows.Add(r, &tick)
		}
		must(t, w.Write(t.Context(), DayOf(noon), &rows))
	}
	first := record(1, 1, noon)
	add(first)
	first.Shard, first.Shards = 7, 16
	add(first)
	var others []Record
	for source := range uint64(maxSpans) {
		others = append(others, record(2+source, 1, noon.Add(time.Second)))
	}
	add(others...)
	add(first)
	if ticks, err := read(dir); err != nil || len(ticks) != 1+maxSpans {
		t.Errorf("the archive has %d ticks, %v; want %d", len(ticks), err, 1+maxSpans)
	}
}

func TestAFileWithTheFirstIndexIsReadAndContinued(t *testing.T) {
	dir := t.TempDir()
	folder := filepath.Join(dir, DayOf(noon).folder())
	spans := fmt.Sprintf(`{"10003":{"first":7,"last":7,"earliest":%d,"latest":%[1]d}}`, noon.UnixMicro())
	text := `{"version":1,"file":` + spans + `,"day":` + spans + `}`
	file := binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(nil, indexMagic), uint32(len(text)))
	file = slices.Concat(file, []byte(text), compress([]byte(header+"\n10003-7,2025-02-21T12:00:00Z,2025-02-21T12:00:00Z,A,7.0,0.0,,false,\n")))
	must(t, errors.Join(os.Mkdir(folder, 0o777), os.WriteFile(filePath(folder, 1), file, 0o666)))

	var rows Rows
	for _, n := range []uint64{7, 8} {
		from := Record{Origin: shard.Origin{Position: shard.ID{Major: 10003, Minor: n}}, Stored: noon, Shards: 1}
		rows.Add(from, &ticker.Tick{Symbol: "A", Price: ticker.Int(int64(n))})
	}
	must(t, NewWriter(dir).Write(t.Context(), DayOf(noon), &rows))
	wantPrices(t, dir, "7 8")
}

func TestWritersSideBySideStoreEachRowOnce(t *testing.T) {
	dir := t.TempDir()
	var writers sync.WaitGroup
	for range 3 {
		writers.Go(func() {
			w := NewWriter(dir)
			for n := range int64(8) {
				if err := w.Write(t.Context(), DayOf(noon), numbered(noon, n+1, n+2)); err != nil {
					t.Error(err)
				}
			}
		})
	}
	writers.Wait()
	wantPrices(t, dir, "1 2 3 4 5 6 7 8 9")
}

func TestAFrozenWriterOverwritesNothing(t *testing.T) {
	dir := t.TempDir()
	frozen, next := NewWriter(dir), NewWriter(dir)
	next.patience = 0
	write(t, frozen, noon, 1)
	path := filePath(filepath.Join(dir, DayOf(noon).folder()), 1)
	err := frozen.attempt(func(pending *os.File) error {
		stale, err := os.ReadFile(path)
		must(t, err)
		write(t, next, noon, 2, 3)
		return install(pending, path, stale)
	})
	if !errors.Is(err, errPreempted) {
		t.Errorf("the frozen writer got %v", err)
	}
	wantPrices(t, dir, "1 2 3")
}

func TestAWaitForTheLockEndsWithItsContext(t *testing.T) {
	dir := t.TempDir()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	err := NewWriter(dir).attempt(func(*os.File) error { return NewWriter(dir).Write(ctx, DayOf(noon), numbered(noon, 1)) })
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestManyFilesAreReadInOrder(t *testing.T) {
	dir := t.TempDir()
	write(t, NewWriter(dir), noon.AddDate(0, 0, 1), 2)
	write(t, NewWriter(dir), noon, 1)
	folder := filepath.Join(dir, DayOf(noon).folder())
	for n := 2; n <= 3000; n++ {
		must(t, os.Link(filePath(folder, 1), filePath(folder, n)))
	}
	wantPrices(t, dir, strings.Repeat("1 ", 3000)+"2")
	wantPrices(t, filepath.Join(dir, "date=2025-02-22"), "2")
}

func TestDamageIsNamed(t *testing.T) {
	cut := func(size func(int64) int64) func(string) error {
		return func(path string) error {
			info, err := os.Stat(path)
			must(t, err)
			return os.Truncate(path, size(info.Size()))
		}
	}
	for want, damage := range map[string]func(string) error{
		"is missing":      os.Remove,
		"is damaged":      cut(func(size int64) int64 { return size - 5 }),
		"unexpected EOF":  cut(func(int64) int64 { return 0 }),
		"was not written": func(path string) error { return os.WriteFile(path, []byte("symbol,price\n"), 0o666) },
	} {
		dir := t.TempDir()
		w := NewWriter(dir)
		w.fullSize = 1
		write(t, w, noon, 1)
		write(t, w, noon, 2)
		must(t, damage(filePath(filepath.Join(dir, DayOf(noon).folder()), 1)))
		if _, err := read(dir); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "000000001.csv.zst") {
			t.Errorf("got %v, want the file's name and %q", err, want)
		}
	}
	if _, err := read(t.TempDir()); err == nil || !strings.Contains(err.Error(), "no ticks") {
		t.Errorf("an empty folder gave %v", err)
	}
}
