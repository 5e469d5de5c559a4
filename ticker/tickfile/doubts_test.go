package tickfile

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ticklane/ticklane/ticker/mapping"
)

// ticksAt returns a file with a tick of X at each of some seconds after 14:30, whose price is its number from 1.
func ticksAt(seconds ...int) string {
	text := header
	for i, second := range seconds {
		text += fmt.Sprintf("%d,X,%d,1\n", 1710513000+second, i+1)
	}
	return text
}

// column returns one of the rows that read has made.
func column(rows string, i int) string {
	var cells []string
	for row := range strings.Lines(rows) {
		cells = append(cells, strings.Split(strings.TrimSpace(row), ",")[i])
	}
	return strings.Join(cells, " ")
}

func sized(name string, sizes ...int) string {
	text := "time,symbol,price," + name + "\n"
	for _, size := range sizes {
		text += fmt.Sprintf("1710513000,X,1,%d\n", size)
	}
	return text
}

func withKinds(kinds ...string) string {
	return "symbol,price,type\nX,1," + strings.Join(kinds, "\nX,1,")
}

var advised = regexp.MustCompile(`--([a-z-]+) ('[^']*'|\S+)`)

// follow returns the options that one piece of advice gives.
func follow(t *testing.T, given mapping.Flags, name, value string) Options {
	t.Helper()
	order, value := "", strings.Trim(value, "'")
	*map[string]*string{
		"fields": &given.Fields, "where": &given.Where, "assume": &given.Assume, "symbol-case": &given.SymbolCase,
		"price-scale": &given.PriceScale, "row-order": &order,
	}[name] = value
	o := flagged(t, given)
	o.RowOrder = order
	return o
}

func TestEachReadingOfADoubtSettlesIt(t *testing.T) {
	const minute, day = 60, 86400
	for name, c := range map[string]struct {
		text   string
		flags  mapping.Flags
		line   int
		column int      // of the rows that are compared: 0 time, 1 symbol, 2 price, 3 size
		want   []string // for each reading
	}{
		"a size":              {text: "time,id,price,lots\n20240305,X,1,7", flags: mapping.Flags{Fields: "symbol=id"}, line: 2, column: 3, want: []string{"7", "7", "0"}},
		"a size inside JSON":  {text: `{"time":20240305,"d":{"s":"X","p":1,"q":7}}`, flags: mapping.Flags{Fields: "symbol=d.s,price=d.p"}, line: 1, column: 3, want: []string{"7", "7", "0"}},
		"a time":              {text: "symbol,price,size,when\nX,1,2,20240305", line: 2, want: []string{"2024-03-05T00:00:00Z", ""}},
		"unknown kinds":       {text: "symbol,price,type\nX,1,A\nX,2,E", line: 3, column: 2, want: []string{"1", "2", "1 2"}},
		"a cancel":            {text: "symbol,price,type\nX,1,buy\nX,2,sell\nX,3,Cancelled", line: 4, column: 2, want: []string{"1 2", "1 2 3"}},
		"half a filter":       {text: "symbol,price,type\nX,1,TRADE\nX,2,BID\nX,3,ASK", flags: mapping.Flags{Where: "type!=BID"}, line: 4, column: 2, want: []string{"1", "1 3"}},
		"a bid inside JSON":   {text: `{"symbol":"X","d":{"type":"trade","p":1}}` + "\n" + `{"symbol":"X","d":{"type":"bid","p":2}}`, flags: mapping.Flags{Fields: "price=d.p"}, line: 2, column: 2, want: []string{"1", "1 2"}},
		"a zero":              {text: "symbol,px\nX,1\nX,0.0", line: 3, column: 2, want: []string{"1", "1 0"}},
		"two cases":           {text: "symbol,price\nX,1\nx,1", line: 3, column: 1, want: []string{"X X", "X x"}},
		"a last dot":          {text: "symbol,price\nX,1\nX.,1", line: 3, column: 1, want: []string{"X X."}},
		"stray quotes":        {text: "symbol,price,note\nX,1,\"a\nX,2,b\"\nX,3,", line: 2, column: 2, want: []string{"1 2 3", "1 3"}},
		"a scaled price":      {text: "symbol,price\nX,4800.25", flags: mapping.Flags{PriceScale: "0.01"}, line: 2, column: 2, want: []string{"4800.25", "48.0025"}},
		"a scaled round one":  {text: "symbol,price\nX,4800.000000000", flags: mapping.Flags{PriceScale: "0.01"}, line: 2, column: 2, want: []string{"4800", "48"}},
		"a running volume":    {text: sized("Volume", 10, 11, 12, 13, 14, 15, 16), line: 3, column: 3, want: []string{"10 11 12 13 14 15 16", "10 11 12 13 14 15 16"}},
		"one row ahead":       {text: ticksAt(0, day, minute, 61, 62, 63, 64), line: 3, column: 2, want: []string{"1 3 4 5 6 7", "1 3 4 5 6 7", "1 3 4 5 6 7 2", "1 2 3 4 5 6 7"}},
		"a time of day ahead": {text: "date,time,symbol,price\n20240305,14:55:00,X,1\n20240305,14:55:00,Y,2\n" + strings.Repeat("20240305,14:30:00,X,3\n", 5), line: 2, column: 2, want: []string{"2 3 3 3 3 3", "3 3 3 3 3 1 2", "1 2 3 3 3 3 3"}},
		"few ticks a day":     {text: "time,symbol,price\n" + strings.Repeat("20240306,X,2\n20240306,Y,2\n", 2) + "20240305,X,1\n20240305,Y,1\n" + "20240305 10:00,X,1\n20240305 10:00,Y,1\n20240305 11:00,X,1\n", line: 6, column: 2, want: []string{"1 1 1 1 1 2 2 2 2", "2 2 2 2 1 1 1 1 1"}},
		"days out of order":   {text: ticksAt(day, day+1, 0, 1, 2, 3, 4), line: 4, column: 2, want: []string{"3 4 5 6 7 1 2", "1 2 3 4 5 6 7"}},
		"one step back":       {text: ticksAt(1, 0), line: 3, column: 2, want: []string{"2 1", "2 1", "1 2"}},
		"short days, joined":  {text: ticksAt(2, 1, 0, day+2, day+1, day+1, day), line: 3, column: 2, want: []string{"3 2 1 7 6 5 4", "7 6 5 4 3 2 1", "1 2 3 4 5 6 7"}},
		"after a bad row too": {text: "symbol,price\nX,1\nX,?\nx,2", line: 4},
	} {
		t.Run(name, func(t *testing.T) {
			path := save(t, "a.csv", c.text)
			got, _, err := read(flagged(t, c.flags), path)
			wantError(t, err, fmt.Sprintf("a.csv:%d: ", c.line), "; use --")
			if got != "" {
				t.Errorf("%q came before the doubt", got)
			}
			readings := advised.FindAllStringSubmatch(fmt.Sprint(err), -1)
			if c.want != nil && len(readings) != len(c.want) {
				t.Fatalf("want %d readings in: %v", len(c.want), err)
			}
			for i, want := range c.want {
				got, _, err := read(follow(t, c.flags, readings[i][1], readings[i][2]), path)
				if err != nil || column(got, c.column) != want {
					t.Errorf("%s: got %q, %v, want %q", readings[i][0], got, err, want)
				}
			}
		})
	}
}

func TestWhatIsNoDoubt(t *testing.T) {
	for name, c := range map[string]struct {
		text  string
		flags mapping.Flags
	}{
		"sides":                     {text: withKinds("buy", "SELL")},
		"one unknown kind":          {text: withKinds("E", "e")},
		"chosen bids":               {text: withKinds("bid", "ask"), flags: mapping.Flags{Where: "type=bid"}},
		"only words are left":       {text: "symbol,price,venue\nX,1,NYSE"},
		"only zeros":                {text: "symbol,price\nX,0\nX,0"},
		"a spread around zero":      {text: "symbol,price\nX,-1\nX,0\nX,1"},
		"four late ticks":           {text: ticksAt(0, 86400, 60, 61, 62, 63)},
		"a dead letter to be":       {text: ticksAt(0, 1<<31, 60, 61, 62, 63, 64)},
		"jitter":                    {text: ticksAt(0, 5, 3, 8, 6, 9, 7, 12)},
		"sizes that double":         {text: sized("volume", 1, 2, 4, 8, 16, 32, 64, 128)},
		"sizes that count":          {text: sized("size", 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21)},
		"a snapshot that is resent": {text: ticksAt(0, 1, 2, 3, 4, 60, 0, 1, 2, 3, 4), flags: mapping.Flags{Fields: "event_id=time"}},
		"a note of two lines":       {text: "symbol,price,note\nX,1,\"a\nb\""},
		"whole prices to scale":     {text: "symbol,price\nX,4800250.0\nX,4.8e6", flags: mapping.Flags{PriceScale: "1e-3"}},
	} {
		if _, _, err := read(flagged(t, c.flags), save(t, "a.csv", c.text)); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestALaterRowShowsHowAFileIsWritten(t *testing.T) {
	const text = "date;symbol;price;size\n01/02/2024;X;1,234;1\n02/02/2024;X;1,5;1\n13/02/2024;X;2;1\n"
	if got, _, err := read(Options{}, save(t, "a.csv", text)); err != nil || !strings.HasPrefix(got, "2024-02-01T00:00:00Z,X,1.234,1\n") {
		t.Errorf("got %q, %v", got, err)
	}
	_, _, err := read(Options{}, save(t, "a.csv", strings.Replace(text, "13/", "03/", 1)))
	wantError(t, err, "a.csv:2: ", "--date-order")
}

func TestAPipeStopsAtALaterDoubt(t *testing.T) {
	pipe := io.MultiReader(strings.NewReader(header+row1), strings.NewReader(row2+strings.Replace(row2, "TLKM", "tlkm", 1)))
	got, _, err := read(Options{Stdin: pipe}, "-")
	wantError(t, err, "stdin:4: ", "--symbol-case")
	if got != row1+row2 {
		t.Errorf("got %q before it", got)
	}
}

func TestSignsAreSidesOnlyWhereThatIsPlain(t *testing.T) {
	const sides = "symbol,price,side,qty\nX,1,"
	for text, want := range map[string]string{
		sized("amount", 5, -3):                       "5 3",
		sized("size", 5, -3, -2):                     "5 3 2",
		sides + "buy,5\nX,1,Sell,-3":                 "5 3",
		sized("size", 5, -3):                         "",
		sized("size", 5, -1, -1):                     "",
		sized("amount", 5, 3, 5, 3, 5, 3, -3):        "",
		sides + "buy,-5\nX,1,sell,-3":                "",
		sides + "sell,3\nX,1,sell,-3\nX,1,sell,-2\n": "",
	} {
		got, _, err := read(Options{}, save(t, "a.csv", text))
		if want == "" {
			wantError(t, err, "is negative; use --assume signed-sizes")
			got, _, err = read(flagged(t, mapping.Flags{Assume: "signed-sizes"}), save(t, "a.csv", text))
		}
		if sizes := column(got, 3); err != nil || strings.Contains(sizes, "-") || want != "" && sizes != want {
			t.Errorf("%q: got %q, %v", text, got, err)
		}
	}
}

// message returns one with a trade for each pair of a second and a trade's number, which is also its price.
func message(pairs ...int) string {
	var trades []string
	for pair := range slices.Chunk(pairs, 2) {
		trades = append(trades, fmt.Sprintf(`{"symbol":"X","time":%d,"price":%d,"size":1,"id":%[2]d}`, 1710513000+pair[0], pair[1]))
	}
	return "[" + strings.Join(trades, ",") + "]"
}

func TestTheTradesOfAMessageAreTakenByTheirTime(t *testing.T) {
	for name, messages := range map[string][]string{
		"each newest first":  {message(2, 3, 1, 2, 1, 1), message(4, 5, 3, 4)},
		"by their numbers":   {message(1, 3, 1, 2, 1, 1), message(1, 4, 1, 5)},
		"pages that go back": {message(5, 5, 4, 4), message(3, 3, 2, 2), message(1, 1)},
		"and run forward":    {message(4, 4, 5, 5), message(2, 2, 3, 3), message(1, 1)},
	} {
		lists := strings.Join(messages, "\n")
		for each, text := range map[string]string{"": lists, "data": strings.NewReplacer("[", `{"data":[`, "]", "]}").Replace(lists)} {
			o := flagged(t, mapping.Flags{Each: each, Fields: "event_id=id"})
			if got, _, err := read(o, save(t, "a.json", text)); err != nil || column(got, 2) != "1 2 3 4 5" {
				t.Errorf("%s, each %q: got %q, %v", name, each, got, err)
			}
		}
	}
	for _, e := range []entry{{"data", message(2, 3, 1, 2, 1, 1)}, {"ticks", message(2, 3, 1, 2, 1, 1)}, {"ticks", "time,symbol,price\n20240306,X,3\n20240305,X,2\n20240305,X,1"}} {
		var got sink
		spec := flagged(t, mapping.Flags{Each: strings.TrimPrefix(e[0], "ticks")}).Mapping
		if err := readEntry(&spec, e, &got); err != nil || got.ticks != "X 1;X 2;X 3;" {
			t.Errorf("%q: got %q, %v", e, got.ticks, err)
		}
	}
}

func TestAnEntryThatIsNoTrade(t *testing.T) {
	for _, c := range []struct {
		fields     entry
		flags      mapping.Flags
		want, flag string
	}{
		{fields: entry{"price", "0", "size", "0"}},
		{fields: entry{"price", "0", "qty", "0.000"}},
		{fields: entry{"price", "0"}, want: "X 0;"},
		{fields: entry{"price", "0", "size", "1"}, want: "X 0;"},
		{fields: entry{"price", "0", "size", "0"}, flags: mapping.Flags{Assume: "zero-prices"}, want: "X 0;"},
		{fields: entry{"price", "1", "action", "C"}, flag: "--where 'action!=C'"},
		{fields: entry{"price", "1", "EventType", "QUOTE_BID"}, flag: "--where 'EventType!=QUOTE_BID'"},
		{fields: entry{"price", "1", "type", "BID"}, flag: "--where 'type!=BID'"},
		{fields: entry{"price", "1", "action", "cancel"}, flags: mapping.Flags{Where: "price>0"}, flag: "--where 'price>0,action!=cancel'"},
		{fields: entry{"d", `{"p":1,"type":"ask"}`}, flags: mapping.Flags{Fields: "price=d.p"}, flag: "--where 'd.type!=ask'"},
		{fields: entry{"price", "1", "type", "bid"}, flags: mapping.Flags{Assume: "all-trades"}, want: "X 1;"},
		{fields: entry{"price", "1", "side", "bid", "type", "sell"}, want: "X 1;"},
		{fields: entry{"price", "1", "lots", "7"}, want: "X 1;"},
		{fields: entry{"price", "1", "amount", "-2"}, want: "X 1;"},
		{fields: entry{"price", "1", "size", "-2", "side", "sell"}, want: "X 1;"},
		{fields: entry{"price", "1", "amount", "-2", "side", "buy"}, flag: "--assume signed-sizes"},
		{fields: entry{"price", "1.5"}, flags: mapping.Flags{PriceScale: "1e-9"}, flag: "--assume scaled-fractions"},
	} {
		spec, single := flagged(t, c.flags).Mapping, append(entry{"symbol", "X"}, c.fields...)
		object := map[string]string{}
		for pair := range slices.Chunk(single, 2) {
			object[pair[0]] = pair[1]
		}
		packed, _ := json.Marshal(object)
		for _, e := range []entry{single, {"ticks", string(packed)}} {
			var got sink
			err := cmp.Or(readEntry(&spec, e, &got), got.cause)
			if got.ticks != c.want || (err != nil) != (c.flag != "") || !strings.Contains(fmt.Sprint(err), c.flag) {
				t.Errorf("%q: got %q, %v", e, got.ticks, err)
			}
		}
	}
}

func TestTicksPassThroughTheTemporaryFileUnchanged(t *testing.T) {
	var rows []string
	for i := range spoolMemory / 500 {
		rows = append(rows, fmt.Sprintf("2024-03-15T14:30:%02dZ,%s%d,%d.5,%d\n", i/1000, strings.Repeat("S", 900), i%7, i, i))
	}
	want := strings.Join(rows, "")
	slices.Reverse(rows)
	path := save(t, "a.csv", header+strings.Join(rows, ""))
	for _, folder := range []string{t.TempDir(), filepath.Join(path, "none")} {
		t.Setenv("TMPDIR", folder)
		for _, order := range []string{"", byTime} {
			if got, _, err := read(Options{RowOrder: order}, path); err != nil || got != want {
				t.Errorf("order %q in %s: the ticks differ: %v", order, folder, err)
			}
		}
	}
}
