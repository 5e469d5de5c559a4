package tickfile

import (
	"archive/zip"
	"bufio"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	stdinPath  = "-"
	bufferSize = 64 << 10
	// maxWindow bounds the memory that zstd may ask for.
	maxWindow = 128 << 20
)

// An input is the bytes of a file or a pipe, counted as they are read.
type input struct {
	// plainName is that of a regular file, without its folder and its packing.
	name, plainName string
	stream          io.Reader
	file            *os.File // nil for standard input
	size            int64    // 0 for a pipe
	read            *atomic.Int64
}

func openInput(name string, stdin io.Reader, read *atomic.Int64) (*input, error) {
	if name == stdinPath {
		if stdin == nil {
			return nil, errors.New(`"-" is given, but there is no standard input`)
		}
		return &input{name: "stdin", stream: stdin, read: read}, nil
	}
	f, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	in := &input{name: name, stream: f, file: f, read: read}
	if info, err := f.Stat(); err == nil && info.Mode().IsRegular() {
		in.size = info.Size()
		if !strings.HasPrefix(name, "/dev/fd/") && name != "/dev/stdin" { // such a link says nothing of its content
			in.plainName = packing.ReplaceAllString(filepath.Base(name), "$1")
		}
	}
	return in, nil
}

var packing = regexp.MustCompile(`(?i)(.)\.(gz|gzip|zst|zstd|zip)$`)

func (in *input) Read(p []byte) (int, error) {
	n, err := in.stream.Read(p)
	in.read.Add(int64(n))
	return n, err
}

func (in *input) ReadAt(p []byte, offset int64) (int, error) {
	n, err := in.file.ReadAt(p, offset)
	in.read.Add(int64(n))
	return n, err
}

func (in *input) close() error {
	if in == nil || in.file == nil {
		return nil
	}
	file := in.file
	in.file = nil
	return file.Close()
}

// text returns the input unpacked and as UTF-8, with its beginning
// read: one buffer of a file, or as much as a pipe has ready.
func (in *input) text() (*text, error) {
	raw := bufio.NewReaderSize(in, bufferSize)
	unpacked, err := in.unpack(raw)
	if err != nil {
		return nil, err
	}
	t := newText(transform.NewReader(unpacked, unicode.BOMOverride(transform.Nop)))
	for t.more() && len(t.rest) < bufferSize && (in.size > 0 || t.rest == "" || raw.Buffered() > 0) {
		continue
	}
	return t, checkForeign(t.rest)
}

func (in *input) unpack(r *bufio.Reader) (io.Reader, error) {
	magic, err := r.Peek(4)
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return nil, err
	case strings.HasPrefix(string(magic), "\x1f\x8b"):
		return gzip.NewReader(r)
	case string(magic) == "\x28\xb5\x2f\xfd", len(magic) == 4 && magic[0]&0xf0 == 0x50 && string(magic[1:]) == "\x2a\x4d\x18":
		return zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow)) // which then starts no goroutine
	case string(magic) == "PK\x03\x04":
		return in.unzip()
	}
	return r, nil
}

// unzip returns the one file in a zip archive.
func (in *input) unzip() (io.Reader, error) {
	if in.size == 0 {
		return nil, errors.New("a zip archive cannot be read from a pipe: give its path")
	}
	archive, err := zip.NewReader(in, in.size)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(archive.File, func(f *zip.File) bool { return strings.HasPrefix(f.Name, "xl/workbook.") || f.Name == "content.xml" }) {
		return nil, foreignError(spreadsheet, convertSpreadsheet)
	}
	files := slices.DeleteFunc(archive.File, func(f *zip.File) bool {
		return f.FileInfo().IsDir() || strings.HasPrefix(path.Base(f.Name), ".") // as macOS adds
	})
	if len(files) != 1 {
		return nil, fmt.Errorf("the zip archive holds %d files, not one: unpack it", len(files))
	}
	if name := path.Base(files[0].Name); in.plainName != "" && strings.TrimSuffix(name, path.Ext(name)) == in.plainName {
		in.plainName = name // a.zip has a.csv
	}
	return files[0].Open()
}
