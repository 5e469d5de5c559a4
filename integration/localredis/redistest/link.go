package redistest

import (
	"bytes"
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/Shopify/toxiproxy/v2"
	"github.com/Shopify/toxiproxy/v2/toxics"
	"github.com/rs/zerolog"
)

// A Link is a network path to one server, which the test can break.
type Link struct {
	// Addr is where clients connect in place of the server.
	Addr string

	proxy   *toxiproxy.Proxy
	era     atomic.Pointer[era]
	stalled atomic.Bool
	trap    atomic.Pointer[trap]
	newest  *wire // touched only by the proxy's accepting goroutine
}

// An era lasts from one Cut or Heal to the next, and its connections end with
// it. The proxy listens throughout, so that no other process gets its port.
type era struct {
	over context.Context
	end  context.CancelFunc
}

// A trap catches the next request that has its marker, keeps it until it is
// released, and swallows the reply.
type trap struct {
	marker                      []byte
	caught, released, swallowed chan struct{}
}

// A wire is one connection through a Link.
type wire struct {
	era  *era
	trap atomic.Pointer[trap]
}

var registerTap = sync.OnceFunc(func() { toxics.Register("tap", new(tap)) })

// NewLink starts a toxiproxy to the server at addr, for as long as the test lives.
func NewLink(t testing.TB, addr string) *Link {
	t.Helper()
	registerTap()
	api := toxiproxy.NewServer(toxiproxy.NewMetricsContainer(nil), zerolog.Nop())
	proxy := toxiproxy.NewProxy(api, t.Name(), "127.0.0.1:0", addr)
	l := &Link{proxy: proxy}
	l.era.Store(newEra())
	for _, stream := range []string{"upstream", "downstream"} {
		added, err := proxy.Toxics.AddToxicJson(strings.NewReader(`{"type": "tap", "stream": "` + stream + `"}`))
		must(t, err)
		*added.Toxic.(*tap) = tap{link: l, requests: stream == "upstream"}
	}
	must(t, proxy.Start())
	t.Cleanup(proxy.Stop)
	t.Cleanup(l.Cut) // lets go of a request that is still held
	l.Addr = proxy.Listen
	return l
}

// Delay makes every round trip take so many milliseconds longer. Call it once.
func (l *Link) Delay(t testing.TB, d time.Duration) {
	t.Helper()
	toxic := fmt.Sprintf(`{"type": "latency", "stream": "downstream", "attributes": {"latency": %d}}`, d.Milliseconds())
	_, err := l.proxy.Toxics.AddToxicJson(strings.NewReader(toxic))
	must(t, err)
}

func newEra() *era {
	over, end := context.WithCancel(context.Background())
	return &era{over, end}
}

// Cut closes every connection, and each new one, until Heal.
func (l *Link) Cut() { l.era.Load().end() }

// Stall drops all traffic and leaves the connections open, until Heal.
func (l *Link) Stall() { l.stalled.Store(true) }

// Heal closes every connection and lets new ones through.
func (l *Link) Heal() {
	l.Cut()
	l.stalled.Store(false)
	l.era.Store(newEra())
}

// SwallowReply lets the next request that contains marker reach the server, and
// closes its connection in place of the reply. Then it closes the channel. The
// marker should lie near the start of the request, to arrive in one piece.
func (l *Link) SwallowReply(marker string) <-chan struct{} {
	_, deliver := l.HoldRequest(marker)
	return deliver()
}

// HoldRequest is SwallowReply, but the request waits in the link until deliver
// is called.
func (l *Link) HoldRequest(marker string) (held <-chan struct{}, deliver func() (swallowed <-chan struct{})) {
	t := &trap{[]byte(marker), make(chan struct{}), make(chan struct{}), make(chan struct{})}
	l.trap.Store(t)
	return t.caught, func() <-chan struct{} {
		close(t.released)
		return t.swallowed
	}
}

// A tap is the toxic that applies a Link's faults to one direction.
type tap struct {
	link     *Link
	requests bool
}

// NewState gives both directions of a connection the same wire. The proxy
// starts the direction of the requests first.
func (t *tap) NewState() any {
	if t.requests {
		t.link.newest = &wire{era: t.link.era.Load()}
	}
	return t.link.newest
}

// Pipe is never interrupted, because a Link's toxics never change.
func (t *tap) Pipe(stub *toxics.ToxicStub) {
	t.forward(stub, stub.State.(*wire))
	stub.Close()
	for range stub.Input { //nolint:revive // emptying it unblocks the proxy's reader
	}
}

func (t *tap) forward(stub *toxics.ToxicStub, w *wire) {
	for {
		select {
		case <-w.era.over.Done():
			return
		case chunk := <-stub.Input:
			if chunk == nil || w.era.over.Err() != nil || t.swallows(w, chunk.Data) {
				return
			}
			if !t.link.stalled.Load() {
				stub.Output <- chunk
			}
		}
	}
}

func (t *tap) swallows(w *wire, data []byte) bool {
	if t.requests {
		if trap := t.link.trap.Load(); trap != nil && bytes.Contains(data, trap.marker) && t.link.trap.CompareAndSwap(trap, nil) {
			close(trap.caught)
			select {
			case <-trap.released:
			case <-w.era.over.Done():
			}
			w.trap.Store(trap)
		}
		return false
	}
	trap := w.trap.Swap(nil)
	if trap != nil {
		close(trap.swallowed)
	}
	return trap != nil
}
