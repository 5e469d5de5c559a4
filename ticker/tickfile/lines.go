package tickfile

import (
	"bufio"
	"bytes"
	"errors"
	"io"
)

// maxLine bounds a line, in bytes.
const maxLine = 1 << 20

var errLongLine = errors.New("the line is over the limit of 1 MiB")

// lines steps through the lines of a text that are not blank.
type lines struct {
	scanner *bufio.Scanner
	text    []byte // the present line, valid until next
	number  int    // of the present line, from 1
	again   bool   // next stays on the present line, once
}

func newLines(r io.Reader) *lines {
	l := &lines{scanner: bufio.NewScanner(r)}
	l.scanner.Buffer(nil, maxLine+len("\r\n"))
	l.scanner.Split(l.split)
	return l
}

// next moves to the next line, or returns io.EOF.
func (l *lines) next() error {
	if l.again {
		l.again = false
		return nil
	}
	for l.number++; l.scanner.Scan(); l.number++ {
		if l.text = l.scanner.Bytes(); len(bytes.TrimSpace(l.text)) > 0 {
			return nil
		}
	}
	if err := l.scanner.Err(); err != nil {
		return err
	}
	return io.EOF
}

// split ends a line at LF, CRLF or CR. Unlike bufio.ScanLines it does not pass
// off the piece before a read error as a last line.
func (l *lines) split(data []byte, atEOF bool) (advance int, line []byte, err error) {
	line, _, ended := bytes.Cut(data, []byte("\n"))
	advance = len(line) + 1
	if cr := bytes.IndexByte(line, '\r'); cr >= 0 {
		if cr+1 < len(line) {
			advance, ended = cr+1, true
		}
		line = line[:cr]
	}
	switch {
	case len(line) > maxLine:
		return 0, nil, errLongLine
	case ended:
		return advance, line, nil
	case atEOF && len(data) > 0 && l.scanner.Err() == nil:
		return len(data), line, nil
	}
	return 0, nil, nil
}
