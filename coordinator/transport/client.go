// Package transport carries the calls of packages coordinator and shard on a go-redis client, so that little
// else names go-redis, whose generic code each package would compile anew. It is not for users.
package transport

import (
	"context"
	"reflect"
	"sync"

	"github.com/redis/go-redis/v9"

	"github.com/ticklane/ticklane/coordinator/resp"
)

// A Client is a [resp.Client].
type Client struct {
	// Redis is the client that it wraps.
	Redis redis.UniversalClient
	// At most one of these is set.
	single  *redis.Client
	cluster *cluster
	ring    bool
}

// Wrap uses rdb as it is. On a Cluster it calls the masters' own clients, so
// that nothing is read from a replica, and a WAIT follows the writes that it is for.
func Wrap(rdb redis.UniversalClient) *Client {
	c := &Client{Redis: rdb, single: find[redis.Client](rdb), ring: find[redis.Ring](rdb) != nil}
	if inner := find[redis.ClusterClient](rdb); inner != nil {
		c.cluster = &cluster{rdb: inner}
	}
	return c
}

// SameServer reports whether two clients are known to reach the same keys.
func (c *Client) SameServer(other *Client) bool {
	if c.cluster != nil && other.cluster != nil {
		return c.cluster.rdb == other.cluster.rdb
	}
	return c.single != nil && c.single == other.single
}

// find looks through wrappers that embed a client, as those for tracing do.
func find[T any](rdb any) *T {
	if c, ok := rdb.(*T); ok {
		return c
	}
	if v := reflect.Indirect(reflect.ValueOf(rdb)); v.Kind() == reflect.Struct {
		for field, value := range v.Fields() {
			if field.Anonymous && field.IsExported() {
				if c := find[T](value.Interface()); c != nil {
					return c
				}
			}
		}
	}
	return nil
}

// Exchange implements [resp.Client].
func (c *Client) Exchange(ctx context.Context, calls ...*resp.Call) {
	switch {
	case c.cluster != nil:
		c.cluster.exchange(ctx, calls)
	case c.single != nil && len(calls) > 0 && calls[0].Block > 0: // no wrapper can be given a longer time-out
		pipeline(ctx, c.single, calls, false)
	default:
		pipeline(ctx, c.Redis, calls, false)
	}
}

// Master implements [resp.Client]. It asks no server once a call has succeeded.
func (c *Client) Master(key string) string {
	if c.ring {
		return "ring"
	} else if c.cluster == nil {
		return ""
	}
	master, err := c.cluster.rdb.MasterForKey(context.Background(), key)
	if err != nil {
		return "unknown"
	}
	return master.Options().Addr
}

// Subscribe listens on the server of the first channel's name, until that fails or ctx ends.
// It calls heard for each message, and for each channel once it is subscribed.
func (c *Client) Subscribe(ctx context.Context, heard func(channel string), channels ...string) (err error) {
	server := c.Redis
	if c.cluster != nil {
		if server, err = c.cluster.rdb.MasterForKey(ctx, channels[0]); err != nil {
			return err
		}
	}
	sub := server.Subscribe(ctx, channels...)
	defer sub.Close()
	defer context.AfterFunc(ctx, func() { _ = sub.Close() })() // interrupts Receive
	for {
		event, err := sub.Receive(ctx)
		if err != nil {
			return err
		}
		switch event := event.(type) {
		case *redis.Subscription:
			heard(event.Channel)
		case *redis.Message:
			heard(event.Channel)
		}
	}
}

// Masters returns a client of each master, by address. That of a lone server is "".
func (c *Client) Masters(ctx context.Context) (map[string]resp.Client, error) {
	if c.cluster == nil {
		return map[string]resp.Client{"": c}, nil
	}
	var mu sync.Mutex
	masters := map[string]resp.Client{}
	err := c.cluster.rdb.ForEachMaster(ctx, func(_ context.Context, master *redis.Client) error {
		mu.Lock()
		defer mu.Unlock()
		masters[master.Options().Addr] = Wrap(master)
		return nil
	})
	return masters, err
}
