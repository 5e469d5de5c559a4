package packed

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/ticklane/ticklane/bench/internal/harness"
	"github.com/ticklane/ticklane/bench/internal/rows"
)

// FramesABatch is the most of one partition that share an acknowledgement.
const FramesABatch = 32

const (
	frameField = "f"
	// block only bounds how long a member takes to stop.
	block = 25 * time.Millisecond
)

// OnRedis has a stream for each partition. A member reads all of its own with one
// XREADGROUP, and stores the results in the transaction that acknowledges them.
var OnRedis = harness.Row{
	Name: rows.PackedRedis, Ordered: true, Open: openRedis,
	About: "go-redis: frames on fixed partitions, the evaluator, states stored with each XACK",
}

type onRedis struct {
	*harness.Run
	streams []string
}

func openRedis(ctx context.Context, r *harness.Run) (harness.Pipe, error) {
	p := &onRedis{Run: r}
	for i := range r.Shards {
		p.streams = append(p.streams, p.key(i%r.Members, strconv.Itoa(i)))
		if err := r.Redis.XGroupCreateMkStream(ctx, p.streams[i], harness.Group, "0").Err(); err != nil {
			return harness.Pipe{}, errors.Join(err, p.delete(ctx))
		}
	}
	return harness.Pipe{Publish: p.publish, Consume: p.consume, Store: Store{r, p.read}, Trim: p.trim, Delete: p.delete}, nil
}

// key keeps all that is a member's in one slot of a Cluster.
func (p *onRedis) key(member int, suffix string) string {
	return fmt.Sprintf("{%s-%d}:%s", p.Name, member, suffix)
}

func (p *onRedis) publish(ctx context.Context) error {
	pipe := p.Redis.Pipeline()
	return Publish(ctx, p.Run, func(frames [][]byte) error {
		for i, frame := range frames {
			if len(frame) > 0 {
				pipe.XAdd(ctx, &redis.XAddArgs{Stream: p.streams[i], Values: []any{frameField, frame}})
			}
		}
		_, err := pipe.Exec(ctx)
		return err
	})
}

func (p *onRedis) consume(ctx context.Context, member int) error {
	if member >= p.Shards {
		return nil // no partition is left for it
	}
	var own []string
	for i := member; i < p.Shards; i += p.Members {
		own = append(own, p.streams[i])
	}
	args := &redis.XReadGroupArgs{
		Group: harness.Group, Consumer: strconv.Itoa(member), Count: FramesABatch, Block: block,
		Streams: append(own, slices.Repeat([]string{">"}, len(own))...),
	}
	e, tx := NewEvaluator(p.Run), p.Redis.TxPipeline()
	commit := func(c *Changes) error { return p.commit(ctx, tx, member, c) }
	var frame []byte
	var ids []string
	for {
		streams, err := p.Redis.XReadGroup(ctx, args).Result()
		if errors.Is(err, redis.Nil) {
			continue
		} else if err != nil {
			return err
		}
		for _, stream := range streams {
			ids = ids[:0]
			for _, entry := range stream.Messages {
				text, _ := entry.Values[frameField].(string)
				frame = append(frame[:0], text...)
				ids = append(ids, entry.ID)
				if err := e.Apply(frame); err != nil {
					return err
				}
			}
			tx.XAck(ctx, stream.Stream, harness.Group, ids...)
		}
		if err := e.Commit(commit); err != nil {
			return err
		}
	}
}

// commit adds the changes to a transaction that has the acknowledgements, and runs it.
func (p *onRedis) commit(ctx context.Context, tx redis.Pipeliner, member int, c *Changes) error {
	var states, parts []any
	var deleted []string
	for i, key := range c.Keys {
		value := c.Values[i]
		switch {
		case !IsPart(key):
			states = append(states, key, value)
		case len(value) > 0:
			parts = append(parts, key, value)
		default:
			deleted = append(deleted, key)
		}
	}
	tx.HSet(ctx, p.key(member, "states"), states...)
	if len(parts) > 0 {
		tx.HSet(ctx, p.key(member, "parts"), parts...)
	}
	if len(deleted) > 0 {
		tx.HDel(ctx, p.key(member, "parts"), deleted...)
	}
	if len(c.Candles) > 0 {
		tx.XAdd(ctx, &redis.XAddArgs{Stream: p.key(member, "candles"), Values: []any{frameField, c.Candles}})
	}
	_, err := tx.Exec(ctx)
	return err
}

func (p *onRedis) read(ctx context.Context, partsToo bool) (map[string]string, error) {
	all := map[string]string{}
	hashes := []string{"states"}
	if partsToo {
		hashes = append(hashes, "parts")
	}
	for member := range p.Members {
		for _, hash := range hashes {
			values, err := p.Redis.HGetAll(ctx, p.key(member, hash)).Result()
			if err != nil {
				return nil, err
			}
			maps.Copy(all, values)
		}
	}
	return all, nil
}

func (p *onRedis) trim(ctx context.Context) (err error) {
	for _, stream := range p.streams {
		err = errors.Join(err, p.TrimAcknowledged(ctx, stream))
	}
	for member := range p.Members {
		err = errors.Join(err, p.Redis.XTrimMaxLen(ctx, p.key(member, "candles"), 0).Err())
	}
	return err
}

func (p *onRedis) delete(ctx context.Context) error {
	pipe := p.Redis.Pipeline()
	for _, stream := range p.streams {
		pipe.Unlink(ctx, stream)
	}
	for member := range p.Members {
		pipe.Unlink(ctx, p.key(member, "states"), p.key(member, "parts"), p.key(member, "candles"))
	}
	_, err := pipe.Exec(ctx)
	return err
}
