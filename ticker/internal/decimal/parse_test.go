package decimal_test

import (
	"fmt"
	"math/big"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/ticklane/ticklane/ticker/internal/codec"
	"github.com/ticklane/ticklane/ticker/internal/decimal"
	"github.com/ticklane/ticklane/ticker/internal/tickertest"
)

func TestParseDecimal(t *testing.T) {
	zeros := strings.Repeat("0", 1000)
	for in, want := range map[string]string{
		"9025":                      "9025",
		"-37.63":                    "-37.63",
		"+.5":                       "0.5",
		"5.":                        "5",
		"007.10":                    "7.1",
		"-0.0":                      "0",
		"3.844E-5":                  "0.00003844",
		"1.5e+3":                    "1500",
		"5.800000000000":            "5.8",
		"12.509999999999999":        "12.51",
		"0.0000000000005":           "0.0000000000005",
		"5e-25":                     "0.000000000000000000000001",
		"4e-25":                     "0",
		"0.30000000000000004":       "0.3",
		"0.000001234567890125":      "0.00000123456789013",
		"-0.00000000000049999":      "-0.00000000000049999",
		"1234567.123456789015":      "1234567.12345678902",
		"999999999999999999.4999":   "999999999999999999",
		"99999999999999999.95":      "100000000000000000",
		"1e-99999999999999999999":   "0",
		"0e99999999999999999999":    "0",
		"1" + zeros + "e-1000":      "1",
		"0." + zeros + "25e1001":    "2.5",
		"9999999999999999999e-31":   "0.000000000001",
		"9999999999999999999999e-4": "",
		"999999999999999999.5":      "",
		"-1000000000000000000":      "",
		"1e18":                      "",
		"1e99999999999999999999":    "",
	} {
		d, err := decimal.Parse(in)
		switch {
		case want == "":
			if err == nil || !strings.HasSuffix(err.Error(), "has more than 18 digits before the point") {
				t.Errorf("Parse(%q) = %v, %v, want an error naming the limit", in, d, err)
			}
		case err != nil || d.String() != want || d != tickertest.Dec(want):
			t.Errorf("Parse(%q) = %v, %v, want %s", in, d, err, want)
		}
	}
}

func TestParseDecimalRefusesOtherText(t *testing.T) {
	for _, in := range []string{"", " ", "-", ".", "e5", ".e5", "1e", "1e+", "1e1.5", "1.2.3", "--1", "1,5", "1 000", "1_000", "0x10", "NaN", "Inf", "١"} {
		_, err := decimal.Parse(in)
		if want := fmt.Sprintf("%q is not a decimal number", in); err == nil || err.Error() != want {
			t.Errorf("error = %v, want %s", err, want)
		}
	}
	if _, err := decimal.Parse(strings.Repeat("x", 1<<20)); err == nil || len(err.Error()) > 100 {
		t.Errorf("error for a megabyte of text = %.200v, want a short one", err)
	}
}

var numberSyntax = regexp.MustCompile(`^[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?(\d+))?$`)

// checkParse compares ParseDecimal with math/big.
func checkParse(t rapid.TB, in string) {
	d, err := decimal.Parse(in)
	stored := codec.NewReader(decimal.Append(nil, d, true))
	if decimal.Read(&stored, stored.Varint(), true) != d || stored.Finish() != nil { // which refuses any but the one representation
		t.Fatalf("Parse(%q) = %#v", in, d)
	}
	match := numberSyntax.FindStringSubmatch(strings.TrimSpace(in))
	if match == nil {
		if err == nil {
			t.Fatalf("Parse(%q) = %v, want an error", in, d)
		}
		return
	}
	if len(match[1]) > 3 {
		return // an exponent too large for the model
	}
	r := tickertest.Exact(match[0])
	wholeDigits := len(new(big.Int).Quo(new(big.Int).Abs(r.Num()), r.Denom()).String())
	places := max(0, min(12, 18-wholeDigits))
	for size := new(big.Rat).Abs(r); places >= 12 && places < 24 && size.Cmp(tickertest.Exact(fmt.Sprint("1e", 11-places))) < 0; {
		places++
	}
	want := tickertest.Rounded(r, places)
	if new(big.Rat).Abs(tickertest.Exact(want)).Cmp(tickertest.Exact("1e18")) >= 0 {
		if err == nil {
			t.Fatalf("Parse(%q) = %v, want an error", in, d)
		}
	} else if err != nil || d.String() != want {
		t.Fatalf("Parse(%q) = %v, %v, want %s", in, d, err, want)
	}
}

func TestParseDecimalAgreesWithBig(t *testing.T) {
	texts := rapid.SliceOfN(rapid.StringMatching(` ?[+-]?[01459]{0,20}(\.[01459]{0,22})?(e-?[12]?\d)?\t?`), 20, 20)
	rapid.Check(t, func(t *rapid.T) {
		for _, in := range texts.Draw(t, "texts") {
			checkParse(t, in)
		}
	})
}

func FuzzParseDecimal(f *testing.F) {
	for _, in := range []string{"9025", "-.5", "3.844E-5", "12.509999999999999", "999999999999999999.5"} {
		f.Add(in)
	}
	f.Fuzz(func(t *testing.T, in string) { checkParse(t, in) })
}

func BenchmarkParseDecimal(b *testing.B) {
	for _, in := range []string{"9025", "43251.17", "12.509999999999999"} {
		b.Run(in, func(b *testing.B) {
			for b.Loop() {
				_, _ = decimal.Parse(in)
			}
		})
	}
}

func TestScalingIsExact(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text, scale := tickertest.AnyDecimals.Draw(t, "number").String(), tickertest.AnyDecimals.Filter(func(d decimal.Decimal) bool { return d.Sign() > 0 }).Draw(t, "scale")
		product := new(big.Rat).Mul(tickertest.Exact(text), decimal.Rat(scale))
		want, wantErr := decimal.Parse(product.FloatString(48))
		got, err := decimal.ParsePrice(text, scale)
		if got != want || (err != nil) != (wantErr != nil || want.Sign() != product.Sign()) {
			t.Fatalf("%s × %v = %v, %v, want %v", text, scale, got, err, want)
		}
	})
}
