// Package goredis carries package store's calls on a go-redis client. No other
// package below shard names go-redis, whose generic code each would compile anew.
package goredis

import (
	"context"
	"errors"
	"os"
	"reflect"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/ticklane/ticklane/shard/internal/sched"
	"github.com/ticklane/ticklane/shard/internal/store"
)

// A Client is a [store.Client].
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

// Exchange implements [store.Client].
func (c *Client) Exchange(ctx context.Context, calls ...*store.Call) {
	switch {
	case c.cluster != nil:
		c.cluster.exchange(ctx, calls)
	case c.single != nil && len(calls) > 0 && calls[0].Block > 0: // no wrapper can be given a longer time-out
		pipeline(ctx, c.single, calls, false)
	default:
		pipeline(ctx, c.Redis, calls, false)
	}
}

// Master implements [store.Client]. It asks no server once a call has succeeded.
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

// Subscribe implements [store.Client]. It misses what is sent while it reconnects.
func (c *Client) Subscribe(ctx context.Context, channel string, heard func(string)) {
	for ctx.Err() == nil {
		sub := c.Redis.Subscribe(ctx, channel)
		stop := context.AfterFunc(ctx, func() { _ = sub.Close() })
		pause := 100 * time.Millisecond
		if redis.IsPermissionError(listen(ctx, sub, heard)) {
			pause = time.Minute
		}
		stop()
		_ = sub.Close()
		sched.Sleep(ctx, sched.Real{}, pause)
	}
}

// listen returns when the connection fails, or a quiet one leaves a PING unanswered.
func listen(ctx context.Context, sub *redis.PubSub, heard func(string)) error {
	for pinged := false; ; {
		event, err := sub.ReceiveTimeout(ctx, 3*time.Second)
		if m, ok := event.(*redis.Message); ok {
			heard(m.Payload)
		}
		pinged = !pinged && errors.Is(err, os.ErrDeadlineExceeded)
		if pinged {
			err = sub.Ping(ctx)
		}
		if err != nil {
			return err
		}
	}
}

// Servers asks each master about itself, and returns them by address.
func (c *Client) Servers(ctx context.Context) ([]store.Server, error) {
	if c.cluster == nil {
		return []store.Server{store.Describe(ctx, c, "")}, nil
	}
	return c.cluster.servers(ctx)
}
