package otlp

import (
	"compress/gzip"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"
)

var spans = []*tracepb.ResourceSpans{{ScopeSpans: []*tracepb.ScopeSpans{{Spans: []*tracepb.Span{
	{TraceId: []byte("0123456789abcdef"), SpanId: []byte{0xff, 1, 2, 3, 4, 5, 6, 7}, Name: `"spanId":"AAAA"`, Kind: tracepb.Span_SPAN_KIND_PRODUCER},
}}}}}

type settings map[string]string

func (s settings) lookUp(name string) string { return s[strings.TrimPrefix(name, prefix)] }

func upload(t *testing.T, s settings) error {
	t.Helper()
	c, err := NewClient(s.lookUp)
	if err != nil {
		t.Fatal(err)
	}
	return c.UploadTraces(t.Context(), spans)
}

func TestTheEndpoint(t *testing.T) {
	for want, s := range map[string]settings{
		"https://localhost:4318/v1/traces": {},
		"http://localhost:4318/v1/traces":  {"INSECURE": "true"},
		"http://a:1/base/v1/traces":        {"ENDPOINT": "http://me:secret@a:1/base/"},
		"https://a/v1/traces":              {"ENDPOINT": "https://a", "INSECURE": "true"},
		"http://b/own":                     {"ENDPOINT": "http://a", "TRACES_ENDPOINT": "http://b/own"},
	} {
		if c, err := NewClient(s.lookUp); err != nil || c.url != want {
			t.Errorf("%v: got %s (%v), want %s", s, c.url, err, want)
		}
	}
}

func TestBadSettingsAreNamedWithoutTheirValues(t *testing.T) {
	for _, name := range []string{"ENDPOINT", "HEADERS", "TIMEOUT", "COMPRESSION", "PROTOCOL"} {
		c, err := NewClient(settings{name: "secret"}.lookUp)
		if c == nil || err == nil || !strings.Contains(err.Error(), prefix+name) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestJSONWithGzipHeadersAndACertificate(t *testing.T) {
	bodies := make(chan string, 1)
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		unpacked, err := gzip.NewReader(r.Body)
		if err != nil || r.Header.Get("Api-Key") != "a b=" || r.Header.Get("Content-Type") != jsonType || r.Header.Get("Content-Encoding") != "gzip" {
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		body, _ := io.ReadAll(unpacked)
		bodies <- strings.ReplaceAll(string(body), " ", "")
	}))
	defer server.Close()
	root := filepath.Join(t.TempDir(), "root.pem")
	if err := os.WriteFile(root, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	err := upload(t, settings{"ENDPOINT": server.URL, "CERTIFICATE": root, "PROTOCOL": "http/json", "TRACES_COMPRESSION": "GZIP", "HEADERS": "x=1, api-key=a%20b="})
	if err != nil {
		t.Fatal(err)
	}
	const want = `{"traceId":"30313233343536373839616263646566","spanId":"ff01020304050607","name":"\"spanId\":\"AAAA\"","kind":4}`
	if body := <-bodies; !strings.Contains(body, want) {
		t.Errorf("got %s, want it to hold %s", body, want)
	}
}

func TestReplies(t *testing.T) {
	for name, c := range map[string]struct {
		status                 int
		mediaType, body, error string
		requests               int32
	}{
		"busy":             {status: 503, requests: 2},
		"refused":          {status: 401, body: "who\x1b", error: `answered 401: "who\x1b"`, requests: 1},
		"partly, JSON":     {200, jsonType, `{"partialSuccess":{"rejectedSpans":"3","errorMessage":"old"}}`, `rejected 3 spans: "old"`, 1},
		"partly, Protobuf": {200, protobufType, "\x0a\x07\x08\x03\x12\x03old", `rejected 3 spans: "old"`, 1},
		"wholly":           {200, protobufType, "\x0a\x00", "", 1},
	} {
		t.Run(name, func(t *testing.T) {
			var requests atomic.Int32
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				var got tracepb.TracesData
				if body, _ := io.ReadAll(r.Body); proto.Unmarshal(body, &got) != nil || !proto.Equal(&got, &tracepb.TracesData{ResourceSpans: spans}) {
					t.Errorf("got the body %q", body)
				}
				if requests.Add(1) == 1 {
					w.Header().Set("Content-Type", c.mediaType)
					w.WriteHeader(c.status)
					fmt.Fprint(w, c.body)
				}
			}))
			defer server.Close()
			err := upload(t, settings{"ENDPOINT": server.URL})
			if (err == nil) != (c.error == "") || err != nil && !strings.Contains(err.Error(), c.error) || requests.Load() != c.requests {
				t.Errorf("got %v after %d requests, want %q after %d", err, requests.Load(), c.error, c.requests)
			}
		})
	}
}
