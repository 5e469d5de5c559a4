package try

import (
	"context"
	"errors"
	"os/signal"
	"syscall"

	"github.com/redis/go-redis/v9"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/cli"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/connect"
	"github.com/ticklane/ticklane/integration/localredis"
)

// withAnyRedis runs work that cleans up after itself on --redis or, unless that
// is given, on a private server. It tells which.
func withAnyRedis(ctx context.Context, a *cli.App, tell func(string, ...any), work func(context.Context, redis.UniversalClient) error) (err error) {
	// Neither a closed terminal nor a closed pipe may end the process before it has cleaned up.
	ctx, release := signal.NotifyContext(ctx, syscall.SIGHUP)
	defer release()
	signal.Ignore(syscall.SIGPIPE)

	if a.RedisGiven {
		endpoint, err := connect.Parse(a.Redis)
		if err != nil {
			return cli.Usage(err)
		}
		tell("Redis: yours, at %s. The topics created there are deleted again.", endpoint)
	} else {
		server, startErr := localredis.Start(ctx)
		if startErr != nil {
			return startErr
		}
		defer func() { err = errors.Join(err, server.Close()) }()
		a.Redis = connect.Config{URL: "redis://" + server.Addr}
		if server.Kind == localredis.Miniredis {
			tell("Redis: miniredis, an imitation inside this process, since there is no redis-server or valkey-server on PATH.")
		} else {
			tell("Redis: a private %s at %s.", server.Kind, server.Addr)
		}
	}
	return a.WithRedis(ctx, func(rdb redis.UniversalClient) error { return work(ctx, rdb) })
}
