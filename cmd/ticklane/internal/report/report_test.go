package report

import (
	"encoding/json"
	"strings"
	"testing"
)

type pair struct {
	Name  string `json:"name"`
	Price string `json:"price"`
}

func (p pair) Row() []string { return []string{p.Name, p.Price} }

func render(t *testing.T, format Format, rows ...pair) string {
	t.Helper()
	var b strings.Builder
	if err := Write(&b, format, []string{"name", "price"}, rows); err != nil {
		t.Fatal(err)
	}
	return b.String()
}

func TestFormats(t *testing.T) {
	rows := []pair{{"BBCA", "9875"}, {"é,<b>", "-37.63"}, {"none", ""}}
	for format, want := range map[Format]string{
		Table: "NAME    PRICE\nBBCA     9875\né,<b>  -37.63\nnone\n",
		CSV:   "name,price\nBBCA,9875\n\"é,<b>\",-37.63\nnone,\n",
		JSON:  `{"name":"BBCA","price":"9875"}` + "\n" + `{"name":"é,<b>","price":"-37.63"}` + "\n" + `{"name":"none","price":""}` + "\n",
	} {
		if got := render(t, format, rows...); got != want {
			t.Errorf("%s:\n%s\nwant:\n%s", format, got, want)
		}
	}
}

func TestNoFormatSteersATerminal(t *testing.T) {
	const name = "a\x1b[2J\u009b\u202e\x7f\r\n\U000e0001z"
	for _, format := range []Format{Table, CSV, JSON} {
		got := strings.TrimSuffix(render(t, format, pair{Name: name}), "\n")
		row := got[strings.LastIndex(got, "\n")+1:]
		if strings.ContainsFunc(row, func(r rune) bool { return r < ' ' || r > '~' }) || !strings.Contains(row, "[2J") {
			t.Errorf("%s printed %q", format, got)
		}
	}
	var back pair
	if err := json.Unmarshal([]byte(render(t, JSON, pair{Name: name})), &back); err != nil || back.Name != name {
		t.Errorf("JSON reads back as %q, %v", back.Name, err)
	}
	if got, want := Text("\xff\ufffd\"\t"), `\xff`+"\ufffd"+`"\t`; got != want {
		t.Errorf("Text = %s, want %s", got, want)
	}
}

func TestCSVDisarmsFormulas(t *testing.T) {
	for cell, want := range map[string]string{
		"=1+1": "'=1+1", "+A1": "'+A1", "-1+1": "'-1+1", "@SUM(A1)": "'@SUM(A1)", "\u00a0=1": "'\u00a0=1",
		"\t=1": `\t=1`, "-12.5": "-12.5", "A=B": "A=B", "": "",
	} {
		if got := csvText(cell); got != want {
			t.Errorf("csvText(%q) = %q, want %q", cell, got, want)
		}
	}
}

func TestCounts(t *testing.T) {
	for got, want := range map[string]string{
		Count(999): "999", Count(-123456): "-123,456", Count(uint64(1234567)): "1,234,567",
		Of(0, "tick"): "0 ticks", Of(1, "entry"): "1 entry", Of(1000, "entry"): "1,000 entries",
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
