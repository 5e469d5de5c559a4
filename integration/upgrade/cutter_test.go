//go:build unix

package upgrade_test

import (
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/ticklane/ticklane/integration/internal/fleet"
)

// A cutter is a proxy for each server of a deployment, which together pass so many requests
// on and then no more. It takes what one read gives for a request.
type cutter struct {
	address   fleet.Address
	listeners []net.Listener
	// ports puts the proxies in place of the nodes that a Cluster names.
	ports    *strings.Replacer
	limit    int64
	requests atomic.Int64
	running  sync.WaitGroup
}

func newCutter(t *testing.T, to fleet.Address, limit int64) *cutter {
	c := &cutter{address: fleet.Address{Cluster: to.Cluster}, limit: limit}
	var ports []string
	for _, server := range to.Addrs {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		must(t, err)
		c.listeners, c.address.Addrs = append(c.listeners, listener), append(c.address.Addrs, listener.Addr().String())
		ports = append(ports, portInShards(server), portInShards(listener.Addr().String()))
	}
	c.ports = strings.NewReplacer(ports...)
	for i, listener := range c.listeners {
		c.running.Go(func() {
			for {
				client, err := listener.Accept()
				if err != nil {
					return
				}
				c.running.Go(func() { c.serve(client, to.Addrs[i]) })
			}
		})
	}
	return c
}

// portInShards spells an address's port as the reply to CLUSTER SHARDS does.
func portInShards(addr string) string {
	_, port, _ := strings.Cut(addr, ":")
	return "port\r\n:" + port + "\r\n"
}

// close returns once the clients have gone, and the servers have carried out all that they got from them.
func (c *cutter) close() {
	for _, listener := range c.listeners {
		_ = listener.Close()
	}
	c.running.Wait()
}

// serve ignores errors, which only tell that the client was killed.
func (c *cutter) serve(client net.Conn, addr string) {
	defer client.Close()
	server, err := net.Dial("tcp", addr)
	if err != nil {
		return
	}
	defer server.Close()
	var replies sync.WaitGroup
	replies.Go(func() {
		eachRead(server, func(reply []byte) { _, _ = client.Write([]byte(c.ports.Replace(string(reply)))) })
	})
	eachRead(client, func(request []byte) {
		if c.requests.Add(1) <= c.limit {
			_, _ = server.Write(request)
		}
	})
	_ = server.(*net.TCPConn).CloseWrite()
	replies.Wait()
}

func eachRead(from net.Conn, take func([]byte)) {
	buffer := make([]byte, 16<<10)
	for {
		n, err := from.Read(buffer)
		if err != nil {
			return
		}
		take(buffer[:n])
	}
}
