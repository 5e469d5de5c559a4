package mapping

import (
	"strings"
	"testing"
)

func mustParse(t testing.TB, fields, where string) Spec {
	t.Helper()
	s, err := Flags{Fields: fields, Where: where}.Parse()
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("error = %v, want one with %q", err, want)
	}
}

func TestCanonicalText(t *testing.T) {
	for _, c := range []struct{ fields, where, wantFields, wantWhere string }{
		{"", "", "", ""},
		{"price=price, symbol=symbol,", " ", "symbol=symbol,price=price", ""},
		{" Size = 4,time=Date + Time,symbol=data.code", "", "symbol=data.code,size=4,time=Date+Time", ""},
		{"time=date+time,prev_close=none", "", "time=date+time,prev_close=none", ""},
		{"", "type = E,board=RG,type=E,note=", "", "board=RG,note=,type=E"},
	} {
		s := mustParse(t, c.fields, c.where)
		for _, s := range []Spec{s, mustParse(t, s.Flags().Fields, s.Where())} {
			if s.Flags().Fields != c.wantFields || s.Where() != c.wantWhere {
				t.Errorf("%q, %q: got %q, %q, want %q, %q", c.fields, c.where, s.Flags().Fields, s.Where(), c.wantFields, c.wantWhere)
			}
		}
	}
}

func TestParseRefuses(t *testing.T) {
	for _, c := range []struct{ fields, where, want string }{
		{"price", "", `--fields: "price" is not a pair`},
		{"cost=4", "", `"cost" is not one of symbol, price`},
		{"price=a,price=b", "", "price is given twice"},
		{"size=", "", "size needs the name of a field"},
		{"price=none", "", "price needs the name of a field"},
		{"time=a+b+c", "", "not two names"},
		{"time=+b", "", "not two names"},
		{"", "=E", `--where: "=E" is not a pair`},
		{"", "type=E,type=A", `"type" cannot be both "E" and "A"`},
		{"price=" + strings.Repeat("x", maxSpec), "", "over the limit of 4096"},
	} {
		_, err := Flags{Fields: c.fields, Where: c.where}.Parse()
		wantError(t, err, c.want)
	}
}
