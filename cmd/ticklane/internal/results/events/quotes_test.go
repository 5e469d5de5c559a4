package events

import (
	"testing"
	"time"

	"github.com/ticklane/ticklane/ticker"
)

func TestQuoteWithAsManyTicksAfterAResetIsNews(t *testing.T) {
	var hub Hub
	hub.quotes.init()
	wrong, right := time.Unix(2e9, 0), time.Unix(1e9, 0)
	for i, step := range []struct {
		stamp time.Time
		news  int
	}{{wrong, 1}, {wrong, 0}, {right, 1}, {right, 0}} {
		hub.arrive(ticker.Quote{Symbol: "A", Ticks: 1, Time: step.stamp}, time.Now(), false)
		hub.quotes.enter(func(changed []*Quote) {
			if len(changed) != step.news {
				t.Errorf("quote %d made %d changes, want %d", i, len(changed), step.news)
			}
		})
	}
}
