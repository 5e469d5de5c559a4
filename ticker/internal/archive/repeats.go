package archive

import (
	"bytes"
	"errors"
	"fmt"
	"io"
)

// repeats is a search for those of some rows that the archive has already.
// It compares the rows, since a batch need not be a contiguous part of its shard.
type repeats struct {
	rows    *Rows
	scanner scanner
	// stored counts how often each was found. It is nil until a file may have any.
	stored map[string]*int
}

// lookIn searches those of a day's files that may have rows of some spans.
func (r *repeats) lookIn(folder string, last int, wanted map[lane]*span) error {
	for number := last; number > 0; number-- {
		f, x, err := openFile(filePath(folder, number))
		if err == nil {
			err = f.Close()
		}
		if err == nil && x.File.mayHave(wanted) {
			err = r.scan(filePath(folder, number))
		}
		if err != nil {
			return fmt.Errorf("look for repeats: %w", err)
		} else if !x.Day.mayHave(wanted) {
			break
		}
	}
	return nil
}

func (r *repeats) scan(path string) error {
	if r.stored == nil {
		r.stored = map[string]*int{}
		for row := range bytes.Lines(r.rows.text) {
			r.stored[identity(row)] = new(int)
		}
	}
	_, err := r.scanner.open(path)
	for err == nil {
		var row []byte
		row, err = r.scanner.next()
		if count := r.stored[identity(row)]; count != nil {
			*count++
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// others returns the text of the rows that were not found.
func (r *repeats) others() (text []byte) {
	for row := range bytes.Lines(r.rows.text) {
		if count := r.stored[identity(row)]; *count > 0 {
			*count--
		} else {
			text = append(text, row...)
		}
	}
	return text
}
