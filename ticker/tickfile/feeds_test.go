package tickfile

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/klauspost/compress/zstd"

	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/mapping"
)

const (
	object1 = `{"time":1710513002,"symbol":"BBCA","price":9875.5,"size":1600}`
	object2 = `{"time":1710513003.25,"symbol":"TLKM","price":-13.7,"size":700,"note":"]}\"[{"}`
)

func flagged(t testing.TB, f mapping.Flags) Options {
	t.Helper()
	s, err := f.Parse()
	if err != nil {
		t.Fatal(err)
	}
	return Options{Mapping: s}
}

func TestShapes(t *testing.T) {
	packer, _ := zstd.NewWriter(nil)
	numbered := mapping.Flags{Fields: "time=1,symbol=2,price=3,size=4"}
	for name, c := range map[string]struct {
		text  string
		flags mapping.Flags
	}{
		"zstd":             {text: string(packer.EncodeAll([]byte(row2), packer.EncodeAll([]byte(header+row1), nil)))},
		"one array":        {text: "[" + object1 + "," + object2 + "]"},
		"an indented one":  {text: strings.NewReplacer(`{"t`, "{\r\n  \"t", `,"`, ",\n  \"").Replace("[\n" + object1 + " ,\n" + object2 + "\n]\n")},
		"an array a line":  {text: "[]\n[" + object1 + "]\n" + object2},
		"arrays as rows":   {flags: numbered, text: `[1710513002,"BBCA","9875.5",1600]` + "\n" + `[[1710513003250,"TLKM",-13.7,700]]`},
		"a title in []":    {text: "[2024 trades]\n" + clean},
		"joined with BOMs": {text: bom + header + row1 + bom + "Title\nsize;price;symbol;time\n700;-13.7;TLKM;1710513003250"},
		"joined uncleanly": {text: bom + header + strings.TrimSpace(row1) + bom + header + row2},
		"cells of lines":   {text: "time,symbol,price,size,\"a\nnote\"\n" + strings.Replace(row1, "\n", ",\"a\r\n\r\n\"\"b\"\",\n\"\n", 1) + strings.Replace(row2, "\n", ",\n", 1)},
		"each":             {flags: mapping.Flags{Each: "data"}, text: `{"op":"hello"}` + "\n" + `{"symbol":"BBCA","data":[{"time":1710513002,"price":9875.5,"size":1600},` + object2 + `]}` + "\n" + `{"data":[]}`},
		"each, indented":   {flags: mapping.Flags{Each: "result.list"}, text: "{\n\"result\": {\"list\": [\n" + object1 + ",\n" + object2 + "]}\n}"},
		"each, nested": {
			flags: mapping.Flags{Each: "events.trades", Where: "type=update"},
			text:  `{"events":[{"type":"update","trades":[` + object1 + `]},{"trades":[` + object1 + `]},{"type":"update","trades":[` + object2 + `]}]}`,
		},
	} {
		for _, in := range []io.Reader{strings.NewReader(c.text), iotest.OneByteReader(strings.NewReader(c.text))} {
			o := flagged(t, c.flags)
			o.Stdin = in
			if got, _, err := read(o, "-"); err != nil || got != row1+row2 {
				t.Errorf("%s: got %q, %v", name, got, err)
			}
		}
	}
}

func TestALongArrayIsStreamedAndACutOneIsAnError(t *testing.T) {
	const rows = 30_000
	text := "[" + strings.Repeat(object1+",\n", rows) + object1[:20]
	_, counts, err := readText(Options{SkipBad: true}, strings.ReplaceAll(text, "\n", ""))
	wantError(t, err, "stdin:1: the JSON ends before")
	if counts.Ticks != rows {
		t.Errorf("got %+v", counts)
	}
	_, _, err = readText(Options{}, text)
	wantError(t, err, fmt.Sprintf("stdin:%d:", rows+1))
}

func TestACutLineSpoilsNoOtherRow(t *testing.T) {
	for _, text := range []string{
		object1 + "\n{\n" + object2,
		"[" + object1 + `,{"sym` + "\n[" + object2 + "]",
		"[" + object1 + `,{"symbol":"X",` + "\n[" + object2 + "]",
	} {
		if got, counts, err := readText(Options{SkipBad: true}, text); err != nil || got != row1+row2 || counts.Bad != 1 {
			t.Errorf("%q: got %q, %+v, %v", text, got, counts, err)
		}
	}
}

func TestNewestFirstGivesWhatOldestFirstGives(t *testing.T) {
	var rows []string
	for i := range 40_000 { // several blocks
		rows = append(rows, fmt.Sprintf("%d,S%d,%d.5,%d\n", 1710513002+i/20, i%7, i, i))
	}
	want, _, _ := readText(Options{}, header+strings.Join(rows, ""))
	slices.Reverse(rows)
	path := save(t, "newest.csv", header+strings.Join(rows, ""))
	if got, counts, err := read(Options{}, path); err != nil || got != want || counts.Ticks != 40_000 {
		t.Errorf("the ticks differ: %+v, %v", counts, err)
	}
	if got, _, _ := read(Options{RowOrder: oldestFirst}, path); got == want {
		t.Error("--row-order is of no effect")
	}
}

func TestOtherFormatsAreNamed(t *testing.T) {
	tar := strings.Repeat("\x00", 257) + "ustar\x0000"
	for want, content := range map[string]string{
		"duckdb": "PAR1\x15", "xz -dc": "\xfd7zXZ\x00\x00", "bzip2 -dc": "BZh91AY&SY", "tar -xf": gzipped(t, tar),
		"spreadsheet": zipped(t, "", "xl/workbook.xml"), "soffice": "\xd0\xcf\x11\xe0\xa1",
	} {
		_, _, err := read(Options{}, save(t, "ticks", content))
		wantError(t, err, want)
	}
}

// An entry is names and values in turn.
type entry []string

func readEntry(spec *mapping.Spec, e entry, to Sink) error {
	return NewEntryReader(spec).Read(mapping.Entry{Fields: e}, to)
}

type sink struct {
	ticks string
	ids   []string
	bad   []entry
	cause error
}

func (s *sink) Tick(t *ticker.Tick) {
	s.ticks, s.ids = s.ticks+fmt.Sprintf("%s %v;", t.Symbol, t.Price), append(s.ids, t.EventID)
}

func (s *sink) BadRow(cause error, fields ...string) { s.bad, s.cause = append(s.bad, fields), cause }
func (*sink) Warn(string)                            {}

// A bad row has a price with 19 digits, which a scale mends.
func TestAnEntrysBadRowCanBeReadAlone(t *testing.T) {
	const big = "1000000000000000000"
	for name, c := range map[string]struct {
		flags mapping.Flags
		entry entry
	}{
		"CSV":       {entry: entry{"symbol", "X", "ticks", "Title\nprice\n1\n" + big + "\n2"}},
		"numbered":  {mapping.Flags{Fields: "symbol=1,price=2"}, entry{"ticks", "X;1\nX;" + big + "\nX;2"}},
		"JSON":      {entry: entry{"symbol", "X", "ticks", `[{"price":1},{` + "\n" + `"price":` + big + `,` + "\n" + `"a":1},{"price":2}]`}},
		"arrays":    {mapping.Flags{Fields: "symbol=1,price=2"}, entry{"ticks", `[["X",1],["X",` + big + `],["X",2]]`}},
		"each":      {mapping.Flags{Each: "a.b"}, entry{"ticks", `{"a":{"symbol":"X","b":[{"price":1},{"price":` + big + `},{"price":2}]}}`}},
		"a sibling": {mapping.Flags{Each: "m.d", Fields: "symbol=m.arg.id,event_id=seq"}, entry{"seq", "7", "m", `{"arg":{"id":"X"},"d":[{"px":1},{"px":` + big + `},{"px":2}]}`}},
		"a field":   {mapping.Flags{Each: "data", Fields: "price=data.p"}, entry{"symbol", "X", "data", `[{"p":1},{"p":` + big + `},{"p":2}]`}},
	} {
		var first, again sink
		spec := flagged(t, c.flags).Mapping
		if err := readEntry(&spec, c.entry, &first); err != nil || first.ticks != "X 1;X 2;" || len(first.bad) != 1 {
			t.Fatalf("%s: got %+v, %v", name, first, err)
		}
		c.flags.PriceScale = "1e-18"
		spec = flagged(t, c.flags).Mapping
		if err := readEntry(&spec, first.bad[0], &again); err != nil || again.ticks != "X 1;" || len(again.bad) > 0 {
			t.Fatalf("%s: %q gave %+v, %v", name, first.bad[0], again, err)
		}
		if ids := strings.Join(slices.Concat(first.ids, again.ids), ""); ids != "" && ids != "77#27#1" {
			t.Errorf("%s: the event IDs are %q and %q", name, first.ids, again.ids)
		}
	}
}

func TestNoRowOfAnEntryIsDroppedUnseen(t *testing.T) {
	for text, fields := range map[string]string{
		"symbol,price\nX,\nX,1":          "",
		"symbol,price\nX,\"1,234\"\nX,1": "",
		"X,2\nX,1,5":                     "symbol=1,price=2,size=3",
		`{"symbol":"X","price":2}` + "\n" + `{"symbol":"X","price":1,"q":1}`: "size=q",
	} {
		var got sink
		if err := readEntry(new(mapped(t, fields, "")), entry{"ticks", text}, &got); err != nil || got.ticks != "X 1;" || len(got.bad) != 1 {
			t.Errorf("%q: got %+v, %v", text, got, err)
		}
	}
}

func TestEntriesThatAreNotMany(t *testing.T) {
	for _, c := range []struct {
		entry     entry
		want, err string
	}{
		{entry: entry{"symbol", "X", "price", "1", "ticks", "17"}, want: "X 1;"},
		{entry: entry{"symbol", "X", "last", "1", "ticks", "up"}, want: "X 1;"},
		{entry: entry{"ticks", " "}},
		{entry: entry{"ticks", "a,b\n1,2"}, err: "no column is known to hold the price"},
		{entry: entry{"ticks", `{"symbol":"X","p":1}`}, err: "the keys are"},
		{entry: entry{"ticks", "[" + object1}, err: "ends before"},
		{entry: entry{"ticks", strings.Repeat("\n", maxTicks+1)}, err: "the limit is 8 MiB"},
	} {
		var got sink
		if err := readEntry(new(mapping.Spec), c.entry, &got); got.ticks != c.want || c.err == "" && err != nil {
			t.Errorf("%.80q: got %q, %v", c.entry, got.ticks, err)
		} else if c.err != "" {
			wantError(t, err, c.err)
		}
	}
}

// How a text is cut into reads must make no difference, and an entry must end too.
func FuzzShapes(f *testing.F) {
	f.Add("[\n"+object1+",\n"+object2+"]\n", "")
	f.Add(`{"symbol":"X","a":[{"b":[{"price":1},[2],3]}]}`, "a.b")
	f.Add(bom+"symbol,price,n\r\nX,1,\"a\nb\"\rX,\"2\n"+bom+"price;symbol\n3;Y", "")
	f.Fuzz(func(t *testing.T, text, each string) {
		spec, err := mapping.Flags{Each: each}.Parse()
		if err != nil {
			return
		}
		_ = readEntry(&spec, entry{"ticks", text}, new(sink))
		_ = readEntry(&spec, entry{"a", text}, new(sink))
		o := Options{Mapping: spec, SkipBad: true, RowOrder: oldestFirst}
		whole, _, wholeErr := readText(o, text)
		o.Stdin = iotest.OneByteReader(strings.NewReader(text))
		// More of a whole text is looked over for keys, so it can be refused sooner.
		if pieces, _, err := read(o, "-"); wholeErr == nil && err == nil && pieces != whole && !strings.ContainsAny(text, "{[") {
			t.Errorf("got %q whole, and %q in pieces", whole, pieces)
		}
	})
}
