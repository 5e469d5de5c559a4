// Package webhook posts a notifier's results over HTTP. It serves ticklane's own packages, and is not for users.
package webhook

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/ticker/notify"
)

const (
	// maxAnswer is how much of an answer is read, to keep its connection.
	maxAnswer = 64 << 10
	// idleConns covers both of a notifier's outputs at full concurrency.
	idleConns = 2 * notify.Calls
	// maxSilence bounds the wait before an HTTP/2 connection is pinged, and the
	// wait for its answer. A shorter time-out of requests takes its place.
	maxSilence = 10 * time.Second
)

// A Webhook posts each result as JSON, with its event ID as the Idempotency-Key.
// Its errors never show the URL, which often holds a secret.
type Webhook struct {
	url    string
	form   *requestForm
	client *http.Client
}

// New returns a Webhook whose requests end after timeout, and carry the
// bearer token if that is not empty.
func New(address, token string, timeout time.Duration) (*Webhook, error) {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return nil, errors.New("a webhook is a URL such as https://example.com/alerts")
	}
	if strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return nil, errors.New("a token is printable ASCII without spaces")
	}
	silence := min(cmp.Or(timeout, maxSilence), maxSilence)
	form := &requestForm{header: http.Header{}}
	// A reply such as "Cannot POST /hooks/KEY" repeats the URL, as it was sent or decoded.
	query, _ := url.QueryUnescape(u.RawQuery)
	password, _ := u.User.Password()
	form.hide(token, u.EscapedPath(), u.Path, u.RawQuery, query, password)
	if token != "" {
		form.header.Set("Authorization", "Bearer "+token)
	}
	return &Webhook{address, form, &http.Client{
		Timeout: timeout,
		Transport: &http.Transport{
			Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true, MaxIdleConnsPerHost: idleConns, IdleConnTimeout: time.Minute,
			// A request that times out leaves its HTTP/2 connection in use, so only a ping finds a dead one.
			HTTP2: &http.HTTP2Config{SendPingTimeout: silence, PingTimeout: silence, WriteByteTimeout: silence},
		},
		// Following one would turn the POST into a GET, whose success delivers nothing.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}, nil
}

// Post is a notifier's. Only a 2xx is success. An answer about the endpoint is a [notify.Refusal], one about
// the record is permanent, and any other with a Retry-After is a [notify.Later].
func (w *Webhook) Post(ctx context.Context, eventID string, object []byte) error {
	req, err := w.form.request(ctx, w.url, eventID, object)
	if err != nil {
		return shard.Permanent(err)
	}
	resp, err := w.client.Do(req)
	if err != nil {
		return fmt.Errorf("post to the webhook: %w", errors.Unwrap(err)) // the outer error names the URL
	}
	defer resp.Body.Close()
	reply, _ := io.ReadAll(io.LimitReader(resp.Body, maxAnswer)) // the status alone counts

	code := resp.StatusCode
	if code/100 == 2 {
		return nil
	}
	err = fmt.Errorf("the webhook answered %d %s%s", code, http.StatusText(code), w.form.quote(reply))
	switch code {
	case http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusGone:
		return notify.Refusal{Err: err}
	case http.StatusConflict:
		err = fmt.Errorf("%w%s", notify.ErrConflict, w.form.quote(reply))
	case http.StatusRequestTimeout, http.StatusTooEarly, http.StatusTooManyRequests:
	default:
		if code/100 == 4 {
			return shard.Permanent(err)
		}
	}
	if pause := retryAfter(resp.Header); pause > 0 {
		forAll := code == http.StatusTooManyRequests || code == http.StatusServiceUnavailable
		return notify.Later{Err: fmt.Errorf("%w, and asked for a pause of %v", err, pause.Round(time.Second)), Pause: pause, ForAll: forAll}
	}
	return err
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
