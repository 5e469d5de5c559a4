package mapping

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// usualNames are what vendors call each part, as fold spells them. Names that
// often mean something else, such as id, close and value, are left out.
var usualNames = [parts][]string{
	partSymbol: {"symbol", "sym", "ticker", "ric", "instrument", "code", "stock", "stockcode", "pair", "productid"},
	partPrice:  {"price", "px", "last", "lastprice", "lastpx", "tradeprice", "executionprice"},
	partSize: {"size", "qty", "quantity", "volume", "vol", "amount", "shares",
		"lastsize", "lastqty", "tradesize", "tradevolume", "executedquantity"},
	partTime:      {"time", "timestamp", "ts", "datetime", "tradetime", "transacttime", "tsevent"},
	partPrevClose: {"prevclose", "previousclose"},
	partDate:      {"date", "tradedate"},
}

// lessUsualNames count only where none of the usual ones is.
var lessUsualNames = [parts][]string{
	partSymbol: {"instid", "instrumentid", "instrumentname", "tradingsymbol", "tickersymbol"},
	partPrice:  {"tradepx", "tradedprice", "lasttradeprice", "lasttradedprice", "ltp", "execprice", "fillprice"},
	partSize: {"sz", "tradeqty", "tradequantity", "tradedqty", "tradedquantity", "lastquantity", "lastshares", "lastvolume",
		"lasttradedquantity", "ltq", "execqty", "executedqty", "fillqty", "fillsize"},
	partTime: {"tradetimestamp", "tradets", "eventtime", "executiontime", "exchangetime", "exchangetimestamp"},
	partPrevClose: {"prevclosingprice", "previousclosingprice", "prevcloseprice", "previouscloseprice", "prevclosepx", "prevclosing",
		"prevdayclose", "previousdayclose", "priorclose", "priorcloseprice", "preclose", "precloseprice", "yesterdayclose", "regularmarketpreviousclose"},
}

// looseKindNames may as well tell one sort of trade from another, so only their known values count.
var looseKindNames = []string{"status", "quotetype"}

// tellingNames are those of fields that say what a row is.
var tellingNames = map[part][]string{
	partKind: append([]string{"type", "action", "event", "eventtype", "msgtype", "messagetype", "recordtype", "updatetype", "kind", "ticktype",
		"entrytype", "mdentrytype", "ev"}, looseKindNames...),
	partSide: {"side", "takerside", "aggressor", "aggressorside", "direction", "buysell"},
}

// The ranks of names.
const (
	usual = iota + 1
	lessUsual
)

// A meaning is what a name usually holds. The zero value is that of an unknown name.
type meaning struct {
	part part
	rank int
}

var meanings = func() map[string]meaning {
	all := map[string]meaning{}
	for p := range parts {
		for i, names := range [][]string{usualNames[p], lessUsualNames[p]} {
			for _, name := range names {
				all[name] = meaning{p, usual + i}
			}
		}
	}
	for p, names := range tellingNames {
		for _, name := range names {
			all[name] = meaning{part: p}
		}
	}
	return all
}()

func (m meaning) tells() bool { return m.part > parts }

func usualOf(column string) meaning {
	for i := range len(column) {
		if c := column[i]; c < 'a' || c > 'z' { // most names of entries need no folding
			name, _ := splitNote(column)
			return meanings[fold(name)]
		}
	}
	return meanings[column]
}

// timeLike matches names such as "Local time", ts_recv and created_at.
var timeLike = regexp.MustCompile(`(?i)^(time|date|ts_)|(time|timestamp|date|_ts|_at)$`)

// splitNote separates "Time (UTC)" or "Date[G]" into the name and the note.
func splitNote(column string) (name, note string) {
	if i := strings.IndexAny(column, "(["); i > 0 {
		return column[:i], column[i:]
	}
	return column, ""
}

// fold keeps a name's letters and digits, in lower case.
func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}

// hintsAtZone reports whether a column's name has a note, as in "Time (ET)",
// that does not stand for UTC.
func hintsAtZone(column string) bool {
	_, note := splitNote(column)
	return !slices.Contains([]string{"", "g", "gmt", "utc"}, fold(note))
}

// A header holds the names of a table's columns. Its methods return column
// numbers from 1, and 0 for none.
type header []string

// nameOf returns the name of a column, from 0, or its number if none has a name.
func (h header) nameOf(i int) string {
	if h[i] == "" && slices.Max(h) == "" {
		return strconv.Itoa(i + 1)
	}
	return h[i]
}

// usual finds the column that has one of p's usual names, of no more than some rank.
func (h header) usual(p part, most int) (column int, err error) {
	if len(usualNames[p]) == 0 {
		return 0, nil
	}
	flag := "--fields time=Date+Time"
	if p != partDate {
		flag = "--fields " + targets[p] + "=NAME"
	}
	for rank := usual; rank <= most && column == 0 && err == nil; rank++ {
		column, err = h.only(usualNames[p][0], flag, func(column string) bool { return usualOf(column) == meaning{p, rank} })
	}
	return column, err
}

// named finds a column by its exact name, by its number, or by its name in
// another letter case or punctuation.
func (h header) named(name string) (int, error) {
	const flag = "the column's number in --fields or --where"
	if slices.Contains(h, name) {
		return h.only("one meant", flag, func(column string) bool { return column == name })
	}
	if n, err := strconv.Atoi(name); err == nil && 0 < n && n <= len(h) {
		return n, nil
	}
	folded := fold(name)
	return h.only("one meant", flag, func(column string) bool { return folded != "" && fold(column) == folded })
}

// only finds the column that matches, and refuses to choose between two.
func (h header) only(what, flag string, match func(column string) bool) (int, error) {
	found := 0
	for i, column := range h {
		if !match(column) {
			continue
		}
		if found != 0 {
			return 0, unsettled(flag, "column %d (%.64q) or %d (%.64q) could be the %s", found, h[found-1], i+1, column, what)
		}
		found = i + 1
	}
	return found, nil
}

// locate gives f its column. A dotted name that is not a column's own name
// reaches into the column of its first step.
func (h header) locate(f *field) (err error) {
	if f.column, err = h.named(f.name); f.column != 0 || err != nil || f.path == "" {
		f.path = ""
		return err
	}
	f.column, err = h.named(f.root)
	return err
}
