package live

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ticklane/ticklane/ticker/webhook"

	"github.com/ticklane/ticklane/integration/localredis/redistest"
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/ticker"
)

var quickRetries = shard.WithBackoff(time.Millisecond, 10*time.Millisecond)

// withAlerts returns a topic of one shard on which each symbol has fired at the seconds 1 to n.
func withAlerts(t *testing.T, n int64, symbols ...string) *shard.Topic {
	topic := newTopic(t, redistest.Addr(t), shard.WithShards(1))
	var ticks []ticker.Tick
	for _, symbol := range symbols {
		put(t, topic, group, ruleOf("r", symbol, ticker.Crosses, 100))
		for second := range n + 1 {
			ticks = append(ticks, trade(symbol, second, 99+second%2*2))
		}
	}
	publish(t, NewPublisher(topic), ticks...)
	drain(t, topic, group)
	return topic
}

// A receiver is a webhook that notes the seconds of the alerts that it accepts.
type receiver struct {
	*webhook.Webhook
	mu       sync.Mutex
	accepted map[string][]int64
}

func newReceiver(t *testing.T, answer func(http.Header, ticker.Alert) (status int)) *receiver {
	r := &receiver{accepted: map[string][]int64{}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		var a ticker.Alert
		err := json.NewDecoder(req.Body).Decode(&a)
		if h := req.Header; err != nil || req.Method != http.MethodPost || h.Get("Idempotency-Key") != a.EventID ||
			h.Get("Authorization") != "Bearer token" || h.Get("Content-Type") != "application/json" {
			t.Errorf("%s of %+v with %v: %v", req.Method, a, h, err)
		}
		status := answer(w.Header(), a)
		if status/100 == 2 {
			r.mu.Lock()
			r.accepted[a.Symbol] = append(r.accepted[a.Symbol], a.Time.Unix())
			r.mu.Unlock()
		}
		w.WriteHeader(status)
	}))
	t.Cleanup(server.Close)
	var err error
	r.Webhook, err = webhook.New(server.URL, "token", time.Minute)
	must(t, err)
	t.Cleanup(r.Close)
	return r
}

func (r *receiver) has(symbol string, seconds ...int64) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Equal(r.accepted[symbol], seconds)
}

func TestARefusedSymbolDelaysNoOther(t *testing.T) {
	t.Parallel()
	topic := withAlerts(t, 3, "BBCA", "GOTO", "TLKM")
	var refusals atomic.Int64
	var mended atomic.Bool
	hook := newReceiver(t, func(_ http.Header, a ticker.Alert) int {
		if a.Symbol == "BBCA" && !mended.Load() {
			refusals.Add(1)
			return http.StatusServiceUnavailable
		}
		return http.StatusNoContent
	})
	background(t, func(ctx context.Context) error {
		return Notifier{Name: "n", Post: hook.Post}.Run(ctx, topic, group, quickRetries, shard.WithAttempts(3))
	})
	redistest.Eventually(t, "the others have arrived, and BBCA is past its attempts", func() bool {
		return hook.has("GOTO", 1, 2, 3) && hook.has("TLKM", 1, 2, 3) && refusals.Load() > 5
	})
	mended.Store(true)
	redistest.Eventually(t, "BBCA's have arrived in order", func() bool { return hook.has("BBCA", 1, 2, 3) })
}

func TestRetryAfterPausesOneSymbol(t *testing.T) {
	t.Parallel()
	topic := withAlerts(t, 2, "BBCA", "TLKM")
	var paused, retried atomic.Int64
	hook := newReceiver(t, func(h http.Header, a ticker.Alert) int {
		if a.Symbol == "BBCA" {
			paused.Add(1)
			h.Set("Retry-After", "600")
		} else if paused.Load() > 0 && retried.Add(1) > 10 {
			return http.StatusOK
		}
		return http.StatusTooManyRequests
	})
	stop := background(t, func(ctx context.Context) error {
		return Notifier{Name: "n", Post: hook.Post}.Run(ctx, topic, group, quickRetries, shard.WithGrace(time.Hour))
	})
	redistest.Eventually(t, "TLKM's have arrived", func() bool { return hook.has("TLKM", 1, 2) })
	if n := paused.Load(); n != 1 {
		t.Errorf("BBCA was tried %d times while TLKM was tried ten times", n)
	}
	stop() // which does not wait for the pause
}

func TestWhichAnswersAreFinal(t *testing.T) {
	t.Parallel()
	for status, final := range map[int]bool{400: true, 422: true, 301: false, 401: false, 403: false, 404: false, 405: false, 410: false, 425: false, 408: false, 429: false, 500: false} {
		t.Run(fmt.Sprint(status), func(t *testing.T) {
			t.Parallel()
			var calls, dead atomic.Int64
			hook := newReceiver(t, func(h http.Header, _ ticker.Alert) int {
				if calls.Add(1) > 1 {
					return http.StatusOK
				}
				h.Set("Location", "/moved")
				return status
			})
			must(t, Notifier{Name: "n", Post: hook.Post}.Run(t.Context(), withAlerts(t, 2, "X"), group,
				quickRetries, shard.Drain(), shard.OnDead(func(shard.DeadLetter) { dead.Add(1) })))
			if final && (!hook.has("X", 2) || dead.Load() != 1) || !final && !hook.has("X", 1, 2) {
				t.Errorf("accepted %v, with %d dead", hook.accepted, dead.Load())
			}
		})
	}
}

func TestStaleAlertsAreDropped(t *testing.T) {
	topic := withAlerts(t, 2, "X")
	now := time.Now().Unix()
	publish(t, NewPublisher(topic), trade("X", now, 101))
	drain(t, topic, group)
	hook := newReceiver(t, func(http.Header, ticker.Alert) int { return http.StatusOK })
	must(t, Notifier{Name: "n", Post: hook.Post, MaxAge: time.Hour}.Run(t.Context(), topic, group, shard.Drain()))
	if !hook.has("X", now) {
		t.Errorf("accepted %v", hook.accepted)
	}
}

// With one attempt, a conflict that counted as a failure would end the drain early.
func TestAConflictIsTriedAgain(t *testing.T) {
	t.Parallel()
	var calls, dead atomic.Int64
	hook := newReceiver(t, func(http.Header, ticker.Alert) int {
		if calls.Add(1) == 1 {
			return http.StatusConflict
		}
		return http.StatusOK
	})
	must(t, Notifier{Name: "n", Post: hook.Post}.Run(t.Context(), withAlerts(t, 2, "X"), group,
		shard.WithAttempts(1), shard.Drain(), shard.OnDead(func(shard.DeadLetter) { dead.Add(1) })))
	if !hook.has("X", 1, 2) || dead.Load() != 0 {
		t.Errorf("accepted %v, with %d dead", hook.accepted, dead.Load())
	}
}
