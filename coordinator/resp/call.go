// Package resp is what packages coordinator and shard say to Redis, apart from any client: calls, scripts,
// replies and the kinds of errors. Package transport carries the calls. It is not for users.
package resp

import (
	"context"
	"time"
)

// A Client carries calls to Redis.
type Client interface {
	// Exchange makes calls, in one round trip to each master, and gives each its
	// Reply or Err. It may repeat a call, and need not keep scripts in order.
	Exchange(ctx context.Context, calls ...*Call)
	// Master names the server of a key. It is "" unless the client knows of several.
	Master(key string) string
}

// A Call is a command or a run of a script, and then its outcome.
type Call struct {
	// Script is nil for a command, which is all in Args.
	Script *Script
	// Keys are a script's KEYS. The first also says where a command is sent.
	Keys []string
	Args Args
	// Replicas must have its writes, or it fails with ErrUnreplicated.
	Replicas int
	// Block is how long the server may hold the reply back.
	Block time.Duration
	// Size is about how many bytes it sends or may fetch, if those are many.
	Size int
	// Repeated is set if its sender tries again, and other calls should not wait for a retry.
	Repeated bool
	// Limit, if set, is how many bytes of the reply are kept. It is for an XREAD, an XREADGROUP, or a command that gives a list of texts.
	Limit int

	// Cut is set if the reply had more, and so lacks its last items.
	Cut   bool
	Reply Reply
	Err   error

	declared map[string]int
}

// Command returns a call whose first argument is its key.
func Command(name, key string, args ...any) *Call {
	return &Call{Keys: []string{key}, Args: append(Args{name, key}, args...)}
}

// CommandAt returns a call for the server of a key.
func CommandAt(key string, args ...any) *Call { return &Call{Keys: []string{key}, Args: args} }

// AddKey adds to a script's KEYS, and returns the key's number there.
func (c *Call) AddKey(key string) int {
	c.Keys = append(c.Keys, key)
	return len(c.Keys)
}

// Declare is AddKey, but adds a key only the first time.
func (c *Call) Declare(key string) int {
	if c.declared == nil {
		c.declared = map[string]int{}
	}
	if c.declared[key] == 0 {
		c.declared[key] = c.AddKey(key)
	}
	return c.declared[key]
}

// Outcome returns why a call has failed, or why its script has refused it.
func (c *Call) Outcome() error {
	if c.Err != nil || c.Script == nil || c.Script.Refusal == nil {
		return c.Err
	}
	return c.Script.Refusal(c.Reply)
}

// Args are strings, bytes, numbers and booleans, as go-redis takes them.
type Args []any

// ArgsOf returns a list's items.
func ArgsOf[T any](items []T) Args {
	a := make(Args, len(items))
	for i, item := range items {
		a[i] = item
	}
	return a
}

// Add appends some values.
func (a *Args) Add(values ...any) { *a = append(*a, values...) }

// AddList appends a list: its length, and then what fill adds.
func (a *Args) AddList(fill func()) {
	at := len(*a)
	*a = append(*a, nil)
	fill()
	(*a)[at] = len(*a) - at - 1
}

// Do makes one call.
func Do(ctx context.Context, client Client, c *Call) (Reply, error) {
	client.Exchange(ctx, c)
	return c.Reply, c.Outcome()
}

// Run makes calls that do not depend on each other, and returns the first failure.
func Run(ctx context.Context, client Client, calls ...*Call) error {
	if len(calls) > 0 {
		client.Exchange(ctx, calls...)
	}
	for _, c := range calls {
		if err := c.Outcome(); err != nil {
			return err
		}
	}
	return nil
}
