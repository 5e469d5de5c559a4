package progress

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestShowDrawsAndClearsItsLine(t *testing.T) {
	for want, state := range map[string]State{
		"[======                  ]  25%  1,000 ticks  5,000/s": {Ticks: 1000, Done: 1, Total: 4},
		"[========================] 100%  1 tick  5/s":          {Ticks: 1, Done: 5, Total: 4},
		"1,000 ticks  5,000/s":                                  {Ticks: 1000, Done: 7},
	} {
		synctest.Test(t, func(t *testing.T) {
			var screen strings.Builder
			stop := Show(&screen, func() State { return state })
			<-time.After(redrawEvery * 3 / 2)
			stop()
			if got := screen.String(); got != clearLine+want+"\r"+clearLine {
				t.Errorf("drew %q, want %q", got, want)
			}
		})
	}
}
