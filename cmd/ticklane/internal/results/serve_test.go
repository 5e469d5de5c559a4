package results

import (
	"cmp"
	"net"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"

	"go.uber.org/zap"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/cli"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/results/api"
	"github.com/ticklane/ticklane/integration/localredis/redistest"
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/ticker/live"
)

// An everywhere listens on loopback, and says that it does so on every interface.
type everywhere struct{ net.Listener }

func (everywhere) Addr() net.Addr { return &net.TCPAddr{IP: net.IPv6unspecified} }

func TestBeyondLoopbackOnlyTheMarketIsOpen(t *testing.T) {
	rdb := redistest.Client(t, redistest.Addr(t))
	topic, err := shard.Open(t.Context(), rdb, "ticks", shard.WithShards(1))
	if err == nil {
		err = live.Evaluate(t.Context(), topic, "evaluators", live.Config{}, shard.Drain())
	}
	listener, listenErr := net.Listen("tcp", "127.0.0.1:0")
	if err := cmp.Or(err, listenErr); err != nil {
		t.Fatal(err)
	}
	var serving sync.WaitGroup
	t.Cleanup(serving.Wait)
	serving.Go(func() {
		config := api.Config{Home: api.Name{Topic: "ticks", Group: "evaluators"}, Access: api.Access{WriteToken: "writer"}, Redis: rdb}
		if err := Serve(t.Context(), &cli.App{Log: zap.NewNop()}, everywhere{listener}, config); err != nil {
			t.Error(err)
		}
	})
	for _, c := range []struct {
		path, token string
		want        int
	}{
		{"/quotes", "", http.StatusOK}, {"/metrics", "", http.StatusOK}, {"/status", "writer", http.StatusOK},
		{"/status", "", http.StatusUnauthorized}, {"/alerts", "", http.StatusUnauthorized}, {"/events?of=alerts", "", http.StatusUnauthorized},
		{"/states", "writer", http.StatusForbidden}, {"/groups", "writer", http.StatusForbidden}, {"/status?group=other", "writer", http.StatusForbidden},
	} {
		req := httptest.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+listener.Addr().String()+c.path, nil)
		req.RequestURI, req.Host = "", "ticklane-serve"
		req.Header.Set("Authorization", "Bearer "+c.token)
		resp, err := http.DefaultClient.Do(req)
		if err != nil {
			t.Fatal(err)
		}
		_ = resp.Body.Close()
		if resp.StatusCode != c.want {
			t.Errorf("%s with the token %q answered %d, want %d", c.path, c.token, resp.StatusCode, c.want)
		}
	}
}
