package sim

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/ticklane/ticklane/coordinator/resp"
	"github.com/ticklane/ticklane/shard/internal/sched"
)

// A client is a process's [resp.Client], and the network to the server.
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

func (c *client) isClosed() bool { return sched.Closed(c.closed) || sched.Closed(c.of.crashed) }

func (c *client) Master(key string) string {
	if c.server.deployment != cluster {
		return ""
	}
	return c.server.masterOf(key).name
}

var errTimeout = errors.New("i/o timeout")

// Exchange, like go-redis, heeds its context only before it sends.
func (c *client) Exchange(ctx context.Context, calls ...*resp.Call) {
	for _, call := range calls {
		call.Reply.Value, call.Err = nil, cmp.Or(ctx.Err(), errTimeout)
	}
	var awaited []func()
	for _, m := range c.server.masters {
		own := slices.DeleteFunc(slices.Clone(calls), func(call *resp.Call) bool { return c.server.masterOf(call.Keys[0]) != m })
		if len(own) > 0 && ctx.Err() == nil && !c.isClosed() {
			awaited = append(awaited, c.begin(m, own))
		}
	}
	for _, await := range awaited {
		await()
	}
	for i := 0; i < len(calls) && c.isClosed(); i++ {
		calls[i].Reply.Value, calls[i].Err = nil, resp.ErrClosed
	}
}

// begin sends some calls to their master, and returns what waits for their outcomes.
func (c *client) begin(to *master, calls []*resp.Call) (await func()) {
	requests := make([]request, len(calls))
	for i, call := range calls {
		requests[i] = request{to: to, script: call.Script, keys: slices.Clone(call.Keys), block: call.Block}
		for _, arg := range call.Args {
			requests[i].args = append(requests[i].args, textOf(arg))
		}
	}
	var replies []any
	answered := make(chan struct{})
	c.send(requests, func(got []any) {
		replies = got
		close(answered)
	})
	return func() {
		c.of.Wait(answered, c.closed, c.of.crashed)
		for i, reply := range replies {
			if calls[i].Err, _ = reply.(error); calls[i].Err == nil {
				calls[i].Reply.Value = reply
			}
		}
	}
}

// send drops, delays or repeats some requests, and drops some replies.
func (c *client) send(requests []request, answer func([]any)) {
	s := c.server
	arrive := func(d time.Duration, epoch int, then func([]any)) {
		s.AfterFunc(d, func() {
			replies := s.serve(requests, epoch)
			s.s.after(s.s.upTo(time.Millisecond), func() { then(replies) })
		})
	}
	to, soon, ignore := requests[0].to, s.s.upTo(time.Millisecond), func([]any) {}
	timeOut := func() { s.s.after(s.s.upTo(time.Second), func() { answer(nil) }) }
	mishap := s.s.random.Float64() < s.lossy
	switch kind := s.s.random.IntN(4); {
	case !s.reachable(to, to.epoch) && kind == 0: // the client waits for the next master
		arrive(to.back.Sub(s.Now()), to.epoch, answer)
	case !mishap:
		arrive(soon, to.epoch, answer)
	case kind == 0:
		timeOut()
	case kind == 1:
		arrive(s.s.upTo(2*time.Second), to.epoch, ignore)
		timeOut()
	case kind == 2: // and the repeat may go to another master
		arrive(soon, to.epoch, ignore)
		s.s.after(s.s.upTo(time.Second), func() { arrive(soon, to.epoch, answer) })
	default:
		arrive(soon, to.epoch, func(replies []any) { answer(replies[:s.s.random.IntN(len(replies)+1)]) })
	}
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
