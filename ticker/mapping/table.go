package mapping

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/internal/stamp"
)

// A Table reads the rows of one file. It learns the file's notation as it
// goes, so it is not safe for concurrent use.
type Table struct {
	spec Spec
	// fields and where are those of spec, with their columns.
	fields fields
	where  []condition
	// more and last are the further fields of a candle, and their values.
	more    rangeFields
	last    Range
	header  header
	symbol  string
	decoder decoder
	inEntry bool

	// These look for what shows the rows to be misread. The first such thing sets doubt.
	watched  []watched
	lacking  []part
	suspects []string
	kinds    []kinds
	signs    signs
	doubt    func() error
	stamp    string
}

// NewTable returns a Table that is ready for Bind. The symbol, if not empty,
// is that of every row.
func NewTable(s Spec, symbol string, n Notation) (*Table, error) {
	switch {
	case !slices.Contains([]string{"", stamp.DayFirst, stamp.MonthFirst, stamp.YearFirst}, n.DateOrder):
		return nil, fmt.Errorf("--date-order: %.64q is not dmy, mdy or ymd", n.DateOrder)
	case !slices.Contains([]string{"", point, comma}, n.Decimal):
		return nil, fmt.Errorf("--decimal: %.64q is not point or comma", n.Decimal)
	case len(symbol) > maxSymbol:
		return nil, fmt.Errorf("--symbol: %d bytes is over the limit of %d", len(symbol), maxSymbol)
	case s.values.date == today:
		return nil, errors.New("--date: today is for plain entries; give a file's own date, such as 2025-03-03")
	}
	times := stamp.Reader{Zone: cmp.Or(n.Zone, s.values.zone), DateOrder: n.DateOrder}
	return &Table{spec: s, symbol: s.values.folded(strings.TrimSpace(symbol)), decoder: decoder{times: times, mark: n.Decimal}}, nil
}

// NewEntryTable returns a Table for the rows inside a plain entry, which was stored at some time.
func NewEntryTable(s *Spec, stored time.Time) *Table {
	return &Table{spec: *s, inEntry: true, decoder: decoder{times: stamp.Reader{Zone: s.values.zone}, stored: stored}}
}

// Learnt returns the order of dates and the decimal mark, as far as they are known.
func (tb *Table) Learnt() (dateOrder, decimal string) {
	return tb.decoder.times.DateOrder, tb.decoder.mark
}

// Symbol returns the one that was given for every row.
func (tb *Table) Symbol() string { return tb.symbol }

// EventIDField returns the name that --fields gives for the event ID, if any.
func (tb *Table) EventIDField() string { return tb.spec.fields[partEventID].name }

// Bind finds the fields among the columns with these names, which are empty
// in a file without a header. Semicolons between the cells make a decimal
// comma as likely as a point.
//
// It returns an *UnsettledError if two columns could hold one part. Any other
// error names a column that is missing; Row then takes it as empty.
func (tb *Table) Bind(columns []string, semicolons bool) error {
	h := header(columns)
	tb.header, tb.watched = h, nil
	tb.fields, tb.where = tb.spec.fields, slices.Clone(resolve(tb.spec.where, func(name string) bool { return slices.Contains(h, name) }))
	fields := &tb.fields

	var missing error
	if tb.spec.candles != nil {
		missing = tb.bindCandles()
		if errors.As(missing, new(*UnsettledError)) {
			return missing
		}
	}
	locate := func(flag string, f *field) error {
		err := h.locate(f)
		if f.column == 0 && !f.optional && missing == nil {
			missing = fmt.Errorf("%s: there is no column %.64q", flag, f.name)
		}
		return err
	}
	for p := range parts {
		var err error
		switch f := &fields[p]; {
		case f.name == none, f.name == "" && p == partDate && tb.spec.fields[partTime].name == none:
		case f.name == "" && p == partSize && fields[partTotal].given():
		case f.name != "":
			err = locate("--fields", f)
		default:
			rank := lessUsual
			if p == partSymbol && tb.symbol != "" {
				rank = usual
			}
			f.column, err = h.usual(p, rank)
			if f.column != 0 {
				f.name = h[f.column-1]
			}
		}
		if err != nil {
			return err
		}
	}
	for i := range tb.where {
		if err := locate("--where", &tb.where[i].field); err != nil {
			return err
		}
	}

	tb.decoder.semicolons = semicolons
	switch {
	case missing != nil:
		return missing
	case fields[partPrice].column == 0:
		return errors.New("no column is known to hold the price; use --fields price=NAME, or numbers as in --fields time=1,price=2,size=3")
	}
	err := tb.settleTime()
	tb.watch()
	return err
}

// settleTime lets a date alone be the time, and keeps a file whose time column
// has an unusual name from passing as one without times.
func (tb *Table) settleTime() error {
	date, clock := &tb.fields[partDate], &tb.fields[partTime]
	if clock.name == "" {
		for i, column := range tb.header {
			if i+1 != date.column && timeLike.MatchString(column) {
				return unsettled("--fields time=NAME or time=none", "column %d (%.64q) may or may not be the time", i+1, column)
			}
		}
		*clock, *date = *date, field{}
	}
	tb.decoder.times.NeedsZone = clock.column != 0 && hintsAtZone(tb.header[clock.column-1])
	return nil
}

// Row reads one cell for each bound column into t. It reports false, with no
// error, for a row that the conditions filter out, and returns ErrNoPrice for
// one without a price, whatever else it holds. It may also return ErrMarker.
func (tb *Table) Row(cells []string, t *ticker.Tick) (ok bool, err error) {
	get := func(f *field) (string, error) {
		switch {
		case f.column == 0:
			return "", nil
		case f.path == "":
			return cells[f.column-1], nil
		}
		return f.reach(cells[f.column-1])
	}
	if ok, err := keeps(tb.where, &tb.decoder, get); !ok {
		return false, err
	}
	var v values
	if err := tb.fields.extract(&v, get); err != nil {
		return false, err
	}

	fields := &tb.fields
	symbol := cmp.Or(tb.spec.values.folded(v[partSymbol]), tb.symbol)
	switch {
	case v[partPrice] == "":
		err = ErrNoPrice
	case symbol == "" && fields[partSymbol].column == 0:
		err = unsettled("--symbol SYMBOL or --fields symbol=NAME",
			"none of the columns %.200q is known to hold the symbol", strings.Join(tb.header, ","))
	case tb.symbol != "" && symbol != tb.symbol:
		err = unsettled("--where to keep one symbol, or --fields symbol=none to rename them all",
			"the row's symbol is %.64q, but --symbol is %.64q", symbol, tb.symbol)
	case !utf8.ValidString(symbol), strings.ContainsFunc(symbol, unicode.IsControl):
		err = fmt.Errorf("symbol %.64q is not printable UTF-8", symbol)
	case v[partTime] == "" && fields[partTime].column != 0 && !fields[partTime].optional:
		err = fields[partTime].refuse(errors.New("no time"))
	default:
		v[partSymbol], err = symbol, tb.spec.missing(&v)
		if err == nil {
			err = tb.decoder.decode(&tb.spec.values, fields, &v, t)
		}
	}
	switch {
	case err != nil:
		return false, err
	case tb.spec.candles != nil:
		err = tb.readRange(get, t)
	case tb.spec.values.isMarker(&v, t):
		return false, ErrMarker
	}
	if err == nil {
		err = tb.judge(cells, t)
	}
	if v[partDate] == "" {
		tb.stamp = v[partTime]
	}
	return err == nil, err
}
