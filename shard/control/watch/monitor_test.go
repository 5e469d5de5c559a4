package watch

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/control"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func scrape(m *Monitor) string {
	mux, answer := http.NewServeMux(), httptest.NewRecorder()
	m.Route(mux)
	mux.ServeHTTP(answer, httptest.NewRequest("GET", "/metrics", nil))
	return answer.Body.String()
}

func TestAHistogramWeighsItsTimings(t *testing.T) {
	m := New("t\xff", "g", func(context.Context) (*control.Admin, error) { return nil, shard.ErrNotFound })
	h := newHistogram(prometheus.NewDesc("h", "A test.", nil, nil))
	m.registry.MustRegister(h)
	h.observe([]shard.Timing{{Duration: time.Second, Count: 256}, {Duration: 2 * time.Second, Count: 3}, {Duration: time.Hour, Count: 1}})
	got := scrape(m)
	for _, line := range []string{
		`h_bucket{le="0.5"} 0`, `h_bucket{le="1"} 256`, `h_bucket{le="300"} 259`, `h_count 260`, `h_sum 3862`,
		"ticklane_redis_up{group=\"g\",topic=\"t\ufffd\"} 0",
	} {
		if !strings.Contains(got, line+"\n") {
			t.Errorf("found no %s in:\n%s", line, got)
		}
	}
}
