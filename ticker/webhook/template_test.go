package webhook

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/ticklane/ticklane/ticker"
)

func TestTextCannotBreakOutOfABody(t *testing.T) {
	const object = `{"id":"a\",\"admin\":true,\"x\":\"\\","price":"9875","meta":{"chat":42,"note":"a&b\n{{id}}"}}`
	for _, c := range []struct{ contentType, template, want string }{
		{"", `{"text":"{{id}} at {{ .price }}","to":{{meta.chat}},"by":{{owner}}}`, `{"text":"a\",\"admin\":true,\"x\":\"\\ at 9875","to":42,"by":null}`},
		{"", `{"a":"\"{{price}}\\","b":{{price}},"c":"{{meta.chat}}{{owner}}"}`, `{"a":"\"9875\\","b":"9875","c":"42"}`},
		{"", `{{price}}: {{meta.note}}`, "9875: a&b\n{{id}}"},
		{"application/x-www-form-urlencoded", `text={{meta.note}}`, "text=a%26b%0A%7B%7Bid%7D%7D"},
		{"text/xml", `<t>{{meta.note}}</t>`, "<t>a&amp;b\n{{id}}</t>"},
		{"", `{"to":{{meta.phone}}}`, "the body needs meta.phone, which is missing"},
		{"", `{"to":{{prise}}}`, `there is no field "prise"`},
		{"", `{"to":{{price}}{{id}}}`, "it is not JSON"},
		{"", `{"to":"{{price | upper}}"}`, "between {{ and }}"},
	} {
		hook, err := New("http://127.0.0.1", "", time.Second)
		must(t, err)
		if c.contentType != "" {
			must(t, hook.SetHeader("Content-Type", c.contentType))
		}
		var body []byte
		if err = hook.SetBody(c.template, ticker.AlertColumns()); err == nil {
			body, err = hook.form.body.render([]byte(object))
		}
		if err == nil && string(body) != c.want || err != nil && !strings.HasPrefix(err.Error(), c.want) {
			t.Errorf("%s gives %s, %v; want %s", c.template, body, err, c.want)
		}
	}
}

// The vector is that of the Standard Webhooks libraries.
func TestTheSignatureIsThatOfStandardWebhooks(t *testing.T) {
	hook, err := New("http://127.0.0.1", "", time.Second)
	must(t, err)
	must(t, hook.Sign("whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw"))
	if got := signature(hook.form.keys[0], "msg_p5jXN8AQM9LWM0D4loKWxJek", "1614265330", []byte(`{"test": 2432232314}`)); got != "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=" {
		t.Errorf("got %s", got)
	}
	if hook.Sign("hunter2") == nil {
		t.Error("a password was taken for a secret")
	}
}

func TestTwoSecretsGiveTwoSignatures(t *testing.T) {
	hook, err := New("http://127.0.0.1", "", time.Second)
	must(t, err)
	secrets := []string{"whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw", "whsec_AAAA9r8GKYqrTwjUPD8ILPZIo2LaLaSw"}
	for _, secret := range secrets {
		must(t, hook.Sign(secret))
	}
	req, err := hook.form.request(t.Context(), hook.url, "e1", []byte("{}"))
	must(t, err)
	by := func(i int) string {
		return signature(hook.form.keys[i], "e1", req.Header.Get("Webhook-Timestamp"), []byte("{}"))
	}
	if got := req.Header.Get("Webhook-Signature"); got != by(0)+" "+by(1) || by(0) == by(1) || hook.Sign(secrets[0]) == nil {
		t.Errorf("the signatures are %q, or a third secret was taken", got)
	}
}

func TestAReplyIsQuotedWithoutSecrets(t *testing.T) {
	var hook *Webhook
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if r.Header.Get("Webhook-Signature") != signature(hook.form.keys[0], "e1", r.Header.Get("Webhook-Timestamp"), body) || !json.Valid(body) {
			t.Errorf("%s came with %v", body, r.Header)
		}
		http.Error(w, "no chat at "+r.URL.Path+" for "+r.Header.Get("X-Key")+"\n"+strings.Repeat("x", 1000), http.StatusBadRequest)
	}))
	defer server.Close()
	hook, err := New(server.URL+"/bot-secret", "", time.Second)
	must(t, err)
	defer hook.Close()
	must(t, hook.SetHeader("X-Key", "top-secret"))
	must(t, hook.Sign("whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw"))
	err = hook.Post(t.Context(), "e1", []byte(`{"event_id":"e1"}`))
	if text := err.Error(); !strings.Contains(text, "400 Bad Request: `no chat at *** for *** xxx") || len(text) > 300 {
		t.Error(text)
	}
}

func TestAReplyMayRepeatPartOfASecret(t *testing.T) {
	hook, err := New("http://me:password@127.0.0.1/hooks/in-path/send?key=in%2Bquery&v=1", "", time.Second)
	must(t, err)
	must(t, hook.SetHeader("Authorization", `Token key="in-header"`))
	if got := hook.form.quote([]byte(`password \/in-path\/send in+query in-header v=1`)); got != ": `*** \\/***\\/send *** *** v=1`" {
		t.Error(got)
	}
}
