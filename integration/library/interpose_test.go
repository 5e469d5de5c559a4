//go:build unix

package library_test

import (
	"context"

	"github.com/redis/go-redis/v9"

	"github.com/ticklane/ticklane/integration/internal/tally"
	"github.com/ticklane/ticklane/integration/localredis/redistest"
	"github.com/ticklane/ticklane/shard/control"
)

// An interposer is called before each of a client's round trips, and can fail it.
type interposer func() error

// interposedAdmin returns the topic's Admin on a client that has an interposer.
func (r *rig) interposedAdmin(addr string, before interposer) *control.Admin {
	r.Helper()
	rdb := redistest.Client(r, addr)
	ops, err := control.Open(r.Context(), rdb, tally.Topic)
	r.must(err)
	rdb.AddHook(before)
	return ops
}

func (interposer) DialHook(next redis.DialHook) redis.DialHook { return next }

func (i interposer) ProcessHook(next redis.ProcessHook) redis.ProcessHook { return interpose(i, next) }

func (i interposer) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return interpose(i, next)
}

func interpose[Request any](before interposer, next func(context.Context, Request) error) func(context.Context, Request) error {
	return func(ctx context.Context, request Request) error {
		if err := before(); err != nil {
			return err
		}
		return next(ctx, request)
	}
}
