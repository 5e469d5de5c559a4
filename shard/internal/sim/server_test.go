package sim

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ticklane/ticklane/shard/internal/sched"
	"github.com/ticklane/ticklane/shard/internal/store"
)

// A server is a deployment of Redis and the network to it. As a Cluster it only
// tells clients of several masters, and refuses a call that spans hash tags.
type server struct {
	*process
	db      database
	lua     *interpreter
	cluster bool
	checker *checker
	// observe is told of each request and its reply.
	observe func(request, any)

	full, deniesXADD bool
	// lossy is the share of requests that meet a mishap.
	lossy float64
	// epoch rises when all connections are lost.
	epoch       int
	appended    sched.Cond
	subscribers []*subscriber
}

type request struct {
	script     *store.Script
	keys, args []string
	block      time.Duration
}

type subscriber struct {
	ctx     context.Context
	of      *process
	channel string
	heard   func(string)
}

var (
	growing = []string{"HSET", "HSETNX", "HINCRBY", "SADD", "XADD", "ZADD"}
	writing = append([]string{"HDEL", "SREM", "UNLINK", "XDEL", "XTRIM", "ZREM"}, growing...)
)

func (s *server) allowed(command string) bool { return command != "XADD" || !s.deniesXADD }

// execute runs a command or a script at once.
func (s *server) execute(q request) (reply any) {
	wrote := false // after which a script may go on although the server is full
	call := func(args []string) any {
		switch name := args[0]; {
		case !s.allowed(name):
			return serverError("ERR The user executing the script can't run this command or subcommand")
		case s.full && !wrote && slices.Contains(growing, name):
			return serverError("OOM command not allowed when used memory > 'maxmemory'.")
		case slices.Contains(writing, name):
			wrote = true
			if name == "XADD" {
				s.appended.Broadcast()
			}
			s.checker.beforeWrite(s.db, q, args)
		}
		return s.db.exec(s.Now(), args[0], args[1:])
	}
	if q.script == nil {
		reply = call(q.args)
	} else {
		s.lua.call, s.lua.allowed = call, s.allowed
		reply = s.lua.run(q.script, q.keys, q.args)
	}
	s.checker.afterRequest()
	s.observe(q, reply)
	return reply
}

func (s *server) do(args ...string) any { return s.execute(request{args: args}) }

// serve runs a pipeline, between whose requests other clients get a turn.
func (s *server) serve(requests []request, epoch int) (replies []any) {
	for _, q := range requests {
		s.Yield()
		if s.epoch != epoch {
			return nil
		}
		if q.script == nil && q.args[0] == "PUBLISH" {
			replies = append(replies, s.publish(q.args[1], q.args[2]))
			continue
		}
		reply := s.execute(q)
		for deadline := s.Now().Add(q.block); reply == nil && s.Now().Before(deadline); {
			sched.Sleep(context.Background(), s, deadline.Sub(s.Now()), s.appended.Next())
			if s.epoch != epoch {
				return nil
			}
			reply = s.execute(q)
		}
		replies = append(replies, reply)
	}
	return replies
}

func (s *server) publish(channel, message string) int64 {
	s.subscribers = slices.DeleteFunc(s.subscribers, func(sub *subscriber) bool { return sub.ctx.Err() != nil })
	for _, sub := range s.subscribers {
		if sub.channel == channel && !s.mishap() {
			sub.of.AfterFunc(s.s.upTo(time.Millisecond), func() { sub.heard(message) })
		}
	}
	return 0
}

func (s *server) mishap() bool { return s.s.random.Float64() < s.lossy }

// A client is a process's [store.Client].
type client struct {
	server *server
	of     *process
	closed chan struct{}
}

func (s *server) connect(p *process) *client { return &client{s, p, make(chan struct{})} }

func (c *client) close() {
	if !sched.Closed(c.closed) {
		close(c.closed)
	}
}

func tagOf(key string) string {
	tag, _, _ := strings.Cut(key, "}")
	return tag
}

func (c *client) Master(key string) string {
	if !c.server.cluster {
		return ""
	}
	tag := tagOf(key)
	return fmt.Sprint("master ", tag[len(tag)-1]%3)
}

func (c *client) Subscribe(ctx context.Context, channel string, heard func(string)) {
	c.server.subscribers = append(c.server.subscribers, &subscriber{ctx, c.of, channel, heard})
	c.of.Wait(ctx.Done())
}

var errTimeout = errors.New("i/o timeout")

// Exchange, like go-redis, heeds its context only before it sends.
func (c *client) Exchange(ctx context.Context, calls ...*store.Call) {
	var replies []any
	err := ctx.Err()
	if err == nil && !sched.Closed(c.closed) && !sched.Closed(c.of.crashed) {
		answered := make(chan struct{})
		c.send(c.requestsOf(calls), func(got []any) {
			replies = got
			close(answered)
		})
		c.of.Wait(answered, c.closed, c.of.crashed)
		err = errTimeout
	}
	if sched.Closed(c.closed) || sched.Closed(c.of.crashed) {
		replies, err = nil, store.ErrClosed
	}
	for i, call := range calls {
		call.Reply.Value, call.Err = nil, err
		if i < len(replies) {
			call.Err, _ = replies[i].(error)
			if call.Err == nil {
				call.Reply.Value = replies[i]
			}
		}
	}
}

// send drops, delays or repeats some requests, and drops some replies.
func (c *client) send(requests []request, answer func([]any)) {
	s, epoch := c.server, c.server.epoch
	arrive := func(d time.Duration, then func([]any)) {
		s.AfterFunc(d, func() {
			replies := s.serve(requests, epoch)
			s.s.after(s.s.upTo(time.Millisecond), func() { then(replies) })
		})
	}
	if !s.mishap() {
		arrive(s.s.upTo(time.Millisecond), answer)
		return
	}
	timeOut := func() { s.s.after(s.s.upTo(time.Second), func() { answer(nil) }) }
	ignore := func([]any) {}
	switch s.s.random.IntN(4) {
	case 0:
		timeOut()
	case 1:
		arrive(s.s.upTo(2*time.Second), ignore)
		timeOut()
	case 2:
		arrive(s.s.upTo(time.Millisecond), ignore)
		arrive(s.s.upTo(time.Second), answer)
	case 3:
		arrive(s.s.upTo(time.Millisecond), func(replies []any) { answer(replies[:s.s.random.IntN(len(replies)+1)]) })
	}
}

func (c *client) requestsOf(calls []*store.Call) []request {
	requests := make([]request, len(calls))
	for i, call := range calls {
		requests[i] = request{script: call.Script, keys: slices.Clone(call.Keys), block: call.Block}
		for _, arg := range call.Args {
			requests[i].args = append(requests[i].args, textOf(arg))
		}
		tagged := slices.DeleteFunc(slices.Concat(call.Keys, requests[i].args), func(key string) bool { return !strings.HasPrefix(key, "ticklane:{") })
		if c.server.cluster && requests[i].args[0] != "PUBLISH" && slices.ContainsFunc(tagged, func(key string) bool { return tagOf(key) != tagOf(tagged[0]) }) {
			c.server.checker.fail("a call spans slots: %q", tagged)
		}
	}
	return requests
}

func textOf(arg any) string {
	switch v := arg.(type) {
	case *string:
		return *v
	case []byte:
		return string(v)
	case bool:
		return fmt.Sprint(count(v))
	}
	return fmt.Sprint(arg)
}
