package program

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/ticker"
)

// An encoder writes the lines of calls. It does so by hand, since encoding/json would be the largest cost of a tick.
type encoder struct {
	buf    []byte
	market bool
	// clock is the text of second, which the next record is likely to share.
	second int64
	clock  []byte
	// fields are those of the present record.
	fields []field
}

type field struct{ name, value string }

// line returns the line of a call, which is valid until buf is used again. More says that another follows at once.
func (e *encoder) line(k shard.KeyBatch[State], more bool) []byte {
	start := len(e.buf)
	e.text(`{"key":`, asText(k.Key))
	if !utf8.ValidString(k.Key) {
		e.base64(`,"key_base64":`, []byte(k.Key))
	}
	e.raw(`,"state":`)
	e.state(string(cmp.Or(*k.State, "null")))
	e.raw(`,"records":[`)
	for i, r := range k.Records {
		if i > 0 {
			e.raw(",")
		}
		e.record(r)
	}
	if more {
		e.raw(`],"more":true}` + "\n")
	} else {
		e.raw("]}\n")
	}
	return e.buf[start:]
}

// lineEnds escapes what some languages take for the end of a line. JSON can have those only in strings.
var lineEnds = strings.NewReplacer("\u0085", `\u0085`, "\u2028", `\u2028`, "\u2029", `\u2029`)

func (e *encoder) state(text string) {
	if strings.IndexByte(text, "\u0085"[0]) >= 0 || strings.IndexByte(text, "\u2028"[0]) >= 0 { // spares most states a copy
		text = lineEnds.Replace(text)
	}
	e.raw(text)
}

func (e *encoder) record(r *shard.Record) {
	e.id(`{"id":`, r.ID())
	e.buf, _ = r.Origin().AppendText(e.open(`,"origin":`)) // it never fails
	e.raw(`"`)
	timer, fired := r.Timer()
	value, addressed := r.Value(), r.Addressed()
	e.fields = e.fields[:0]
	for name, text := range r.Fields() {
		e.fields = append(e.fields, field{asText(name), text})
	}
	whole := len(e.fields) > 0
	// Another topic can have ticks too, but a value may only look like one, so it is given as well.
	var t ticker.Tick
	isTick := !fired && !addressed && !whole && t.DecodeValue(value) == nil && (e.market || likelyTick(&t, value))
	if isTick && t.HasTime {
		e.time(`,"time":`, time.Unix(0, t.Time))
	} else {
		e.time(`,"time":`, r.Time())
	}
	if isTick {
		e.tick(&t)
	}
	switch {
	case isTick && e.market, fired && len(value) == 0:
	case whole && !slices.ContainsFunc(e.fields, func(f field) bool { return f.name == "value" }):
	case utf8.Valid(value):
		e.text(`,"value":`, string(value))
	default:
		e.base64(`,"value_base64":`, value)
	}
	if whole {
		e.entry()
	}
	if fired {
		e.text(`,"timer":`, asText(timer))
	}
	if addressed {
		e.raw(`,"addressed":true`)
	}
	e.extras(r)
	e.raw("}")
}

// entry appends the fields. Those that are not UTF-8 go apart.
func (e *encoder) entry() {
	var binary []field
	texts := slices.DeleteFunc(e.fields, func(f field) bool {
		if utf8.ValidString(f.value) {
			return false
		}
		binary = append(binary, field{f.name, base64.StdEncoding.EncodeToString([]byte(f.value))})
		return true
	})
	e.object(`,"fields":{`, texts)
	if binary != nil {
		e.object(`,"fields_base64":{`, binary)
	}
}

// object gives a name that comes several times a list of its values.
func (e *encoder) object(before string, fields []field) {
	e.raw(before)
	slices.SortStableFunc(fields, func(a, b field) int { return strings.Compare(a.name, b.name) })
	for i, comma := 0, ""; i < len(fields); comma = "," {
		first := i
		for i++; i < len(fields) && fields[i].name == fields[first].name; {
			i++
		}
		e.text(comma, fields[first].name)
		e.values(fields[first:i])
	}
	e.raw("}")
}

func (e *encoder) values(fields []field) {
	if len(fields) == 1 {
		e.text(":", fields[0].value)
		return
	}
	before := ":["
	for _, f := range fields {
		e.text(before, f.value)
		before = ","
	}
	e.raw("]")
}

func (e *encoder) tick(t *ticker.Tick) {
	e.decimal(`,"price":`, t.Price)
	e.decimal(`,"size":`, t.Size)
	if t.HasPrevClose {
		e.decimal(`,"prev_close":`, t.PrevClose)
	}
	if t.SizeIsTotal {
		e.raw(`,"size_is_total":true`)
	}
}

func (e *encoder) extras(r *shard.Record) {
	if id := r.IdempotencyKey(); id != "" {
		e.text(`,"event_id":`, asText(id))
	}
	before := `,"headers":{`
	for name, value := range r.Headers() {
		e.text(before, asText(name))
		e.text(":", asText(value))
		before = ","
	}
	if before == "," {
		e.raw("}")
	}
	if from, ok := r.Emitter(); ok {
		e.text(`,"emitter":{"topic":`, asText(from.Topic))
		e.text(`,"group":`, asText(from.Group))
		e.text(`,"key":`, asText(from.Key))
		e.id(`,"id":`, from.ID)
		e.raw("}")
	}
	if attempt := r.Attempt(); attempt > 1 {
		e.raw(`,"attempt":` + strconv.Itoa(attempt))
	}
}

func (e *encoder) raw(text string) { e.buf = append(e.buf, text...) }

// open appends what comes before a string, and its first quote.
func (e *encoder) open(before string) []byte { return append(append(e.buf, before...), '"') }

func (e *encoder) id(before string, id shard.ID) {
	b := append(strconv.AppendUint(e.open(before), id.Major, 10), '-')
	e.buf = append(strconv.AppendUint(b, id.Minor, 10), '"')
}

func (e *encoder) decimal(before string, d ticker.Decimal) {
	e.buf, _ = d.AppendText(e.open(before)) // it never fails
	e.raw(`"`)
}

func (e *encoder) base64(before string, value []byte) {
	e.buf = append(base64.StdEncoding.AppendEncode(e.open(before), value), '"')
}

// time appends t as [time.RFC3339Nano] in UTC.
func (e *encoder) time(before string, t time.Time) {
	if second := t.Unix(); second != e.second || e.clock == nil {
		e.second, e.clock = second, t.UTC().AppendFormat(e.clock[:0], time.RFC3339)
	}
	e.buf = append(e.open(before), e.clock[:len(e.clock)-len("Z")]...)
	if nanos := t.Nanosecond(); nanos > 0 {
		point := len(e.buf)
		e.buf = bytes.TrimRight(strconv.AppendInt(e.buf, int64(1e9+nanos), 10), "0")
		e.buf[point] = '.' // in place of the 1, which has kept the leading zeros
	}
	e.raw(`Z"`)
}

// text appends s, which is UTF-8. It also escapes what some languages take for the end of a line.
func (e *encoder) text(before, s string) {
	const hex = "0123456789abcdef"
	b, done := e.open(before), 0
	for i, r := range s {
		switch {
		case r == '"' || r == '\\':
			b, done = append(append(b, s[done:i]...), '\\'), i
		case r < ' ' || r == '\u0085' || r == '\u2028' || r == '\u2029':
			b = append(append(b, s[done:i]...), '\\', 'u', hex[r>>12], hex[r>>8&15], hex[r>>4&15], hex[r&15])
			done = i + utf8.RuneLen(r)
		}
	}
	e.buf = append(append(b, s[done:]...), '"')
}

func asText(s string) string { return strings.ToValidUTF8(s, "\ufffd") }

// likelyTick tells a tick from other short values that decode as one. Those are text, or have a time early in 1970.
func likelyTick(t *ticker.Tick, value []byte) bool {
	printable := utf8.Valid(value) && !bytes.ContainsFunc(value, unicode.IsControl)
	return !printable && (!t.HasTime || time.Unix(0, t.Time).UTC().Year() > 1970)
}
