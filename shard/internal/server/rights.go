package server

import (
	"context"
	"embed"
	"fmt"
	"slices"
	"strings"

	"github.com/ticklane/ticklane/coordinator/resp"
	"github.com/ticklane/ticklane/shard/internal/script"
	"github.com/ticklane/ticklane/shard/internal/topology"
)

//go:embed lua
var scripts embed.FS

var preflightScript = script.New(scripts, "preflight")

// Rights returns the ACL rules of a user that does everything to one topic.
func Rights(topic string) string {
	// A pattern can hold no space, so that is matched as any character.
	literal := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", "?").Replace(topic)
	return fmt.Sprintf("~%[1]s* ~%[2]s &%[1]s* +@read +@write +@scripting +@pubsub +@connection"+
		" +time +cluster|slots +cluster|shards -@dangerous +info", topology.Prefix, literal)
}

// scripted are the commands that scripts call, each with arguments that parse.
var scripted = resp.Args{
	"EXISTS KEY", "TIME", "UNLINK KEY", "HDEL KEY f", "HEXISTS KEY f", "HGET KEY f", "HGETALL KEY", "HINCRBY KEY f 1", "HLEN KEY",
	"HMGET KEY f", "HRANDFIELD KEY", "HSET KEY f v", "HSETNX KEY f v", "XACK KEY g 0", "XADD KEY * f v", "XAUTOCLAIM KEY g c 0 0",
	"XCLAIM KEY g c 0 0", "XDEL KEY 0", "XGROUP DELCONSUMER KEY g c", "XINFO STREAM KEY", "XLEN KEY", "XPENDING KEY g",
	"XRANGE KEY - +", "XTRIM KEY MINID 0", "ZADD KEY 0 m", "ZCARD KEY", "ZREMRANGEBYLEX KEY - +", "ZREMRANGEBYSCORE KEY 0 0", "ZSCORE KEY m",
}

// sent are the other commands: those that clients send themselves, or that only some features need.
var sent = resp.Args{
	"EVAL s 0", "EVALSHA s 0", "HSCAN KEY 0", "HVALS KEY", "PEXPIRE KEY 1", "PUBLISH KEY m", "PUBSUB NUMSUB",
	"SUBSCRIBE KEY", "WAIT 0 0", "XGROUP CREATE KEY g 0", "XGROUP DESTROY KEY g",
	"XREAD STREAMS KEY 0", "XREADGROUP GROUP g c STREAMS KEY 0", "XREVRANGE KEY + -", "ZCOUNT KEY 0 0", "ZLEXCOUNT KEY - +",
	"ZMSCORE KEY m", "ZRANGE KEY 0 0", "ZREM KEY m",
}

// Preflight refuses a user whose ACL would stop a script halfway.
func Preflight(ctx context.Context, t *topology.Topic) error {
	reply, err := t.Do(ctx, preflightScript.Call([]string{t.Home().MetaKey()}, scripted...))
	if denied := reply.Rest().Texts(); err == nil && len(denied) > 0 {
		err = fmt.Errorf("the Redis user may not run %s; allow that in its ACL", strings.Join(denied, ", "))
	}
	return err
}

// Denied returns what the user lacks to work on a topic, which need not exist.
func Denied(ctx context.Context, client resp.Client, topic string) ([]string, error) {
	own := preflightScript.Call([]string{topology.HomeKey(topic)}, slices.Concat(scripted, sent)...)
	plain := preflightScript.Call([]string{topic}, "XADD KEY * f v", "XRANGE KEY - +")
	err := resp.Run(ctx, client, own, plain)
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(own.Reply.Rest().Texts(), plain.Reply.Rest().Texts())))), err
}
