package archive

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/klauspost/compress/zstd"
)

// maxWindow bounds the memory that a file may ask of zstd.
const maxWindow = 128 << 20

// openFile returns a file at the frame after its index.
func openFile(path string) (*os.File, index, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, index{}, err
	}
	x, err := readIndex(f)
	if err != nil {
		return nil, x, errors.Join(fmt.Errorf("%s: %w", path, err), f.Close())
	}
	return f, x, nil
}

// A scanner reads the rows of one file after another. The zero value has no file.
type scanner struct {
	file    *os.File
	line    int
	decoder *zstd.Decoder
	text    *bufio.Reader
}

func (s *scanner) open(path string) (x index, err error) {
	s.close()
	if s.decoder == nil {
		// With a concurrency of 1 it starts no goroutine, and needs no closing.
		if s.decoder, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow)); err != nil {
			return x, err
		}
		s.text = bufio.NewReaderSize(nil, maxRow)
	}
	if s.file, x, err = openFile(path); err != nil {
		return x, err
	}
	s.line = 0
	s.text.Reset(s.decoder)
	return x, s.decoder.Reset(s.file)
}

// next returns a row without its newline, which is valid until the next call, or io.EOF.
func (s *scanner) next() ([]byte, error) {
	row, err := s.text.ReadSlice('\n')
	s.line++
	switch {
	case errors.Is(err, io.EOF) && len(row) == 0 && s.line > 2:
		return nil, io.EOF
	case errors.Is(err, io.EOF):
		return nil, s.at(io.ErrUnexpectedEOF)
	case errors.Is(err, bufio.ErrBufferFull):
		return nil, s.at(errors.New("the row is over the limit of 4 MiB"))
	case err != nil:
		return nil, s.at(err)
	case s.line > 1:
		return row[:len(row)-1], nil
	case string(row) != header+"\n":
		return nil, s.at(fmt.Errorf("the header is not %s", header))
	}
	return s.next()
}

func (s *scanner) at(err error) error {
	return fmt.Errorf("%s:%d: the file is damaged: %w", s.file.Name(), s.line, err)
}

func (s *scanner) close() {
	if s.file != nil {
		_ = s.file.Close() // it was only read
		s.file = nil
	}
}
