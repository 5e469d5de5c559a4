// Package task is what a group stores in a slot, and the commit that writes it. What belongs
// to a key is stored once for the slot. A shard adds only a checkpoint, counters and an index of timers.
package task

import (
	"context"
	"embed"
	"fmt"
	"slices"
	"time"

	"github.com/ticklane/ticklane/coordinator"
	"github.com/ticklane/ticklane/coordinator/resp"
	"github.com/ticklane/ticklane/shard/internal/plain"
	"github.com/ticklane/ticklane/shard/internal/script"
	"github.com/ticklane/ticklane/shard/internal/topology"
)

//go:embed lua
var scripts embed.FS

// A Task is a group's keys in one slot, or the router's in the home.
type Task struct {
	// Group is nil for the router.
	Group *topology.Group
	topology.Slot
	space topology.Space
}

// Of returns a group's task in a slot.
func Of(g *topology.Group, slot topology.Slot) Task { return Task{g, slot, g.Space(slot)} }

// All returns a group's tasks.
func All(g *topology.Group) (tasks []Task) {
	for _, slot := range g.Slots() {
		tasks = append(tasks, Of(g, slot))
	}
	return tasks
}

// OfKey returns the task that has a key.
func OfKey(g *topology.Group, key string) Task {
	if g.Competing() {
		return Of(g, g.Topic.Home())
	}
	return Of(g, g.Topic.SlotOf(key))
}

// Router returns the router's task.
func Router(t *topology.Topic) Task { return Task{nil, t.Home(), t.Home().Space().Router()} }

// PlainReader returns the task that reads the plain stream for a group: its own, or the router's. An output has none.
func PlainReader(g *topology.Group) (k Task, ok bool) {
	if g.Competing() {
		return Of(g, g.Topic.Home()), true
	}
	return Router(g.Topic), !g.Topic.IsOutput()
}

// RouterPool returns the pool of the router's one lease.
func (k Task) RouterPool() coordinator.Pool {
	return coordinator.Pool{Key: k.Key(topology.Leases), Count: 1}
}

// Key returns that of one of the task's parts.
func (k Task) Key(part topology.Part) string { return k.space.Key(part) }

// Keys returns those of several.
func (k Task) Keys(parts ...topology.Part) []string { return k.space.Keys(parts...) }

// IsPlain reports whether the task reads the plain stream, and has no shards.
func (k Task) IsPlain() bool { return k.Group == nil || k.Group.Competing() }

// Sources returns the plain stream and the inbox of such a task.
func (k Task) Sources() [2]plain.Source { return plain.Sources(k.Topic, k.space, k.groupName()) }

func (k Task) groupName() string {
	if k.Group == nil {
		return ""
	}
	return k.Group.Name
}

// Load returns each key's stored state and timers, or "", as far as they are asked for. Unless
// limit is 0, several states end before so many bytes.
func (k Task) Load(ctx context.Context, keys []string, withStates, withTimers bool, limit int) (states, timers []string, err error) {
	var calls []*resp.Call
	ask := func(wanted bool, part topology.Part) *resp.Call {
		if !wanted || len(keys) == 0 {
			return &resp.Call{}
		}
		calls = append(calls, resp.Command("HMGET", k.Key(part), resp.ArgsOf(keys)...))
		return calls[len(calls)-1]
	}
	ofStates, ofTimers := ask(withStates, topology.State), ask(withTimers, topology.Timers)
	if len(keys) > 1 {
		ofStates.Limit = limit
	}
	if err := k.Topic.Run(ctx, calls...); err != nil {
		return nil, nil, fmt.Errorf("load states: %w", err)
	}
	return ofStates.Reply.Texts(), ofTimers.Reply.Texts(), nil
}

// Seen returns when each idempotency key was first seen, or the zero time.
func (k Task) Seen(ctx context.Context, members []string) ([]time.Time, error) {
	scores, err := k.Topic.Do(ctx, resp.Command("ZMSCORE", k.Key(topology.Seen), resp.ArgsOf(members)...))
	if err != nil {
		return nil, fmt.Errorf("load idempotency keys: %w", err)
	}
	times := make([]time.Time, len(members))
	for i := range times {
		if ms := scores.At(i).Int(); ms > 0 {
			times[i] = time.UnixMilli(ms)
		}
	}
	return times, nil
}

// EachState visits the stored states of these keys, or of all if there are none. An error of visit ends it.
func EachState(ctx context.Context, g *topology.Group, keys []string, visit func(key, stored string) error) error {
	asked := map[string]bool{}
	for some := range slices.Chunk(keys, script.Page) {
		calls := make([]*resp.Call, len(some))
		for i, key := range some {
			calls[i] = resp.Command("HGET", OfKey(g, key).Key(topology.State), key)
		}
		err := g.Topic.Run(ctx, calls...)
		for i := 0; i < len(calls) && err == nil; i++ {
			if !calls[i].Reply.IsNil() && !asked[some[i]] {
				asked[some[i]], err = true, visit(some[i], calls[i].Reply.Text())
			}
		}
		if err != nil {
			return err
		}
	}
	for i, tasks := 0, All(g); len(keys) == 0 && i < len(tasks); i++ {
		if err := tasks[i].eachState(ctx, visit); err != nil {
			return err
		}
	}
	return nil
}

func (k Task) eachState(ctx context.Context, visit func(key, stored string) error) error {
	seen := map[string]bool{}
	return k.scanStates(ctx, script.Page, func(page resp.Reply) (err error) {
		for key, stored := range page.Pairs() {
			if err == nil && !seen[key] {
				seen[key], err = true, visit(key, stored.Text())
			}
		}
		return err
	})
}

// scanStates visits the keys and their states, about so many at a time. A key may come more than once.
func (k Task) scanStates(ctx context.Context, count int, visit func(page resp.Reply) error) error {
	for cursor, more := "0", true; more; more = cursor != "0" {
		reply, err := k.Topic.Do(ctx, resp.Command("HSCAN", k.Key(topology.State), cursor, "COUNT", count))
		if err == nil {
			err = visit(reply.At(1))
		}
		if err != nil {
			return err
		}
		cursor = reply.At(0).Text()
	}
	return nil
}
