package live

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"reflect"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/zap"

	"github.com/ticklane/ticklane/integration/localredis/redistest"
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/ticker"
)

// With one attempt, a conflict that counted as a failure would end the drain early.
func TestAConflictIsTriedAgain(t *testing.T) {
	t.Parallel()
	var calls, dead atomic.Int64
	hook := newReceiver(t, func(http.Header, ticker.Alert) int {
		if calls.Add(1) == 1 {
			return http.StatusConflict
		}
		return http.StatusOK
	})
	must(t, Notifier{Name: "n", Sink: hook.Deliver}.Run(t.Context(), withAlerts(t, 2, "X"), group,
		shard.WithAttempts(1), shard.Drain(), shard.OnDead(func(shard.DeadLetter) { dead.Add(1) })))
	if !hook.has("X", 1, 2) || dead.Load() != 0 {
		t.Errorf("accepted %v, with %d dead", hook.accepted, dead.Load())
	}
}

func TestAConflictEnds(t *testing.T) {
	permanent := shard.Permanent(errConflict)
	for name, c := range map[string]struct {
		answer, want error
		stop, took   time.Duration
		calls        int
	}{
		"as a dead letter":     {errConflict, permanent, time.Hour, maxConflict, 14},
		"despite a long pause": {Later{errConflict, time.Hour}, shard.Permanent(Later{errConflict, time.Hour}), time.Hour, maxConflict, 2},
		"undecided, at a stop": {errConflict, errConflict, time.Second, time.Second, 3},
	} {
		synctest.Test(t, func(t *testing.T) {
			running, cancel := context.WithTimeout(t.Context(), c.stop)
			defer cancel()
			calls, began := 0, time.Now()
			n := Notifier{Logger: zap.NewNop(), Sink: func(context.Context, ticker.Alert) error { calls++; return c.answer }}
			err := delivery{Notifier: n, running: running}.deliver(t.Context(), new(shard.Record), result{content: ticker.Alert{}}, new(tally))
			if took := time.Since(began); !reflect.DeepEqual(err, c.want) || took != c.took || calls != c.calls {
				t.Errorf("%s: got %#v after %v and %d calls", name, err, took, calls)
			}
		})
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
	hook, err := NewWebhook(server.URL, "", 200*time.Millisecond)
	must(t, err)
	defer hook.Close()
	hook.client.Transport.(*http.Transport).TLSClientConfig = server.Client().Transport.(*http.Transport).TLSClientConfig

	delivered := func() bool { return hook.Deliver(t.Context(), ticker.Alert{}) == nil }
	redistest.Eventually(t, "an alert is delivered", delivered)
	listener.faded.Store(true)
	for tries := 1; !delivered(); tries++ {
		if tries == 25 {
			t.Fatalf("%d requests in a row have timed out", tries)
		}
	}
}
