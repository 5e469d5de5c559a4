package ticker

import (
	"encoding/json"
	"fmt"
	"math/big"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// dec parses a number that the test knows to be good.
func dec(s string) Decimal {
	d, err := ParseDecimal(s)
	if err != nil {
		panic(err)
	}
	return d
}

// decimals draws from the whole range, and often from a few close values so
// that ties occur.
var decimals = rapid.Map(anyDecimals, Decimal.Coarse)

// anyDecimals draws fine ones too.
var anyDecimals = rapid.Custom(func(t *rapid.T) Decimal {
	coef := rapid.OneOf(
		rapid.Int64Range(-3, 3),
		rapid.Int64Range(-maxCoef, maxCoef),
		rapid.SampledFrom([]int64{-maxCoef, maxCoef}),
	).Draw(t, "coef")
	return dec(fmt.Sprintf("%de-%d", coef, rapid.OneOf(rapid.IntRange(0, maxPlaces), rapid.IntRange(0, maxFinePlaces+6)).Draw(t, "places")))
})

func exact(s string) *big.Rat {
	r, ok := new(big.Rat).SetString(s)
	if !ok {
		panic("not a number: " + s)
	}
	return r
}

// rounded is the model of rounding half away from zero and of plain notation.
func rounded(r *big.Rat, places int) string {
	scaled := new(big.Rat).Mul(new(big.Rat).Abs(r), exact(fmt.Sprint("1e", places)))
	scaled.Add(scaled, big.NewRat(1, 2))
	digits := fmt.Sprintf("%0*d", places+1, new(big.Int).Quo(scaled.Num(), scaled.Denom()))
	s := digits[:len(digits)-places]
	if fraction := strings.TrimRight(digits[len(s):], "0"); fraction != "" {
		s += "." + fraction
	}
	if r.Sign() < 0 && s != "0" {
		s = "-" + s
	}
	return s
}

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
		d, err := ParseDecimal(in)
		switch {
		case want == "":
			if err == nil || !strings.HasSuffix(err.Error(), "has more than 18 digits before the point") {
				t.Errorf("ParseDecimal(%q) = %v, %v, want an error naming the limit", in, d, err)
			}
		case err != nil || d.String() != want || d != dec(want):
			t.Errorf("ParseDecimal(%q) = %v, %v, want %s", in, d, err, want)
		}
	}
}

func TestParseDecimalRefusesOtherText(t *testing.T) {
	for _, in := range []string{"", " ", "-", ".", "e5", ".e5", "1e", "1e+", "1e1.5", "1.2.3", "--1", "1,5", "1 000", "1_000", "0x10", "NaN", "Inf", "١"} {
		_, err := ParseDecimal(in)
		if want := fmt.Sprintf("%q is not a decimal number", in); err == nil || err.Error() != want {
			t.Errorf("error = %v, want %s", err, want)
		}
	}
	if _, err := ParseDecimal(strings.Repeat("x", 1<<20)); err == nil || len(err.Error()) > 100 {
		t.Errorf("error for a megabyte of text = %.200v, want a short one", err)
	}
}

var numberSyntax = regexp.MustCompile(`^[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?(\d+))?$`)

// checkParse compares ParseDecimal with math/big.
func checkParse(t rapid.TB, in string) {
	d, err := ParseDecimal(in)
	if d.check() != nil {
		t.Fatalf("ParseDecimal(%q) = %#v", in, d)
	}
	match := numberSyntax.FindStringSubmatch(strings.TrimSpace(in))
	if match == nil {
		if err == nil {
			t.Fatalf("ParseDecimal(%q) = %v, want an error", in, d)
		}
		return
	}
	if len(match[1]) > 3 {
		return // an exponent too large for the model
	}
	r := exact(match[0])
	wholeDigits := len(new(big.Int).Quo(new(big.Int).Abs(r.Num()), r.Denom()).String())
	places := max(0, min(12, 18-wholeDigits))
	for size := new(big.Rat).Abs(r); places >= 12 && places < 24 && size.Cmp(exact(fmt.Sprint("1e", 11-places))) < 0; {
		places++
	}
	want := rounded(r, places)
	if new(big.Rat).Abs(exact(want)).Cmp(exact("1e18")) >= 0 {
		if err == nil {
			t.Fatalf("ParseDecimal(%q) = %v, want an error", in, d)
		}
	} else if err != nil || d.String() != want {
		t.Fatalf("ParseDecimal(%q) = %v, %v, want %s", in, d, err, want)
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

func TestDecimalOrderAgreesWithBig(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		all := rapid.SliceOfN(anyDecimals, 8, 8).Draw(t, "decimals")
		for _, d := range all {
			for _, e := range all {
				want := exact(d.String()).Cmp(exact(e.String()))
				if d.Cmp(e) != want || (d == e) != (want == 0) {
					t.Fatalf("%v against %v: Cmp = %d, == is %t, want %d", d, e, d.Cmp(e), d == e, want)
				}
			}
			if want := exact(d.String()).Sign(); d.Sign() != want {
				t.Fatalf("sign of %v = %d, want %d", d, d.Sign(), want)
			}
		}
	})
}

func TestDecimalIsAStringInJSON(t *testing.T) {
	const text = `"-123456.000000000789"`
	var d Decimal
	if err := json.Unmarshal([]byte(text), &d); err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal([]byte(`"NaN"`), &d); err == nil {
		t.Error("NaN was accepted")
	}
	if got, err := json.Marshal(d); err != nil || string(got) != text {
		t.Errorf("JSON = %s, %v, want %s", got, err, text)
	}
	if got, err := dec("0.05").AppendText([]byte("1,")); err != nil || string(got) != "1,0.05" {
		t.Errorf("AppendText = %s, %v, want 1,0.05", got, err)
	}
}

func TestInt(t *testing.T) {
	for _, n := range []int64{0, 9000, maxCoef, -maxCoef} {
		if Int(n) != dec(fmt.Sprint(n)) {
			t.Errorf("Int(%d) = %#v", n, Int(n))
		}
	}
	defer func() {
		if recover() == nil {
			t.Error("Int took 19 digits")
		}
	}()
	Int(maxCoef + 1)
}

func BenchmarkParseDecimal(b *testing.B) {
	for _, in := range []string{"9025", "43251.17", "12.509999999999999"} {
		b.Run(in, func(b *testing.B) {
			for b.Loop() {
				_, _ = ParseDecimal(in)
			}
		})
	}
}
