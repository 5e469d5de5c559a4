package archive

import (
	"bytes"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/ticker"
)

const (
	header  = "id,stored,time,symbol,price,size,prev_close,size_is_total,event_id"
	columns = 9
	// maxRow has room for a key and an idempotency key of any size that a record can have, with each byte escaped.
	maxRow = 4 << 20
)

// Rows are ticks of one day, in the order in which they are to be read back. The zero value is empty.
type Rows struct {
	text  []byte
	spans map[lane]*span
	// stored is the last row's time of storing, which the records of a frame share.
	stored     time.Time
	storedText []byte
}

// A Record is where a tick comes from. It lay in this shard of so many.
type Record struct {
	Origin        shard.Origin
	Stored        time.Time
	Shard, Shards int
}

// Add appends a record's tick. If that has no time, it takes the time of storing.
func (r *Rows) Add(from Record, t *ticker.Tick) {
	r.note(from)
	stored := from.Stored
	if !stored.Equal(r.stored) || len(r.storedText) == 0 {
		r.stored, r.storedText = stored, appendTime(r.storedText[:0], stored.Truncate(time.Microsecond))
	}
	nanos := t.Time
	if !t.HasTime {
		nanos = stored.UnixNano()
	}
	b, _ := from.Origin.AppendText(r.text) // it never fails
	b = append(append(b, ','), r.storedText...)
	b = appendTime(append(b, ','), time.Unix(0, nanos))
	b = appendText(append(b, ','), t.Symbol)
	b = appendNumber(append(b, ','), t.Price)
	b = appendNumber(append(b, ','), t.Size)
	b = append(b, ',')
	if t.HasPrevClose {
		b = appendNumber(b, t.PrevClose)
	}
	b = strconv.AppendBool(append(b, ','), t.SizeIsTotal)
	r.text = append(appendText(append(b, ','), t.EventID), '\n')
}

func (r *Rows) note(from Record) {
	o, stored := from.Origin, from.Stored.UnixMicro()
	at := place{o.Position.Major, o.Position.Minor, o.Index}
	one := span{lane{o.Source, from.Shard, from.Shards}, at, at, stored, stored}
	if r.spans == nil {
		r.spans = map[lane]*span{}
	}
	if s := r.spans[one.lane]; s != nil {
		s.widen(&one)
	} else {
		r.spans[one.lane] = new(one)
	}
}

// identity returns a row without its two times, which differ if its record was stored again.
func identity(row []byte) string {
	origin, rest, _ := bytes.Cut(row, []byte(","))
	for range 2 {
		_, rest, _ = bytes.Cut(rest, []byte(","))
	}
	return string(origin) + "," + string(bytes.TrimSuffix(rest, []byte("\n")))
}

// Reset empties r and keeps its memory.
func (r *Rows) Reset() {
	r.text = r.text[:0]
	clear(r.spans)
}

func appendTime(b []byte, t time.Time) []byte { return t.UTC().AppendFormat(b, time.RFC3339Nano) }

// appendNumber always writes a point, or a program that guesses types from
// the first rows would take the column for integers and round later ones.
func appendNumber(b []byte, d ticker.Decimal) []byte {
	start := len(b)
	b, _ = d.AppendText(b)
	if bytes.IndexByte(b[start:], '.') < 0 {
		b = append(b, ".0"...)
	}
	return b
}

// appendText percent-encodes what would need quotes, is not UTF-8, or would start a spreadsheet's formula.
func appendText(b []byte, text string) []byte {
	const hex = "0123456789ABCDEF"
	valid := utf8.ValidString(text)
	for i := range len(text) {
		c := text[i]
		if c < ' ' || c == ',' || c == '"' || c == '%' || c == 0x7f || c > 0x7f && !valid || i == 0 && strings.IndexByte("=+-@' ", c) >= 0 {
			b = append(b, '%', hex[c>>4], hex[c&15])
		} else {
			b = append(b, c)
		}
	}
	return b
}

func parseRow(row string, t *ticker.Tick) error {
	if n := strings.Count(row, ",") + 1; n != columns {
		return fmt.Errorf("the row has %d columns, not %d", n, columns)
	}
	var cells [columns]string
	for i := range cells {
		cells[i], row, _ = strings.Cut(row, ",")
	}
	var errs [7]error
	var at time.Time
	at, errs[0] = time.Parse(time.RFC3339Nano, cells[2])
	*t = ticker.Tick{Time: at.UnixNano(), HasTime: true, HasPrevClose: cells[6] != ""}
	t.Symbol, errs[1] = url.PathUnescape(cells[3])
	t.Price, errs[2] = parseNumber(cells[4])
	t.Size, errs[3] = parseNumber(cells[5])
	if t.HasPrevClose {
		t.PrevClose, errs[4] = parseNumber(cells[6])
	}
	t.SizeIsTotal, errs[5] = strconv.ParseBool(cells[7])
	t.EventID, errs[6] = url.PathUnescape(cells[8])
	return errors.Join(errs[:]...)
}

func parseNumber(text string) (ticker.Decimal, error) {
	return ticker.ParseDecimal(strings.TrimSuffix(text, ".0"))
}
