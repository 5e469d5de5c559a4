package cli

import (
	"net/http"
	"testing"

	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
)

// A urlRecorder answers a request itself, and connects to nothing.
type urlRecorder struct{ url string }

func (r *urlRecorder) RoundTrip(req *http.Request) (*http.Response, error) {
	r.url = req.URL.String()
	return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, nil
}

func TestTheCollectorsURL(t *testing.T) {
	for _, c := range []struct{ endpoint, insecure, want string }{
		{"", "", "http://localhost:4318/v1/traces"},
		{"", "false", "https://localhost:4318/v1/traces"},
		{"https://collector.invalid", "", "https://collector.invalid/v1/traces"},
	} {
		t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", c.endpoint)
		t.Setenv("OTEL_EXPORTER_OTLP_INSECURE", c.insecure)
		var got urlRecorder
		client := otlptracehttp.NewClient(append(exporterOptions(), otlptracehttp.WithHTTPClient(&http.Client{Transport: &got}))...)
		if err := client.UploadTraces(t.Context(), nil); err != nil || got.url != c.want {
			t.Errorf("%+v: got %s (%v)", c, got.url, err)
		}
	}
}
