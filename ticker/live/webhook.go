package live

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"go.opentelemetry.io/otel/propagation"

	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/ticker"
)

const (
	// maxAnswer is how much of an answer is read, to keep its connection.
	maxAnswer = 64 << 10
	// idleConns covers a topic's usual shards at full concurrency.
	idleConns = 16 * notifyConcurrency
)

// A Webhook posts each alert as JSON, with its event ID as the Idempotency-Key.
// Its errors never show the URL, which often holds a secret.
type Webhook struct {
	url, token string
	client     *http.Client
}

// NewWebhook returns a Webhook whose requests end after timeout, and carry the
// bearer token if that is not empty.
func NewWebhook(address, token string, timeout time.Duration) (*Webhook, error) {
	if u, err := url.Parse(address); err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return nil, errors.New("a webhook is a URL such as https://example.com/alerts")
	}
	if strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return nil, errors.New("a token is printable ASCII without spaces")
	}
	return &Webhook{address, token, &http.Client{
		Timeout:   timeout,
		Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true, MaxIdleConnsPerHost: idleConns, IdleConnTimeout: time.Minute},
		// Following one would turn the POST into a GET, whose success delivers nothing.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}, nil
}

// Deliver is a [Sink]. Only a 2xx is success. A 4xx other than 408 and 429 is
// permanent, and any other answer with a Retry-After is a [Later].
func (w *Webhook) Deliver(ctx context.Context, alert ticker.Alert) error {
	req, err := w.request(ctx, alert)
	if err != nil {
		return shard.Permanent(err)
	}
	resp, err := w.client.Do(req)
	if err != nil {
		return fmt.Errorf("post to the webhook: %w", errors.Unwrap(err)) // the outer error names the URL
	}
	defer resp.Body.Close()
	_, _ = io.CopyN(io.Discard, resp.Body, maxAnswer) // the status alone counts

	code := resp.StatusCode
	err = fmt.Errorf("the webhook answered %d %s", code, http.StatusText(code))
	switch pause := retryAfter(resp.Header); {
	case code/100 == 2:
		return nil
	case code/100 == 4 && code != http.StatusRequestTimeout && code != http.StatusTooManyRequests:
		return shard.Permanent(err)
	case pause > 0:
		return Later{fmt.Errorf("%w, and asked for a pause of %v", err, pause.Round(time.Second)), pause}
	}
	return err
}

func (w *Webhook) request(ctx context.Context, alert ticker.Alert) (*http.Request, error) {
	body, err := json.Marshal(alert)
	if err != nil {
		return nil, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, w.url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("Idempotency-Key", alert.EventID)
	req.Header.Set("User-Agent", "ticklane")
	propagation.TraceContext{}.Inject(ctx, propagation.HeaderCarrier(req.Header))
	if w.token != "" {
		req.Header.Set("Authorization", "Bearer "+w.token)
	}
	return req, nil
}

// retryAfter reads seconds or a date, and returns 0 for anything else.
func retryAfter(h http.Header) time.Duration {
	text := h.Get("Retry-After")
	if date, err := http.ParseTime(text); err == nil {
		return time.Until(date)
	}
	seconds, _ := strconv.ParseInt(text, 10, 32) // which saturates
	return time.Duration(seconds) * time.Second
}

// Close ends the connections that are idle.
func (w *Webhook) Close() { w.client.CloseIdleConnections() }
