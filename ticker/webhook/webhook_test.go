package webhook

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ticklane/ticklane/integration/localredis/redistest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A fadingListener's first connection drops what the server writes, once faded is set.
type fadingListener struct {
	net.Listener
	accepted, faded atomic.Bool
}

func (l *fadingListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil || l.accepted.Swap(true) {
		return conn, err
	}
	return fadingConn{conn, &l.faded}, nil
}

type fadingConn struct {
	net.Conn
	faded *atomic.Bool
}

func (c fadingConn) Write(b []byte) (int, error) {
	if c.faded.Load() {
		return len(b), nil
	}
	return c.Conn.Write(b)
}

func TestADeadHTTP2ConnectionIsReplaced(t *testing.T) {
	t.Parallel()
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(_ http.ResponseWriter, req *http.Request) {
		if req.ProtoMajor != 2 {
			t.Errorf("the request came over %s", req.Proto)
		}
	}))
	listener := &fadingListener{Listener: server.Listener}
	server.Listener, server.EnableHTTP2 = listener, true
	server.StartTLS()
	defer server.Close()
	hook, err := New(server.URL, "", 200*time.Millisecond)
	must(t, err)
	defer hook.Close()
	hook.client.Transport.(*http.Transport).TLSClientConfig = server.Client().Transport.(*http.Transport).TLSClientConfig

	delivered := func() bool { return hook.Post(t.Context(), "e1", []byte("{}")) == nil }
	redistest.Eventually(t, "an alert is delivered", delivered)
	listener.faded.Store(true)
	for tries := 1; !delivered(); tries++ {
		if tries == 25 {
			t.Fatalf("%d requests in a row have timed out", tries)
		}
	}
}

func TestRetryAfterIsSecondsOrADate(t *testing.T) {
	const maxPause = time.Hour // a notifier's
	for text, want := range map[string]time.Duration{
		"120": 2 * time.Minute, time.Now().Add(time.Hour).UTC().Format(http.TimeFormat): time.Hour,
		"": 0, "soon": 0, "-5": 0, "Fri, 21 Feb 2025 02:00:00 GMT": 0, "99999999999999999999": maxPause,
	} {
		if got := min(max(retryAfter(http.Header{"Retry-After": {text}}), 0), maxPause); got.Round(2*time.Minute) != want {
			t.Errorf("%q is %v, want %v", text, got, want)
		}
	}
}

func TestASilentWebhookTimesOutWithoutNamingItself(t *testing.T) {
	release := make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { <-release }))
	defer server.Close()
	defer close(release)
	hook, err := New(server.URL+"/secret", "", 10*time.Millisecond)
	must(t, err)
	if err := hook.Post(t.Context(), "e1", []byte("{}")); !errors.Is(err, context.DeadlineExceeded) || strings.Contains(err.Error(), "secret") {
		t.Errorf("got %v", err)
	}
}
