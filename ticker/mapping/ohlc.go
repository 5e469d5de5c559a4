package mapping

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/internal/stamp"
)

// A row of candles is read as a tick, whose price is the close, and these further prices.
var rangeTargets = [...]string{"open", "high", "low", "vwap"}

// A Range is what a candle has beside its close. VWAP is nil if the file has none.
type Range struct {
	Open, High, Low ticker.Decimal
	VWAP            *ticker.Decimal
	// Written says how its time was.
	Written stamp.Written
}

// endNames are those of a time that is a bar's end.
var endNames = []string{"closetime", "endtime", "end", "timeclose", "windowend", "periodend", "timeperiodend", "barend", "enddate"}

// StampsEnd reports whether the name of the time's column says that it has the bars' ends.
func (tb *Table) StampsEnd() bool {
	column := tb.fields[partTime].column
	if column == 0 {
		return false
	}
	name, _ := splitNote(tb.header[column-1])
	return slices.Contains(endNames, fold(name))
}

type rangeFields [len(rangeTargets)]field

// ParseCandles is [Flags.Parse] for a file of candles, whose Fields also
// has open, high, low, close, volume and vwap. See [Table.Range].
func (f Flags) ParseCandles() (Spec, error) {
	var more rangeFields
	var items []string
	err := eachItem(f.Fields, func(item string) error {
		target, name, err := cutPair(item, "close=Last")
		target = strings.ToLower(target)
		if i := slices.Index(rangeTargets[:], target); i >= 0 {
			more[i] = newField(name)
		} else if err == nil {
			target = cmp.Or(map[string]string{"close": "price", "volume": "size"}[target], target)
			items = append(items, target+"="+name)
		}
		return err
	})
	if err != nil {
		return Spec{}, fmt.Errorf("--fields: %w", err)
	}
	given := f.Fields
	f.Fields = joinItems(items)
	s, err := f.Parse()
	s.candles, s.fieldsText = &more, given
	return s, err
}

// OfCandles reports whether s is from [Flags.ParseCandles].
func (s *Spec) OfCandles() bool { return s.candles != nil }

// candleColumn finds the one column that has the first of some names that any has.
func (h header) candleColumn(target string, names ...string) (f field, err error) {
	for i := 0; i < len(names) && f.column == 0 && err == nil; i++ {
		f.column, err = h.only(target, "--fields "+target+"=NAME", func(column string) bool {
			name, _ := splitNote(column)
			return fold(name) == names[i]
		})
	}
	if f.column != 0 {
		f.name = fmt.Sprint(f.column)
		if !slices.Contains(h[f.column:], h[f.column-1]) && h[f.column-1] != "" {
			f.name = h[f.column-1]
		}
	}
	return f, err
}

// bindCandles finds the further prices, and names the columns that a tick's usual names would miss.
func (tb *Table) bindCandles() (err error) {
	h, missing := tb.header, error(nil)
	tb.more = *tb.spec.candles
	for i, target := range rangeTargets {
		f, given := &tb.more[i], tb.more[i].name != ""
		if given {
			err = h.locate(f)
		} else {
			*f, err = h.candleColumn(target, target, target+"price", map[string]string{"open": "o", "high": "h", "low": "l", "vwap": "vw"}[target])
		}
		if err != nil {
			return err
		} else if f.column == 0 && (target != "vwap" || f.given()) {
			missing = cmp.Or(missing, fmt.Errorf("no column is known to hold the %s; use --fields %[1]s=NAME, or numbers as in --fields time=1,open=2,high=3,low=4,close=5,volume=6", target))
		}
	}
	for p, names := range [parts][]string{
		partPrice: {"close", "closeprice", "closelast", "c"}, partSize: {"volume", "v"}, partTime: {"start", "opentime", "starttime", "timeopen", "windowstart", "periodstart", "timeperiodstart", "t"},
	} {
		if len(names) > 0 && tb.fields[p].name == "" && err == nil {
			tb.fields[p], err = h.candleColumn(names[0], names...)
		}
	}
	if tb.fields[partTime].name == "" && err == nil && !slices.ContainsFunc(h, func(name string) bool { return usualOf(name).part == partTime }) {
		tb.fields[partTime], err = h.candleColumn("time", endNames...)
	}
	tb.fields[partPrevClose].name = none
	return cmp.Or(err, missing)
}

func (tb *Table) readRange(get getter, t *ticker.Tick) error {
	tb.last = Range{Written: tb.decoder.times.Last()}
	if !t.HasTime {
		return unsettled("--fields time=NAME", "a candle needs a time")
	} else if t.Size.Sign() < 0 {
		return errors.New("the volume is negative")
	}
	for i, to := range [...]*ticker.Decimal{&tb.last.Open, &tb.last.High, &tb.last.Low, new(ticker.Decimal)} {
		text, err := get(&tb.more[i])
		text = strings.TrimSpace(text)
		switch {
		case err != nil:
		case rangeTargets[i] == "vwap" && text == "":
			return nil
		case text == "":
			err = errors.New("it is empty")
		default:
			*to, err = tb.decoder.price(&tb.spec.values, text)
		}
		if err != nil {
			return tb.more[i].refuse(err)
		} else if rangeTargets[i] == "vwap" {
			tb.last.VWAP = to
		}
	}
	return nil
}

// Range returns the further prices of the last row, if the Spec is one for candles.
func (tb *Table) Range() Range { return tb.last }
