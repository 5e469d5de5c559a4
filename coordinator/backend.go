package coordinator

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/redis/go-redis/v9"
)

// backend is what one member asks of Redis. Every call may be repeated.
type backend interface {
	// beat lists the member with its claims, and returns the live members.
	beat(ctx context.Context, claims []int) ([]Member, error)
	leave(ctx context.Context) error
	// hold answers the bids that it could place, even if it also fails.
	hold(ctx context.Context, bids []bid) ([]grant, error)
	release(ctx context.Context, shards []int) error
	// listen rings the bell when the roster changes. Rings may be lost.
	listen(ctx context.Context) (bell <-chan struct{}, hangUp func())
}

// A bid asks for a shard's lease under a token, or for more time.
type bid struct {
	shard   int
	token   string
	renewal bool
}

type grant struct {
	bid
	epoch int64
}

func (g grant) refused() bool { return g.epoch == 0 }

var (
	//go:embed lua/beat.lua
	beatSource string
	beatScript = redis.NewScript(beatSource)
	// These two are short, and are sent whole, because a pipeline cannot
	// recover from NOSCRIPT.
	//go:embed lua/hold.lua
	holdSource string
	//go:embed lua/release.lua
	releaseSource string
)

type redisBackend struct {
	rdb  redis.UniversalClient
	cfg  Config
	self Member
}

func (b *redisBackend) beat(ctx context.Context, claims []int) ([]Member, error) {
	entry, err := json.Marshal(Member{ID: b.self.ID, Name: b.self.Name, Shards: claims})
	if err != nil {
		return nil, err
	}
	entries, err := beatScript.Run(ctx, b.rdb, []string{b.cfg.Roster}, b.self.ID, entry, b.cfg.TTL.Milliseconds()).StringSlice()
	if err != nil {
		return nil, fmt.Errorf("send heartbeat: %w", err)
	}
	return decodeMembers(entries)
}

func (b *redisBackend) leave(ctx context.Context) error {
	if err := beatScript.Run(ctx, b.rdb, []string{b.cfg.Roster}, b.self.ID, "", 0).Err(); err != nil {
		return fmt.Errorf("leave the group: %w", err)
	}
	return nil
}

func (b *redisBackend) hold(ctx context.Context, bids []bid) ([]grant, error) {
	pipe := b.rdb.Pipeline()
	replies := make([]*redis.Cmd, len(bids))
	for i, bid := range bids {
		replies[i] = pipe.Eval(ctx, holdSource, []string{b.cfg.Leases[bid.shard]},
			bid.token, b.self.ID, b.self.Name, b.cfg.TTL.Milliseconds(), bid.renewal)
	}
	_, err := pipe.Exec(ctx)
	var grants []grant
	for i, reply := range replies {
		if epoch, err := reply.Int64(); err == nil {
			grants = append(grants, grant{bids[i], epoch})
		}
	}
	if err != nil {
		return grants, fmt.Errorf("hold leases: %w", err)
	}
	return grants, nil
}

func (b *redisBackend) release(ctx context.Context, shards []int) error {
	pipe := b.rdb.Pipeline()
	for _, s := range shards {
		pipe.Eval(ctx, releaseSource, []string{b.cfg.Leases[s]}, b.self.ID)
	}
	if _, err := pipe.Exec(ctx); err != nil {
		return fmt.Errorf("release leases: %w", err)
	}
	return nil
}

func (b *redisBackend) listen(ctx context.Context) (<-chan struct{}, func()) {
	sub := b.rdb.Subscribe(ctx, b.cfg.Roster)
	bell, done := make(chan struct{}, 1), make(chan struct{})
	go func() {
		defer close(done)
		for range sub.Channel() {
			select {
			case bell <- struct{}{}:
			default:
			}
		}
	}()
	return bell, func() {
		if err := sub.Close(); err == nil || errors.Is(err, redis.ErrClosed) {
			<-done
		}
	}
}
