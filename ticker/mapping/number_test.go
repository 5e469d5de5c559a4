package mapping

import (
	"strings"
	"testing"

	"github.com/ticklane/ticklane/ticker"
)

func TestDecimalMark(t *testing.T) {
	for _, c := range []struct {
		semicolons    bool
		mark          string
		texts         string // one source's numbers, in order
		want, wantErr string
	}{
		{texts: "1.234|1,234|1,234,567.5|1 234.5|-1'234", want: "1.234 1234 1234567.5 1234.5 -1234"},
		{texts: "12,5|1,234|1.234|3,844E-5", want: "12.5 1.234 1234 0.00003844"},
		{texts: "1 234|-5|1e3|0,125", want: "1234 -5 1000 0.125"},
		{texts: "1,234", wantErr: `"1,234" is 1234 with a decimal point and 1.234 with a decimal comma`},
		{texts: "1.5|12,5", want: "1.5", wantErr: `"12,5" is not a number with a decimal point`},
		{texts: "12,5|1.5", want: "12.5", wantErr: `"1.5" is not a number with a decimal comma`},
		{texts: "$245.55|$1,234.5|£7|$", want: "245.55 1234.5 7", wantErr: `"$" is not`},
		{texts: "12,50 €|1.234,5\u00a0€", want: "12.5 1234.5"},
		{texts: "$1,234", wantErr: `"1,234" is 1234 with a decimal point`},
		{texts: "1,23,456", wantErr: "not a number"},
		{semicolons: true, texts: "150.570000000|1.234", want: "150.57 1.234"},
		{semicolons: true, texts: "1.234,5|1\u00a0234,5|1.234", want: "1234.5 1234.5 1234"},
		{semicolons: true, texts: "100|1.234", want: "100", wantErr: "is 1.234 with a decimal point and 1234 with a decimal comma"},
		{semicolons: true, mark: comma, texts: "1.234|1,234", want: "1234 1.234"},
		{semicolons: true, mark: point, texts: "1.234|1,234", want: "1.234 1234"},
	} {
		t.Run(c.texts, func(t *testing.T) {
			d := decoder{mark: c.mark, semicolons: c.semicolons}
			var got []string
			var last error
			for text := range strings.SplitSeq(c.texts, "|") {
				n, err := d.number(text, ticker.ParseDecimal)
				last = err
				if err == nil {
					got = append(got, n.String())
				}
			}
			if strings.Join(got, " ") != c.want {
				t.Errorf("got %q, %v, want %q", got, last, c.want)
			}
			if c.wantErr != "" {
				wantError(t, last, c.wantErr)
			}
		})
	}
}
