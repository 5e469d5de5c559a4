//go:build unix

package upgrade_test

import (
	"fmt"
	"io"
	"math"
	"net"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/ticklane/ticklane/integration/localredis/redistest"
)

// maxCuts bounds the points at which an upgrade is killed.
const maxCuts = 40

func TestUpgradeIsSafeToKill(t *testing.T) {
	forOlderFormats(t, func(t *testing.T, old build) {
		stored := newRig(t, ordered)
		stored.storeLittle(old)
		before := stored.print(old, littleLines)

		whole := stored.clone(t)
		counter := newCutter(t, whole.address.Addrs[0], math.MaxInt64)
		whole.run(whole.present, "upgrade --redis redis://"+counter.Addr().String())
		requests := counter.requests.Load()

		// From the last one down, since the switch comes near the end.
		for cut := requests; cut > 0; cut -= 1 + requests/maxCuts {
			t.Run(fmt.Sprintf("at request %d of %d", cut, requests), func(t *testing.T) {
				r := stored.clone(t)
				r.killUpgradeAt(cut)
				r.wantPrintoutOrAdvice("after the kill", before)

				r.xadd(marketTopic, buriedTick.entry())
				r.upgrade(r.present, marketTopic)
				r.wantPrintout("after the repeat", before)
				r.run(r.present, "evaluate --drain")
				r.run(r.present, toStream)
				r.wantRows("the tick that was added meanwhile", r.rows(r.present, "quotes "+buried), []row{{"ticks": 1.0}})
			})
		}
	})
}

func (r *rig) killUpgradeAt(request int64) {
	c := newCutter(r.T, r.address.Addrs[0], request)
	p := r.start(r.present, "upgrade --redis redis://"+c.Addr().String())
	redistest.Eventually(r, "the upgrade has come so far", func() bool { return c.requests.Load() >= request || p.Exited() })
	p.Kill()
	c.close()
}

// A cutter is a proxy that passes so many requests on and then no more. It takes what one read gives for a request.
type cutter struct {
	net.Listener
	server   string
	limit    int64
	requests atomic.Int64
	running  sync.WaitGroup
}

func newCutter(t *testing.T, server string, limit int64) *cutter {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	c := &cutter{Listener: listener, server: server, limit: limit}
	c.running.Go(func() {
		for {
			client, err := c.Accept()
			if err != nil {
				return
			}
			c.running.Go(func() { c.serve(client) })
		}
	})
	t.Cleanup(c.close)
	return c
}

// close returns once the clients have gone, and the server has carried out all that it got from them.
func (c *cutter) close() {
	_ = c.Close() // it may be closed already
	c.running.Wait()
}

// serve ignores errors, which only tell that the client was killed.
func (c *cutter) serve(client net.Conn) {
	defer client.Close()
	server, err := net.Dial("tcp", c.server)
	if err != nil {
		return
	}
	defer server.Close()
	var replies sync.WaitGroup
	replies.Go(func() {
		_, _ = io.Copy(client, server)
		_, _ = io.Copy(io.Discard, server)
	})
	request := make([]byte, 16<<10)
	for {
		n, err := client.Read(request)
		if err != nil {
			break
		}
		if c.requests.Add(1) <= c.limit {
			_, _ = server.Write(request[:n])
		}
	}
	_ = server.(*net.TCPConn).CloseWrite()
	replies.Wait()
}
