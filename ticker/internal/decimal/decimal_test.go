package decimal_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"pgregory.net/rapid"

	"github.com/ticklane/ticklane/ticker/internal/decimal"
	"github.com/ticklane/ticklane/ticker/internal/tickertest"
)

func TestDecimalOrderAgreesWithBig(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		all := rapid.SliceOfN(tickertest.AnyDecimals, 8, 8).Draw(t, "decimals")
		for _, d := range all {
			for _, e := range all {
				want := tickertest.Exact(d.String()).Cmp(tickertest.Exact(e.String()))
				if d.Cmp(e) != want || (d == e) != (want == 0) {
					t.Fatalf("%v against %v: Cmp = %d, == is %t, want %d", d, e, d.Cmp(e), d == e, want)
				}
			}
			if want := tickertest.Exact(d.String()).Sign(); d.Sign() != want {
				t.Fatalf("sign of %v = %d, want %d", d, d.Sign(), want)
			}
		}
	})
}

func TestDecimalIsAStringInJSON(t *testing.T) {
	const text = `"-123456.000000000789"`
	var d decimal.Decimal
	if err := json.Unmarshal([]byte(text), &d); err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal([]byte(`"NaN"`), &d); err == nil {
		t.Error("NaN was accepted")
	}
	if got, err := json.Marshal(d); err != nil || string(got) != text {
		t.Errorf("JSON = %s, %v, want %s", got, err, text)
	}
	if got, err := tickertest.Dec("0.05").AppendText([]byte("1,")); err != nil || string(got) != "1,0.05" {
		t.Errorf("AppendText = %s, %v, want 1,0.05", got, err)
	}
}

func TestInt(t *testing.T) {
	for _, n := range []int64{0, 9000, decimal.MaxCoef, -decimal.MaxCoef} {
		if decimal.Int(n) != tickertest.Dec(fmt.Sprint(n)) {
			t.Errorf("Int(%d) = %#v", n, decimal.Int(n))
		}
	}
	defer func() {
		if recover() == nil {
			t.Error("Int took 19 digits")
		}
	}()
	decimal.Int(decimal.MaxCoef + 1)
}
