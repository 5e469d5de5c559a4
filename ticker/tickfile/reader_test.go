package tickfile

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/mapping"
)

const (
	header = "time,symbol,price,size\n"
	row1   = "2024-03-15T14:30:02Z,BBCA,9875.5,1600\n"
	row2   = "2024-03-15T14:30:03.25Z,TLKM,-13.7,700\n"
	clean  = header + row1 + row2
)

func mapped(t testing.TB, fields, where string) mapping.Spec {
	t.Helper()
	s, err := mapping.Flags{Fields: fields, Where: where}.Parse()
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// A tally is Counts with the ticks.
type tally struct{ Ticks, NoPrice, Markers, Filtered, Bad int64 }

// read returns the rows that a Writer makes of the ticks before the first error.
func read(o Options, paths ...string) (rows string, counts tally, err error) {
	r, err := Open(context.Background(), paths, o)
	if err != nil {
		return "", tally{}, err
	}
	var out strings.Builder
	w := NewWriter(&out)
	var tick ticker.Tick
	for err == nil {
		if err = r.Next(&tick); err == nil {
			err, counts.Ticks = w.Write(&tick), counts.Ticks+1
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	err = errors.Join(err, w.Flush(), r.Close())
	c := r.Counts()
	return strings.TrimPrefix(out.String(), header), tally{counts.Ticks, c.NoPrice, c.Markers, c.Filtered, c.Bad}, err
}

func readText(o Options, text string) (string, tally, error) {
	o.Stdin = strings.NewReader(text)
	return read(o, "-")
}

func save(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func wantError(t *testing.T, err error, pieces ...string) {
	t.Helper()
	for _, want := range pieces {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error = %v, want one with %q", err, want)
		}
	}
}

func TestLayouts(t *testing.T) {
	jakarta := time.FixedZone("WIB", 7*3600)
	for name, c := range map[string]struct {
		text string
		o    Options
	}{
		"clean":            {text: clean},
		"CRLF":             {text: strings.ReplaceAll(clean, "\n", "\r\n")},
		"CR":               {text: strings.ReplaceAll(clean, "\n", "\r")},
		"no last line end": {text: strings.TrimSpace(clean)},
		"BOM":              {text: "\ufeff" + clean},
		"UTF-16":           {text: "\xff\xfe" + strings.Join(strings.Split(clean, ""), "\x00") + "\x00"},
		"tabs":             {text: strings.ReplaceAll(clean, ",", "\t")},
		"pipes":            {text: strings.ReplaceAll(clean, ",", " | ")},
		"last separator":   {text: strings.ReplaceAll(clean, "\n", ",\n")},
		"empty rows":       {text: "\n" + header + " \n" + row1 + ",,,\n" + row2 + "\n\n"},
		"title":            {text: "sep=,\nTrades; \"all\" boards\nRows,2\n\n" + clean},
		"joined files":     {text: header + row1 + header + row2},
		"padded symbol":    {text: header + row1 + strings.Replace(row2, "TLKM", " TLKM ", 1)},
		"other names": {text: `"#RIC", "Trade Price (IDR)", "QTY", "Date[G]", "Time[G]"
  "BBCA" , "9,875.5", "1,600", 15-MAR-2024, 14:30:02
  "TLKM" , -1.37e1, 700.0, 15-MAR-2024, 14:30:03.250`},
		"decimal commas": {o: Options{Zone: jakarta}, text: `<TICKER>;<DATE>;<TIME>;<LAST>;<VOL>
			BBCA;15.03.2024;213002;9.875,5;1.600
			TLKM;15.03.2024;213003,25;-13,7;700`},
		"a date beside a whole time": {text: `date,timestamp,symbol,price,size
			2024-03-16,1710513002000,BBCA,9875.5,1600
			2024-03-16,1710513003250,TLKM,-13.7,700`},
		"no header": {o: Options{Mapping: mapped(t, "time=1,symbol=2,price=3,size=4", "")}, text: row1 + row2},
		"numbers and a header": {
			o:    Options{Mapping: mapped(t, "time=1,symbol=2,price=3,size=4", "")},
			text: "waktu,kode,harga,lot\n" + row1 + row2,
		},
		"names and numbers": {
			o:    Options{Mapping: mapped(t, "time=WAKTU,symbol=kode,price=3", "")},
			text: "waktu,kode,harga,size\n" + row1 + row2,
		},
		"JSON lines": {text: `{"event":"hello"}
			{"time":1710513002,"symbol":"BBCA","price":9875.5,"size":1600}
			{"size":"700","price":"-13.7","symbol":"TL\u004bM","time":"2024-03-15T14:30:03.25Z","note":null}`},
		"nested JSON": {o: Options{Mapping: mapped(t, "symbol=d.s,price=d.p,size=d.q,time=T", "e=trade")}, text: `
			{"e":"trade","t":1,"T":1710513002000,"d":{"s":"BBCA","p":9875.5,"q":1600}}
			{"e":"order","t":2,"T":1710513002000,"d":{"s":"BBCA","p":1,"q":1}}
			{"e":"trade","t":3,"T":1710513003250,"d":{"s":"TLKM","p":-13.7,"q":700}}`},
	} {
		if got, _, err := readText(c.o, c.text); err != nil || got != row1+row2 {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

// A flag must settle each of these, and --skip-bad must not.
func TestUnsettled(t *testing.T) {
	fields := func(text string) Options { return Options{Mapping: mapped(t, text, "")} }
	for _, c := range []struct {
		text, place, flag string
		before, after     Options
		want              string
	}{
		{text: "symbol,price,last\nX,1,2", place: `stdin:1: column 2 ("price") or 3 ("last")`, flag: "--fields price=NAME", after: fields("price=last"), want: ",X,2,0\n"},
		{text: "symbol,price,price\nX,1,2", place: "stdin:1:", flag: "number in --fields", before: fields("price=price"), after: fields("price=2"), want: ",X,1,0\n"},
		{text: "symbol,price,size,volume\nX,1,2,3", place: "stdin:1:", flag: "--fields size=NAME", after: fields("size=none"), want: ",X,1,0\n"},
		{text: "symbol,price,created_at\nX,1,20240305", place: "stdin:1:", flag: "--fields time=NAME", after: fields("time=3"), want: "2024-03-05T00:00:00Z,X,1,0\n"},
		{text: "id,price\nX,1", place: `stdin:2: none of the columns "id,price"`, flag: "--symbol", after: Options{Symbol: "Y"}, want: ",Y,1,0\n"},
		{text: "Title\nsymbol,harga\nX,1", place: "stdin:2: no column", flag: "--fields price=NAME", after: fields("price=harga"), want: ",X,1,0\n"},
		{text: "symbol,price,qty\nX,1,2", place: `stdin:1: --fields: there is no column "qtty"`, flag: "symbol,price,qty", before: fields("size=qtty"), want: ",X,1,2\n"},
		{text: "symbol;price\nX;1,234", place: "stdin:2:", flag: "--decimal", after: Options{Decimal: "comma"}, want: ",X,1.234,0\n"},
		{text: "date,symbol,price\n01/02/2024,X,1", place: "stdin:2:", flag: "--date-order dmy or mdy; the row is `01/02/2024,X,1`", after: Options{DateOrder: "dmy"}, want: "2024-02-01T00:00:00Z,X,1,0\n"},
		{text: "Time (ET),symbol,price\n2024-02-01 09:30,X,1", place: "stdin:2:", flag: "--input-tz", after: Options{Zone: time.FixedZone("", -5*3600)}, want: "2024-02-01T14:30:00Z,X,1,0\n"},
		{
			text: "symbol,price\nX,1\nY,2", place: "stdin:3:", flag: "symbol=none",
			before: Options{Symbol: "X"}, after: Options{Symbol: "X", Mapping: mapped(t, "symbol=none", "")}, want: ",X,1,0\n,X,2,0\n",
		},
		{
			text: `{"symbol":"X","price":1}` + "\n" + `{"symbol":"X","trade_price":2}`, place: "stdin:1:", flag: "--fields price=NAME",
			after: fields("price=trade_price"), want: ",X,2,0\n",
		},
		{text: `{"symbol":"X","price":1,"qty":2}`, place: "stdin:1:", flag: `no column "qtty"`, before: fields("size=qtty"), want: ",X,1,2\n"},
	} {
		t.Run(c.flag, func(t *testing.T) {
			c.before.SkipBad = true
			_, _, err := readText(c.before, c.text)
			wantError(t, err, c.place, c.flag)
			if got, _, err := readText(c.after, c.text); err != nil || got != c.want {
				t.Errorf("settled: got %q, %v, want %q", got, err, c.want)
			}
		})
	}
}

func TestBadRows(t *testing.T) {
	const object = `{"time":"2024-03-15T14:30:02Z","symbol":"BBCA","price":9875.5,"size":1600}` + "\n"
	for _, c := range []struct{ above, bad, cause string }{
		{header + row1, "2024-03-15T14:30:02Z,BBCA,98", "expected 4 columns, found 3"},
		{header + row1, "2024-03-15T14:30:02Z,BBCA,9,875,1", "expected 4 columns, found 5"},
		{header + row1, `2024-03-15T14:30:02Z,"BBCA,1,1`, "column 2: the quote is not closed"},
		{header + row1, `2024-03-15T14:30:02Z,BBCA,"1"5,1`, "column 3: text follows the closing quote"},
		{header + row1, "2024-03-15T14:30:02Z,BBCA,n/a,1", `field "price": "n/a"`},
		{header + row1, "2024-03-15T14:30:02Z,BBCA,1,-1", "negative"},
		{header + row1, "2024-03-15T14:30:02Z,,1,1", "no symbol"},
		{header + row1, "2024-03-15T14:30:02Z,caf\xe9,1,1", "not printable UTF-8"},
		{header + row1, ",Total,1,1", "no time"},
		{header + row1, strings.Repeat("x", 5000) + ",BBCA,1,1", "is not a time"},
		{"\n" + object, `{"symbol":"BBCA","price":98`, "not a whole JSON object"},
		{"\n" + object, `17`, "not a whole JSON object"},
		{"\n" + object, `{"` + strings.Repeat("k", maxKeyLen+1) + `":1}`, "over the limit"},
	} {
		t.Run(c.cause, func(t *testing.T) {
			text := c.above + "\r\n" + c.bad + "\n" + c.above
			got, _, err := readText(Options{}, text)
			wantError(t, err, "stdin:4: ", c.cause, "--skip-bad")
			if got != row1 || len(fmt.Sprint(err)) > 400 {
				t.Errorf("got %q before the error %v", got, err)
			}
			got, counts, err := readText(Options{SkipBad: true}, text)
			if err != nil || got != row1+row1 || counts != (tally{Ticks: 2, Bad: 1}) {
				t.Errorf("skipping: got %q, %+v, %v", got, counts, err)
			}
		})
	}
}

func TestCounts(t *testing.T) {
	o := Options{Mapping: mapped(t, "", "type=Trade"), SkipBad: true}
	_, got, err := readText(o, "Type,Symbol,Price\nTrade,X,1\nQuote,X,?\nQuote,X,1\nQuote,X,\nTrade,X,\nTrade,,\nTrade,X,?\n,,\n")
	if want := (tally{Ticks: 1, NoPrice: 2, Filtered: 3, Bad: 1}); err != nil || got != want {
		t.Errorf("got %+v, %v, want %+v", got, err, want)
	}
}

func TestNoTicks(t *testing.T) {
	for _, c := range []struct {
		text, want string
		o          Options
	}{
		{text: " \n", want: "the file is empty"},
		{text: header, want: "no rows below the header"},
		{text: "bid,last\n1,\n", want: "no row has a price"},
		{text: clean, want: "no row matches --where", o: Options{Mapping: mapped(t, "", "symbol=bbca")}},
		{text: "symbol,price\nX,?\nX,!\n", want: `bad rows: 2, the first at line 2: field "price": "?"`, o: Options{SkipBad: true}},
		{text: `{"s":"X","p":1}`, want: "the keys are `s,p`"},
		{text: `{"data":[{"p":1}]}`, want: `--each "data"`},
		{text: strings.Repeat("note\n", maxPreamble+1) + clean, want: "stdin:1: no column is known to hold the price"},
	} {
		_, _, err := readText(c.o, c.text)
		wantError(t, err, c.want)
	}
}

func TestAFileWithOnlyAHeaderIsPassedOverAmongOthers(t *testing.T) {
	holiday := save(t, "holiday.csv", header)
	if rows, _, err := read(Options{}, holiday, save(t, "a.csv", clean)); err != nil || rows != row1+row2 {
		t.Errorf("got %q, %v", rows, err)
	}
	_, _, err := read(Options{}, holiday, save(t, "sunday.csv", header))
	wantError(t, err, "sunday.csv", "no rows below the header")
}

func TestOpenRefuses(t *testing.T) {
	path := save(t, "a.csv", clean)
	for want, c := range map[string]struct {
		paths []string
		o     Options
	}{
		"0 files":           {},
		"1001 files":        {paths: make([]string, maxFiles+1)},
		"given twice":       {paths: []string{"-", path, "-"}},
		"no standard input": {paths: []string{"-"}},
		"absent.csv":        {paths: []string{path, filepath.Join(t.TempDir(), "absent.csv")}},
		"--date-order":      {[]string{path}, Options{DateOrder: "us"}},
		"--decimal":         {[]string{path}, Options{Decimal: ","}},
		"--symbol":          {[]string{path}, Options{Symbol: strings.Repeat("X", 1025)}},
	} {
		_, err := Open(context.Background(), c.paths, c.o)
		wantError(t, err, want)
	}
}

func TestMerge(t *testing.T) {
	file := func(symbol string, seconds ...int) string {
		text := "time,symbol,price\n"
		for i, second := range seconds {
			text += fmt.Sprintf("2024-03-15T14:30:%02dZ,%s%d,1\n", second, symbol, i)
		}
		return save(t, symbol, text)
	}
	symbols := func(rows string) (all string) {
		for row := range strings.Lines(rows) {
			all += strings.Split(row, ",")[1] + " "
		}
		return all
	}
	a, b, c := file("a", 2, 2, 5, 1), file("b", 1, 2, 9), file("c", 2, 3)
	rows, counts, err := read(Options{}, a, b, c)
	if want := "b0 a0 a1 b1 c0 c1 a2 a3 b2 "; err != nil || symbols(rows) != want || counts.Ticks != 9 {
		t.Errorf("got %q, %+v, %v, want %q", symbols(rows), counts, err, want)
	}

	broken := file("d", 3, 99)
	rows, _, err = read(Options{}, a, broken)
	wantError(t, err, broken+":3: ")
	if want := "a0 a1 d0 "; symbols(rows) != want {
		t.Errorf("got %q before the bad row, want %q", symbols(rows), want)
	}
}

func TestNextRepeatsItsError(t *testing.T) {
	r, err := Open(context.Background(), []string{"-"}, Options{Stdin: strings.NewReader(header + row1 + "bad\n" + row2)})
	if err != nil {
		t.Fatal(err)
	}
	var tick ticker.Tick
	if err := r.Next(&tick); err != nil {
		t.Fatal(err)
	}
	wantError(t, r.Next(&tick), "stdin:3:")
	wantError(t, r.Next(&tick), "stdin:3:")
}

func FuzzRead(f *testing.F) {
	f.Add(clean)
	f.Add("Date;Time;Ticker;Last\r15.03.2024;2:30 PM;X;1.234,5")
	f.Add(`{"ts":1.710513002E9,"sym":"X","px":"1"}`)
	f.Fuzz(func(t *testing.T, text string) {
		rows, counts, _ := readText(Options{SkipBad: true}, text)
		if got := int64(strings.Count(rows, "\n")); got != counts.Ticks {
			t.Errorf("%d rows for %+v", got, counts)
		}
	})
}

func BenchmarkRead(b *testing.B) {
	for _, c := range []struct{ name, header, row string }{
		{"CSV", header, "2024-03-15T14:30:02.123456Z,BBCA,9875.5,1600\n"},
		{"CSV wide", "exchange,symbol,timestamp,local_timestamp,id,side,price,amount\n", "futures,BTCUSDT,1710513002123456,1710513002123999,42000000,buy,68000.19,0.132\n"},
		{"CSV quoted", header, `"2024-03-15T14:30:02.123456Z","BBCA",9875.5,3.844E-5` + "\r\n"},
		{"CSV semicolons", "<TICKER>;<DATE>;<TIME>;<LAST>;<VOL>\r\n", "BBCA;20240315;143002;9875,5;1600\r\n"},
		{"JSON lines", "", `{"time":"2024-03-15T14:30:02.123456Z","symbol":"BBCA","price":9875.5,"size":1600}` + "\n"},
	} {
		b.Run(c.name, func(b *testing.B) {
			rows := &endless{block: bytes.Repeat([]byte(c.row), 1000)}
			r, err := Open(context.Background(), []string{"-"}, Options{Stdin: io.MultiReader(strings.NewReader(c.header), rows)})
			var tick ticker.Tick
			for err == nil && b.Loop() {
				err = r.Next(&tick)
			}
			if err != nil {
				b.Fatal(err)
			}
			b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "rows/s")
		})
	}
}

// endless repeats a block for ever.
type endless struct {
	block []byte
	read  int
}

func (e *endless) Read(p []byte) (int, error) {
	n := copy(p, e.block[e.read%len(e.block):])
	e.read += n
	return n, nil
}
