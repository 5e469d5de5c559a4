package ticker_test

import (
	"testing"

	"github.com/ticklane/ticklane/ticker"
)

func TestKeepsRefused(t *testing.T) {
	for _, text := range []string{"", "1m", "7m:1d", "90s:1d", "1w:forever", "1m:0", "1h:1m", "1m:1d,60s:2d", "1s:1,2s:1,3s:1,4s:1,5s:1,6s:1,1m:1,2m:1,3m:1"} {
		if keeps, err := ticker.ParseKeeps(text); err == nil {
			t.Errorf("%q gives %v", text, keeps)
		}
	}
}
