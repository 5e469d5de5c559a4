package tickfile

import (
	"errors"
	"fmt"
	"strings"
)

var errOpenQuote = errors.New("the quote is not closed")

// A splitter cuts rows of CSV into cells. It stands in for encoding/csv,
// which alone takes half of the microsecond that a row may cost.
type splitter struct {
	separator byte
	// stray makes a quote that is not closed in its line part of the cell.
	stray bool
	cells []string
}

// split returns the cells of a line, in a slice that the next call reuses.
func (s *splitter) split(line string) ([]string, error) {
	s.cells = s.cells[:0]
	for rest := line; ; rest = rest[1:] {
		var cell string
		var err error
		rest = skipSpaces(rest)
		if strings.HasPrefix(rest, `"`) && (!s.stray || s.closes(rest[1:])) {
			if cell, rest, err = s.unquote(rest[1:]); err != nil {
				return nil, fmt.Errorf("column %d: %w", len(s.cells)+1, err)
			}
		} else if end := strings.IndexByte(rest, s.separator); end >= 0 {
			cell, rest = rest[:end], rest[end:]
		} else {
			cell, rest = rest, ""
		}
		s.cells = append(s.cells, cell)
		if rest == "" {
			return s.cells, nil
		}
	}
}

// unquote reads the cell after an opening quote. The rest is empty or starts
// with the separator.
func (s *splitter) unquote(text string) (cell, rest string, err error) {
	for end := 0; ; end += len(`""`) {
		i := strings.IndexByte(text[end:], '"')
		if i < 0 {
			return "", "", errOpenQuote
		}
		end += i
		if strings.HasPrefix(text[end:], `""`) {
			continue
		}
		rest = skipSpaces(text[end+1:])
		if rest != "" && rest[0] != s.separator {
			return "", "", errors.New("text follows the closing quote")
		}
		return strings.ReplaceAll(text[:end], `""`, `"`), rest, nil
	}
}

func (s *splitter) closes(text string) bool {
	_, _, err := s.unquote(text)
	return err == nil
}

func skipSpaces(text string) string {
	for text != "" && text[0] == ' ' {
		text = text[1:]
	}
	return text
}
