package tickfile

import (
	"archive/zip"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/ticklane/ticklane/ticker"
)

func gzipped(t *testing.T, text string) string {
	t.Helper()
	var out strings.Builder
	w, _ := gzip.NewWriterLevel(&out, gzip.NoCompression)
	_, err := io.WriteString(w, text)
	if err := errors.Join(err, w.Close()); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func zipped(t *testing.T, text string, names ...string) string {
	t.Helper()
	var out strings.Builder
	archive := zip.NewWriter(&out)
	for _, name := range names {
		w, err := archive.Create(name)
		if err == nil {
			_, err = io.WriteString(w, text)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if err := archive.Close(); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestPackingAndProgress(t *testing.T) {
	const rows = 20_000
	text := header + strings.Repeat(row1, rows)
	for name, content := range map[string]string{
		"plain": text,
		"gzip":  gzipped(t, text),
		"zip":   zipped(t, text, "day/a.csv", "__MACOSX/day/._a.csv"),
	} {
		t.Run(name, func(t *testing.T) {
			o := Options{Settled: new(atomic.Int64)}
			_, got, err := read(o, save(t, "ticks", content))
			if settled := o.Settled.Load(); err != nil || got.Ticks != rows || settled < int64(len(content))/2 {
				t.Errorf("got %+v and %v, after %d of %d bytes", got, err, settled, len(content))
			}
		})
	}
}

func TestZipRefused(t *testing.T) {
	_, _, err := read(Options{}, save(t, "two.zip", zipped(t, clean, "a.csv", "b.csv")))
	wantError(t, err, "two.zip: the zip archive holds 2 files")
	_, _, err = readText(Options{}, zipped(t, clean, "a.csv"))
	wantError(t, err, "cannot be read from a pipe")
}

func TestCutGzipGivesNoPartOfARow(t *testing.T) {
	packed := gzipped(t, clean)
	got, _, err := readText(Options{SkipBad: true}, packed[:strings.Index(packed, ",700")+len(",70")])
	wantError(t, err, "stdin:3: unexpected EOF")
	if got != row1 {
		t.Errorf("got %q, want %q", got, row1)
	}
}

func TestLineLimit(t *testing.T) {
	longest := strings.Repeat(" ", maxLine-len(row1)+1) + row1
	if got, _, err := readText(Options{}, header+longest); err != nil || got != row1 {
		t.Errorf("a line at the limit gave %q, %v", got, err)
	}
	line := &endless{block: []byte(strings.Repeat("x", 1000))}
	got, _, err := read(Options{SkipBad: true, Stdin: io.MultiReader(strings.NewReader(header+row1), line)}, "-")
	wantError(t, err, "stdin:3: the line is over the limit of 1 MiB")
	if got != row1 || line.read > 2*maxLine {
		t.Errorf("got %q, after reading %d bytes", got, line.read)
	}
}

func TestPipeGivesEachTickAsItArrives(t *testing.T) {
	for _, text := range []string{header + row1, `{"symbol":"BBCA","price":1}` + "\n"} {
		stalled := readerFunc(func([]byte) (int, error) {
			t.Errorf("waited for more than %q", text)
			return 0, io.EOF
		})
		r, err := Open(context.Background(), []string{"-"}, Options{Stdin: io.MultiReader(strings.NewReader(text), stalled)})
		if err != nil {
			t.Fatal(err)
		}
		var tick ticker.Tick
		if err := r.Next(&tick); err != nil || tick.Symbol != "BBCA" {
			t.Errorf("got %+v, %v", tick, err)
		}
		if total := r.Total(); total != 0 {
			t.Errorf("total = %d, want 0", total)
		}
	}
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }
