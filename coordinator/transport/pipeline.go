package transport

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/ticklane/ticklane/coordinator/resp"
)

const (
	// replicaTimeout is below go-redis's default time-out for a reply.
	replicaTimeout = 2 * time.Second
	// A call that blocks may take blockMargin longer than it has asked for.
	blockMargin = 2 * time.Second
)

// pipeline makes calls on one connection. It goes again for those whose script the
// server lacks, the first with its source. Asking is for a Cluster slot that the server is importing.
func pipeline(ctx context.Context, rdb redis.UniversalClient, calls []*resp.Call, asking bool) {
	for missing := map[*resp.Script]bool{}; len(calls) > 0; {
		resent := len(missing) > 0
		send(ctx, rdb, calls, asking, missing)
		// Go-redis acts on some errors, but does not see one in a raw reply. So all go again, and that read not raw.
		if i := slices.IndexFunc(calls, func(c *resp.Call) bool { return errors.Is(c.Err, errNoList) }); i >= 0 {
			calls[i].Limit = 0
			continue
		}
		var again []*resp.Call
		for _, c := range calls {
			if c.Err != nil && (errors.Is(c.Err, redis.ErrNoScript) || redis.HasErrorPrefix(c.Err, "NOSCRIPT")) {
				again, missing[c.Script] = append(again, c), true
			}
		}
		if resent && len(again) == len(calls) {
			return
		}
		calls = again
	}
}

func send(ctx context.Context, rdb redis.UniversalClient, calls []*resp.Call, asking bool, missing map[*resp.Script]bool) {
	cmds, replicas, block := make([]redis.Cmder, len(calls)), 0, time.Duration(0)
	for i, c := range calls {
		if c.Limit > 0 {
			raw := &limitedReply{raw: make([]byte, 0, min(c.Size, c.Limit)), limit: c.Limit}
			cmds[i], c.Reply.Value = redis.NewRawWriteToCmd(ctx, raw, c.Args...), raw
		} else {
			cmds[i] = redis.NewCmd(ctx, argsOf(c, missing[c.Script])...)
		}
		delete(missing, c.Script)
		replicas, block = max(replicas, c.Replicas), max(block, c.Block)
	}
	if single, ok := rdb.(*redis.Client); ok && block > 0 {
		rdb = single.WithTimeout(max(single.Options().ReadTimeout, block+blockMargin))
	}
	if len(calls) == 1 && replicas == 0 && !asking {
		finish(calls[0], cmds[0], rdb.Process(ctx, cmds[0]))
		return
	}

	pipe := rdb.Pipeline()
	for _, cmd := range cmds {
		if asking {
			pipe.Do(ctx, "ASKING")
		}
		_ = pipe.Process(ctx, cmd) // it only queues
	}
	var wait *redis.Cmd
	if replicas > 0 {
		wait = pipe.Do(ctx, "WAIT", replicas, replicaTimeout.Milliseconds())
	}
	_, failure := pipe.Exec(ctx)
	for i, c := range calls {
		finish(c, cmds[i], failure)
		if c.Replicas > 0 && c.Outcome() == nil {
			c.Err = replicated(wait, c.Replicas)
		}
	}
}

func argsOf(c *resp.Call, withSource bool) []any {
	if c.Script == nil {
		return c.Args
	}
	args := append(make([]any, 0, 3+len(c.Keys)+len(c.Args)), "evalsha", &c.Script.SHA, len(c.Keys))
	if withSource {
		args[0], args[1] = "eval", c.Script.Source
	}
	for i := range c.Keys {
		args = append(args, &c.Keys[i])
	}
	return append(args, c.Args...)
}

// finish gives a call its outcome, or the pipeline's failure if it got none.
func finish(c *resp.Call, cmd redis.Cmder, failure error) {
	var value any
	err := cmd.Err()
	switch cmd := cmd.(type) {
	case *redis.Cmd:
		value = cmd.Val()
	case *redis.RawWriteToCmd:
		if raw, _ := c.Reply.Value.(*limitedReply); err == nil && len(raw.raw) > 0 {
			c.Cut = raw.cut
			value, err = raw.value(strings.HasPrefix(cmd.Name(), "xread"))
		}
	}
	if value == nil && err == nil {
		err = failure
	}
	c.Reply.Value, c.Err = value, translate(err)
}

// translate returns an error of go-redis as package resp has it.
func translate(err error) error {
	switch {
	case errors.Is(err, redis.Nil):
		return nil
	case errors.Is(err, redis.ErrClosed):
		return closedError{err}
	}
	return err
}

// A closedError is go-redis's error for a closed client, which is that of package resp too.
type closedError struct{ error }

func (e closedError) Unwrap() []error { return []error{e.error, resp.ErrClosed} }

func replicated(wait *redis.Cmd, want int) error {
	got, err := wait.Int()
	if err == nil && got < want {
		err = fmt.Errorf("%w: %d of %d within %v", resp.ErrUnreplicated, got, want, replicaTimeout)
	}
	return err
}
