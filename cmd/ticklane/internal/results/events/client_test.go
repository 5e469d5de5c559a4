package events

import (
	"context"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/zap"

	"github.com/ticklane/ticklane/integration/localredis/redistest"
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/live"
	"github.com/ticklane/ticklane/ticker/market"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// hubWithCandles returns a hub whose group has closed a candle of so many symbols.
func hubWithCandles(t *testing.T, symbols int) *Hub {
	topic, err := shard.Open(t.Context(), redistest.Client(t, redistest.Addr(t)), "ticks", shard.WithShards(2))
	must(t, err)
	pub := live.NewPublisher(topic)
	for i := range 2 * symbols {
		tick := ticker.Tick{Symbol: "S" + strconv.Itoa(i/2), HasTime: true, Time: time.Date(2025, 2, 21, 2, i%2, 0, 0, time.UTC).UnixNano()}
		must(t, pub.EnqueueTick(t.Context(), &tick))
	}
	must(t, pub.Close(t.Context()))
	must(t, live.Evaluate(t.Context(), topic, "g", live.Config{Time: live.TimeRules{CloseAfter: new(market.MinCloseAfter)}}, shard.Drain()))
	hub, err := Open(t.Context(), topic, "g", zap.NewNop())
	must(t, err)
	return hub
}

// A connection calls before for each write.
type connection struct {
	*httptest.ResponseRecorder
	before func()
}

func (c connection) Write(p []byte) (int, error) {
	c.before()
	return c.ResponseRecorder.Write(p)
}

func (connection) SetReadDeadline(time.Time) error  { return nil }
func (connection) SetWriteDeadline(time.Time) error { return nil }

func TestSlowClientsDoNotKeepAnotherFromCatchingUp(t *testing.T) {
	t.Parallel()
	const symbols = 300
	hub := hubWithCandles(t, symbols)
	catchUp := func(beforeWrite func()) (candles int) {
		c, err := hub.Subscribe(Request{Of: [kinds]bool{Candles: true}, After: new(ID)})
		if err == nil {
			defer c.Close()
			ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
			defer cancel()
			conn := connection{httptest.NewRecorder(), beforeWrite}
			w := NewWriter(conn)
			err = c.catchUp(ctx, w, Candles)
			if w.Flush() == nil {
				candles = strings.Count(conn.Body.String(), "event: candle")
			}
		}
		if err != nil {
			t.Error(err)
		}
		return candles
	}
	want := catchUp(func() {})
	if want < symbols {
		t.Fatalf("%d candles of %d symbols", want, symbols)
	}

	var stuck, slow sync.WaitGroup
	release := make(chan struct{})
	stuck.Add(maxCatchingUp)
	for range maxCatchingUp {
		slow.Go(func() {
			if got := catchUp(sync.OnceFunc(func() { stuck.Done(); <-release })); got != want {
				t.Errorf("a slow client got %d candles of %d", got, want)
			}
		})
	}
	stuck.Wait()
	if got := catchUp(func() {}); got != want {
		t.Errorf("the quick client got %d candles of %d", got, want)
	}
	close(release)
	slow.Wait()
}

func TestFirstClientMayLeaveBeforeTheQuotesAreRead(t *testing.T) {
	var hub Hub
	c, err := hub.Subscribe(Request{Of: [kinds]bool{Quotes: true}, Symbols: map[string]bool{"A": true}})
	must(t, err)
	c.Close()
	if hub.subscriptions != 0 {
		t.Errorf("%d subscriptions are left", hub.subscriptions)
	}
}
