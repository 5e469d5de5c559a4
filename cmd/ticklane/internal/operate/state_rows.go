package operate

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/content"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/report"
)

// State set reads at most maxStates, with maxStateInput bytes. One has at most maxStateText, which is the largest state in base64.
const maxStates, maxStateInput, maxStateText = 1_000_000, 256 << 20, 96 << 20

// readStateRows reads objects one after another, or an array of them.
func readStateRows(r io.Reader) (rows []content.StateRow, err error) {
	// Without the check, encoding/json would replace bytes, and so change a key.
	text := bufio.NewReader(transform.NewReader(r, transform.Chain(unicode.BOMOverride(transform.Nop), encoding.UTF8Validator)))
	input := &io.LimitedReader{R: text, N: maxStateText}
	objects := json.NewDecoder(input)
	objects.DisallowUnknownFields()
	var end json.Token
	if start, _ := text.Peek(text.Size()); bytes.HasPrefix(bytes.TrimSpace(start), []byte("[")) {
		_, _ = objects.Token() // which is that bracket
		end = json.Delim(']')
	}
	for err == nil && objects.More() && len(rows) < maxStates {
		rows = append(rows, content.StateRow{})
		if err = objects.Decode(&rows[len(rows)-1]); err == nil {
			input.N = min(maxStateText, maxStateInput-objects.InputOffset())
		}
	}
	if err == nil {
		err = checkEnd(objects, end)
	}
	switch {
	case errors.Is(err, encoding.ErrInvalidUTF8):
		return nil, errors.New("stdin is not UTF-8: save the states in that encoding; nothing was changed")
	case input.N <= 0 || err != nil && len(rows) == maxStates:
		return nil, fmt.Errorf("stdin has more than %s or %d MiB, or %d MiB in one state; give it in parts",
			report.Of(maxStates, "state"), maxStateInput>>20, maxStateText>>20)
	case errors.Is(err, errNotJSON):
		return nil, fmt.Errorf("%w after state %d; nothing was changed", err, len(rows))
	case err != nil:
		return nil, fmt.Errorf("state %d: %w; nothing was changed", len(rows), err)
	case len(rows) == 0 && end == nil:
		return nil, errors.New("stdin has no state")
	}
	return rows, nil
}

var errNotJSON = errors.New("stdin is not JSON")

// checkEnd expects the end of the input, after a last token unless that is nil.
func checkEnd(objects *json.Decoder, last json.Token) error {
	token, err := objects.Token()
	switch {
	case last != nil && token == last:
		return checkEnd(objects, nil)
	case last == nil && errors.Is(err, io.EOF):
		return nil
	case errors.Is(err, encoding.ErrInvalidUTF8):
		return err
	}
	return errNotJSON
}
