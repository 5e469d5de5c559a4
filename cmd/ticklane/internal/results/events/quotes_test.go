package events

import (
	"errors"
	"testing"
	"time"

	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/live"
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

func TestQuoteThatChangesWithoutATickIsNews(t *testing.T) {
	var hub Hub
	hub.quotes.init()
	hub.arrive(ticker.Quote{Symbol: "A", Ticks: 1}, time.Now(), false)
	hub.arrive(ticker.Quote{Symbol: "A", Ticks: 1, PrevClose: new(ticker.Int(90))}, time.Now(), false)
	hub.flush()
	if q := hub.quotes.get("A"); q.PrevClose == nil {
		t.Errorf("the board has %+v", q.Quote)
	}
}

func TestReadingTheStatesFindsWhatHasChangedWithoutATick(t *testing.T) {
	ctx, hub := t.Context(), hubWithCandles(t, 1)
	must(t, hub.readStates(ctx))

	editor, price := live.NewEditor(hub.topic, hub.group), ticker.Int(90)
	dayBefore := ticker.OHLCV{Start: time.Date(2025, 2, 20, 0, 0, 0, 0, time.UTC), Open: price, High: price, Low: price, Close: price}
	calls := 0
	_, err := editor.Import(ctx, ticker.Day, func() (string, ticker.OHLCV, bool) {
		calls++
		return "S0", dayBefore, calls == 1
	})
	must(t, errors.Join(err, editor.Close(ctx)))
	must(t, live.Evaluate(ctx, hub.topic, hub.group, live.Config{}, shard.Drain()))

	must(t, hub.readStates(ctx))
	if q := hub.quotes.get("S0"); q.PrevClose == nil || *q.PrevClose != price {
		t.Errorf("the board has %+v", q.Quote)
	}
}
