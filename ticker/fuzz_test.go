package ticker_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/ticklane/ticklane/ticker"
)

// wantReadBack checks that what parse accepts is spelt in a way that it reads alike.
func wantReadBack[T any](t *testing.T, text string, parse func(string) (T, error)) {
	first, err := parse(text)
	if err != nil {
		return
	}
	again, err := parse(fmt.Sprint(first))
	if err != nil || fmt.Sprint(again) != fmt.Sprint(first) {
		t.Errorf("%q is the %T %v, which is read as %v, %v", text, first, first, again, err)
	}
}

func FuzzSettings(f *testing.F) {
	for _, seed := range []string{"5m", "12mo", "5s:1h,1m:7d,1d:forever", "09:00-12:00,13:30-16:00", "1.5:1", "2025-02-24", "day"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		wantReadBack(t, text, ticker.ParseInterval)
		wantReadBack(t, text, ticker.ParseKeeps)
		wantReadBack(t, text, ticker.ParseSession)
		wantReadBack(t, text, ticker.ParseRatio)
		wantReadBack(t, text, ticker.ParseDate)
		wantReadBack(t, text, func(text string) (e ticker.Expiry, err error) { return e, e.UnmarshalText([]byte(text)) })
	})
}

func FuzzRulesAndSplitsInJSON(f *testing.F) {
	f.Add(`{"symbol":"A","when":"crosses","price":"9.5","meta":{"a":1},"owner":"ana","cooldown":"5m","expires":"2199-01-01"}`)
	f.Add(`{"symbol":"A","when":"close > sma(20)","interval":"5m","expires":"day"}`)
	f.Add(`{"symbol":"A","ratio":"5:1","at":"2025-02-24"}`)
	f.Fuzz(func(t *testing.T, text string) {
		wantReadBack(t, text, validJSON[ticker.Rule])
		wantReadBack(t, text, validJSON[ticker.Split])
	})
}

// validJSON reads and checks a T, and spells it again.
func validJSON[T interface{ Validate() error }](text string) (string, error) {
	var value T
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		return "", err
	}
	if err := value.Validate(); err != nil {
		return "", err
	}
	spelt, err := json.Marshal(value)
	return string(spelt), err
}
