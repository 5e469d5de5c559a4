package ticker_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/ticklane/ticklane/ticker"
)

func TestRuleFromJSON(t *testing.T) {
	for in, want := range map[string]string{
		`{"symbol":"X","when":"above","price":9.875e3}`:                                   `{"id":"","symbol":"X","when":"above","price":"9875","percent":null,"meta":null}`,
		`{"id":"a","symbol":"X","when":"moves","price":null,"percent":"2.50","meta":[1]}`: `{"id":"a","symbol":"X","when":"moves","price":null,"percent":"2.5","meta":[1]}`,

		`[]`:                           "not an object",
		`{"id":7}`:                     "id must be a string",
		`{"user":"u"}`:                 `unknown field "user"`,
		`{"price":"1,5"}`:              `price: "1,5" is not a decimal number`,
		`{"when":"above","price":1}`:   "needs a symbol",
		`{"symbol":"X","when":"over"}`: `not "over"`,

		`{"symbol":"X","when":"above","percent":1}`:                                        "above needs a price, and no percent",
		`{"symbol":"X","when":"moves","price":1}`:                                          "moves needs a percent, and no price",
		`{"symbol":"X","when":"moves","percent":-5}`:                                       "above 0",
		`{"symbol":"X ","when":"above","price":1}`:                                         "ends with a space",
		`{"id":"\n","symbol":"X","when":"above","price":1}`:                                "not printable",
		`{"symbol":"X","when":"above","price":1,"id":"` + strings.Repeat("x", 257) + `"}`:  "the limit is 256",
		`{"symbol":"X","when":"above","price":1,"meta":` + strings.Repeat("1", 4097) + `}`: "the limit is 4096",
	} {
		var rule ticker.Rule
		err := json.Unmarshal([]byte(in), &rule)
		if err == nil {
			err = rule.Validate()
		}
		got, _ := json.Marshal(rule)
		if err != nil {
			got = []byte(err.Error())
		}
		if !strings.Contains(string(got), want) {
			t.Errorf("%.80s gives %s, want %s", in, got, want)
		}
	}
}

func TestAnExpiryMayHaveASpace(t *testing.T) {
	var e ticker.Expiry
	if err := e.UnmarshalText([]byte("2027-01-15 16:00:00+07:00")); err != nil || e.String() != "2027-01-15T09:00:00Z" {
		t.Errorf("got %v, %v", e, err)
	}
}
