package webhook

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.opentelemetry.io/otel/propagation"
	"golang.org/x/net/http/httpguts"
)

// A requestForm is what all requests of a Webhook have in common.
type requestForm struct {
	header http.Header
	body   *template
	keys   [][]byte
	// secrets are kept out of the replies that errors quote. The longest come first, since they may hold others.
	secrets []string
}

// hide adds secrets. A reply may repeat just the key in a path, a query or a header, so each part counts too.
func (f *requestForm) hide(texts ...string) {
	const shortest = 6
	for _, text := range texts {
		parts := strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune("/&=,;:\" \t", r) })
		f.secrets = slices.Concat(f.secrets, strings.Fields(text), parts)
	}
	f.secrets = slices.DeleteFunc(f.secrets, func(s string) bool { return len(s) < shortest })
	slices.SortFunc(f.secrets, func(a, b string) int { return len(b) - len(a) })
}

// SetHeader gives every request a header, in place of any of that name. No error shows its value. Like the other
// setters, it comes before the first request.
func (w *Webhook) SetHeader(name, value string) error {
	if !httpguts.ValidHeaderFieldName(name) {
		return errors.New("a header is a name, a colon and a value, such as 'X-Api-Key: $KEY'")
	}
	if !httpguts.ValidHeaderFieldValue(value) {
		return fmt.Errorf("the value of header %s has a line break or a control character", name)
	}
	w.form.header.Set(name, value)
	if !strings.EqualFold(name, "Content-Type") {
		w.form.hide(value)
	}
	return nil
}

// SetBody makes each body from a template, in which {{symbol}} or {{meta.chat_id}} stands for that field. Unless names
// is nil, fields must begin with those. In JSON a field is escaped inside a string, and is a whole value outside one.
// In a form it is percent-encoded, and in XML or HTML escaped.
// Set any Content-Type first: without one, a template that begins with { or [ is JSON, and any other is plain text.
func (w *Webhook) SetBody(text string, names []string) (err error) {
	if w.form.header.Get("Content-Type") == "" {
		kind := "text/plain; charset=utf-8"
		if start := strings.TrimSpace(placeholder.ReplaceAllString(text, "x")); strings.IndexAny(start, "{[") == 0 {
			kind = "application/json"
		}
		w.form.header.Set("Content-Type", kind)
	}
	w.form.body, err = parseTemplate(text, strings.ToLower(w.form.header.Get("Content-Type")), names)
	return err
}

// Sign makes requests carry the signature of Standard Webhooks. The secret is whsec_ and 24 to 64 bytes in base64.
// A second secret adds a second signature, so that the receiver can change from one to the other.
func (w *Webhook) Sign(secret string) error {
	key, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(secret, "whsec_"))
	if err != nil || len(key) < 24 || len(key) > 64 {
		return errors.New("a signing secret is whsec_ and 24 to 64 bytes in base64, as from: echo whsec_$(openssl rand -base64 32)")
	}
	if len(w.form.keys) == 2 {
		return errors.New("give at most two signing secrets")
	}
	w.form.keys = append(w.form.keys, key)
	return nil
}

func (f *requestForm) request(ctx context.Context, url, eventID string, body []byte) (req *http.Request, err error) {
	if f.body != nil {
		body, err = f.body.render(body)
	}
	if err == nil {
		req, err = http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	}
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("Idempotency-Key", eventID)
	req.Header.Set("User-Agent", "ticklane")
	propagation.TraceContext{}.Inject(ctx, propagation.HeaderCarrier(req.Header))
	maps.Copy(req.Header, f.header)
	if f.header.Get("Host") != "" {
		req.Host = f.header.Get("Host")
	}
	if f.keys != nil {
		now := strconv.FormatInt(time.Now().Unix(), 10)
		req.Header.Set("Webhook-Id", eventID)
		req.Header.Set("Webhook-Timestamp", now)
		var signatures []string
		for _, key := range f.keys {
			signatures = append(signatures, signature(key, eventID, now, body))
		}
		req.Header.Set("Webhook-Signature", strings.Join(signatures, " "))
	}
	return req, nil
}

func signature(key []byte, id, timestamp string, body []byte) string {
	mac := hmac.New(sha256.New, key)
	fmt.Fprintf(mac, "%s.%s.%s", id, timestamp, body)
	return "v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil))
}

// quote returns the start of a reply for an error's text, without any secret that it repeats.
func (f *requestForm) quote(reply []byte) string {
	const shown = 200
	text := string(reply)
	for _, secret := range f.secrets {
		text = strings.ReplaceAll(text, secret, "***")
	}
	text = strings.Join(strings.Fields(text), " ")
	if text == "" {
		return ""
	}
	return fmt.Sprintf(": %#q", fmt.Sprintf("%.*s", shown, text))
}
