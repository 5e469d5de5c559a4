package harness

import (
	"context"
	"fmt"
	"net"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"
)

// poolSize is more than any row's blocked readers and publishers need.
const poolSize = 1024

// clone returns a client for one run, so that no row waits for a connection or
// inherits another's.
func clone(rdb redis.UniversalClient, roundTrip time.Duration) (redis.UniversalClient, error) {
	disabled := &maintnotifications.Config{Mode: maintnotifications.ModeDisabled}
	switch theirs := rdb.(type) {
	case *redis.Client:
		o := *theirs.Options()
		o.PoolSize, o.PushNotificationProcessor, o.MaintNotificationsConfig = poolSize, nil, disabled
		o.Dialer = dialer(o.Dialer).farther(roundTrip)
		return redis.NewClient(&o), nil
	case *redis.ClusterClient:
		o := *theirs.Options()
		o.PoolSize, o.PushNotificationProcessor, o.MaintNotificationsConfig = poolSize, nil, disabled
		if o.Dialer == nil {
			o.Dialer = redis.NewDialer(&redis.Options{DialTimeout: o.DialTimeout, TLSConfig: o.TLSConfig})
		}
		o.Dialer = dialer(o.Dialer).farther(roundTrip)
		return redis.NewClusterClient(&o), nil
	}
	return nil, fmt.Errorf("cannot measure through a %T", rdb)
}

type dialer func(ctx context.Context, network, addr string) (net.Conn, error)

// farther adds to every round trip. Unlike a proxy, it takes no CPU from the run.
func (dial dialer) farther(by time.Duration) dialer {
	if by == 0 {
		return dial
	}
	return func(ctx context.Context, network, addr string) (net.Conn, error) {
		conn, err := dial(ctx, network, addr)
		if err != nil {
			return nil, err
		}
		return &farConn{Conn: conn, delay: by}, nil
	}
}

// A farConn delays the first write of a request, so that a pipeline pays once.
type farConn struct {
	net.Conn
	delay  time.Duration
	asking atomic.Bool
}

func (c *farConn) Write(p []byte) (int, error) {
	if !c.asking.Swap(true) {
		time.Sleep(c.delay)
	}
	return c.Conn.Write(p)
}

func (c *farConn) Read(p []byte) (int, error) {
	c.asking.Store(false)
	return c.Conn.Read(p)
}
