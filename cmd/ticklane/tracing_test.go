package main

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/ticklane/ticklane/integration/localredis/redistest"
)

// TestATraceRunsFromPublisherToWebhook follows a trace of ticklane's own
// publisher, and one that another client put on a plain entry.
func TestATraceRunsFromPublisherToWebhook(t *testing.T) {
	t.Parallel()
	const foreign = "4bf92f3577b34da6a3ce929d0e0e4736"
	spans, parents := new(process), make(chan string, 10)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, req *http.Request) {
		if req.URL.Path == "/v1/traces" {
			_, _ = io.Copy(spans, req.Body)
		} else {
			parents <- req.Header.Get("traceparent")
		}
	}))
	defer server.Close()
	r := newRig(t, redistest.Addr(t), "OTEL_EXPORTER_OTLP_ENDPOINT="+server.URL, "OTEL_SERVICE_NAME=desk-7")
	r.run("alert add BBCA above 1 --shards 1")
	r.run("alert add TLKM above 1")
	r.run("generate --ticks 1 --symbols 1")
	r.xadd("symbol", "TLKM", "price", "2", "header.traceparent", "00-"+foreign+"-00f067aa0ba902b7-01")
	r.run("evaluate --drain")
	r.run("notify --drain --webhook " + server.URL + "/hook")
	r.run("notify --drain --stream fired")

	entries, err := r.rdb.XRange(t.Context(), "fired", "-", "+").Result()
	r.must(err)
	if len(parents) != 2 || len(entries) != 2 {
		t.Fatalf("%d alerts were posted and %d streamed, want 2 each", len(parents), len(entries))
	}
	posted := []string{<-parents, <-parents}
	r.want(strings.Join(posted, " "), foreign, `^00-\w{32}-\w{16}-01 00-\w{32}-\w{16}-01$`)
	for _, parent := range posted {
		id, _ := hex.DecodeString(parent[3:35])
		if n := bytes.Count([]byte(spans.String()), id); n < 3 {
			t.Errorf("trace %x has %d spans, want those of evaluate and both notifiers", id, n)
		}
		r.want(fmt.Sprint(entries), "header.traceparent:"+parent[:36])
	}
	r.want(strings.ToValidUTF8(spans.String(), " "), "publish", "evaluate", "notify", "desk-7")

	// Switched off, it adds nothing to a record.
	r.env = append(r.env, "OTEL_SDK_DISABLED=true")
	r.run("generate --ticks 1 --topic quiet")
	if record := r.run("tail --topic quiet --format json"); strings.Contains(record, "headers") {
		t.Errorf("got %s", record)
	}
}

func TestTracingLogsNoSecret(t *testing.T) {
	t.Parallel()
	keys := new(process)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		fmt.Fprintln(keys, req.Header.Get("Api-Key"))
		http.Error(w, "unknown key "+req.Header.Get("Api-Key"), http.StatusUnauthorized)
	}))
	defer server.Close()
	r := newRig(t, redistest.Addr(t),
		"OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=http://me:secret@"+server.Listener.Addr().String()+"/v1/traces?token=secret",
		"OTEL_EXPORTER_OTLP_ENDPOINT=http://me:secret@%", // unreadable, and second to the one above
		"OTEL_EXPORTER_OTLP_HEADERS=api-key=secret,Bearer secret,a secret=1,b=secret%",
		"OTEL_EXPORTER_OTLP_TIMEOUT=secret")
	log := r.run("generate --ticks 1")
	r.want(keys.String(), "^secret$")
	r.want(log, "cannot export traces.*401", "OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_HEADERS", "OTEL_EXPORTER_OTLP_TIMEOUT")
	if strings.Contains(log, "secret") {
		t.Errorf("the log has a secret:\n%s", log)
	}
}

func TestTracingFollowsNoRedirectToAnotherAddress(t *testing.T) {
	t.Parallel()
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		t.Error("the redirect was followed")
	}))
	defer other.Close()
	server := httptest.NewServer(http.RedirectHandler(other.URL, http.StatusTemporaryRedirect))
	defer server.Close()
	r := newRig(t, redistest.Addr(t), "OTEL_EXPORTER_OTLP_ENDPOINT="+server.URL)
	r.want(r.run("generate --ticks 1"), "cannot export traces.*redirects to another address")
}
