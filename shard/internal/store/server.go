package store

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// A Server is what one master says of itself.
type Server struct {
	Addr string
	// Info has the fields of INFO, unless Err says why not.
	Info map[string]string
	Err  error

	client Client
}

// Describe asks the one server of a client.
func Describe(ctx context.Context, client Client, addr string) Server {
	info := commandAt("", "INFO")
	client.Exchange(ctx, info)
	s := Server{Addr: addr, Info: map[string]string{}, Err: info.Err, client: client}
	for line := range strings.Lines(info.Reply.text()) {
		if name, value, ok := strings.Cut(strings.TrimSpace(line), ":"); ok {
			s.Info[name] = value
		}
	}
	return s
}

// Number returns a field of Info, or 0.
func (s Server) Number(field string) int64 { return number(s.Info[field]) }

// Snapshots returns the server's schedule of snapshots, which is "" for none.
func (s Server) Snapshots(ctx context.Context) (string, error) {
	config := commandAt("", "CONFIG", "GET", "save")
	s.client.Exchange(ctx, config)
	return config.Reply.field("save").text(), config.Err
}

// Rights returns the ACL rules of a user that does everything to one topic.
func Rights(topic string) string {
	// A pattern can hold no space, so that is matched as any character.
	literal := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", "?").Replace(topic)
	return fmt.Sprintf("~%[1]s* ~%[2]s &%[1]s* +@read +@write +@scripting +@pubsub +@connection"+
		" +time +cluster|slots +cluster|shards -@dangerous +info", prefix, literal)
}

// sent are the other commands: those that clients send themselves, or that only some features need.
var sent = Args{
	"EVAL s 0", "EVALSHA s 0", "HSCAN KEY 0", "HSETNX KEY f v", "HVALS KEY", "PUBLISH KEY m", "PUBSUB NUMSUB", "SADD KEY m",
	"SMEMBERS KEY", "SREM KEY m", "SUBSCRIBE KEY", "UNLINK KEY", "WAIT 0 0", "XGROUP CREATE KEY g 0", "XGROUP DESTROY KEY g",
	"XREAD STREAMS KEY 0", "XREADGROUP GROUP g c STREAMS KEY 0", "XREVRANGE KEY + -", "ZMSCORE KEY m", "ZRANGE KEY 0 0",
	"ZREM KEY m", "HKEYS KEY",
}

// Denied returns what the user lacks to work on a topic, which need not exist.
func Denied(ctx context.Context, client Client, topic string) ([]string, error) {
	own := preflightScript.call([]string{newSpace("0", escape(topic)).key(partMeta)}, slices.Concat(scripted, sent)...)
	plain := preflightScript.call([]string{topic}, "XADD KEY * f v", "XRANGE KEY - +")
	err := (&Topic{client: client}).run(ctx, own, plain)
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(own.result().texts(), plain.result().texts())))), err
}
