package transport

import (
	"context"
	"net"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"
)

const (
	// poolSize is more than a member uses at once on one master, where each of a topic's slots has a read that blocks.
	poolSize = 96
	// askSentinelEvery is how often a private client asks who the master is.
	askSentinelEvery = time.Second
)

var noMaintenance = &maintnotifications.Config{Mode: maintnotifications.ModeDisabled}

// Private returns a client with c's settings and connections of its own. Blocking
// reads would hold those of a shared pool, and only closing a client interrupts
// them. It reads from no cache. A client of an unknown type has to be shared.
func (c *Client) Private() (private *Client, closeClient func()) {
	var rdb redis.UniversalClient
	stop := func() {}
	switch theirs, single := c.Redis.(*redis.Client); {
	case single:
		o := ownOptions(theirs)
		if o.Addr == "FailoverClient" { // which is all that tells a Sentinel's client apart
			stop = followSentinel(o)
		}
		rdb = redis.NewClient(o)
	case c.cluster != nil:
		o := *c.cluster.rdb.Options()
		o.PoolSize, o.MaxActiveConns, o.MinIdleConns, o.MaxIdleConns, o.PipelinePoolSize = poolSize, 0, 0, 0, -1
		o.Protocol, o.ContextTimeoutEnabled, o.PushNotificationProcessor, o.MaintNotificationsConfig = 2, true, nil, noMaintenance
		o.ClientSideCacheConfig, o.ReadOnly, o.RouteByLatency, o.RouteRandomly = nil, false, false, false
		if o.ClusterSlots != nil {
			o.ClusterStateReloadInterval = askSentinelEvery
		}
		rdb = redis.NewClusterClient(&o)
	default:
		return c, stop
	}
	return Wrap(rdb), sync.OnceFunc(func() {
		_ = rdb.Close()
		stop()
	})
}

func ownOptions(theirs *redis.Client) *redis.Options {
	o := *theirs.Options()
	o.PoolSize, o.MaxActiveConns, o.MinIdleConns, o.MaxIdleConns, o.PipelinePoolSize = poolSize, 0, 0, 0, -1
	o.Protocol, o.ContextTimeoutEnabled, o.PushNotificationProcessor, o.MaintNotificationsConfig = 2, true, nil, noMaintenance
	o.ClientSideCacheConfig, o.ClientSideCache = nil, nil
	return &o
}

// followSentinel makes a client drop its connections to a former master, which
// after a planned failover stays up and takes writes. Go-redis does that only for
// the client that it has made itself, whose dialer is all that knows the master.
func followSentinel(o *redis.Options) (stop func()) {
	var conns sync.Map
	dial := o.Dialer
	o.Dialer = func(ctx context.Context, network, addr string) (net.Conn, error) {
		conn, err := dial(ctx, network, addr)
		if err != nil {
			return nil, err
		}
		conns.Store(conn, conn.RemoteAddr().String())
		return trackedConn{conn, &conns}, nil
	}
	ctx, cancel := context.WithCancel(context.Background())
	go func() { // it is not waited for, since nothing interrupts a question to a silent Sentinel
		for tick := time.Tick(askSentinelEvery); ctx.Err() == nil; {
			select {
			case <-ctx.Done():
			case <-tick:
				if master, err := dial(ctx, "tcp", ""); err == nil {
					for conn, addr := range conns.Range {
						if addr != master.RemoteAddr().String() {
							_ = trackedConn{conn.(net.Conn), &conns}.Close()
						}
					}
					_ = master.Close()
				}
			}
		}
	}()
	return cancel
}

type trackedConn struct {
	net.Conn
	all *sync.Map
}

func (c trackedConn) Close() error {
	c.all.Delete(c.Conn)
	return c.Conn.Close()
}
