package store

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/ticklane/ticklane/shard/internal/wire"
)

// page is how many items one command reads or writes, so that none holds Redis up.
const page = 1000

// A Task is what one commit writes to: an ordered group's keys in one shard, a
// competing group's, or the router's.
type Task struct {
	Topic *Topic
	Shard int // or Plain
	group *Group
	space
}

// Router returns the router's task.
func (t *Topic) Router() Task { return Task{Topic: t, Shard: Plain, space: t.home.sub(partRouter)} }

// Key returns one of the task's keys, which all have one master.
func (k Task) Key() string { return k.key(partProgress) }

// groupName is "" for a task that is no group's.
func (k Task) groupName() string {
	if k.group == nil {
		return ""
	}
	return k.group.Name
}

// Load returns each key's stored state and timers, or "", as far as they are asked for.
func (k Task) Load(ctx context.Context, keys []string, withStates, withTimers bool) (states, timers []string, err error) {
	var ofStates, ofTimers []*Call
	for some := range slices.Chunk(keys, page) {
		if withStates {
			ofStates = append(ofStates, command("HMGET", k.key(partState), argsOf(some)...))
		}
		if withTimers {
			ofTimers = append(ofTimers, command("HMGET", k.key(partTimers), argsOf(some)...))
		}
	}
	if err := k.Topic.run(ctx, append(ofStates, ofTimers...)...); err != nil {
		return nil, nil, fmt.Errorf("load states: %w", err)
	}
	return allTexts(ofStates), allTexts(ofTimers), nil
}

func allTexts(calls []*Call) (texts []string) {
	for _, c := range calls {
		texts = append(texts, c.Reply.texts()...)
	}
	return texts
}

// Seen returns when each idempotency key was first seen, or the zero time.
func (k Task) Seen(ctx context.Context, members []string) ([]time.Time, error) {
	scores, err := k.Topic.do(ctx, "ZMSCORE", k.key(partSeen), argsOf(members)...)
	if err != nil {
		return nil, fmt.Errorf("load idempotency keys: %w", err)
	}
	times := make([]time.Time, len(members))
	for i := range times {
		if ms := scores.at(i).int(); ms > 0 {
			times[i] = time.UnixMilli(ms)
		}
	}
	return times, nil
}

// States yields the stored states of these keys, or of all if there are none.
func (g *Group) States(ctx context.Context, keys []string) iter.Seq2[Field, error] {
	return func(yield func(Field, error) bool) {
		for some := range slices.Chunk(keys, page) {
			calls := make([]*Call, len(some))
			for i, key := range some {
				calls[i] = command("HGET", g.Task(g.Topic.ShardOf(key)).key(partState), key)
			}
			if err := g.Topic.run(ctx, calls...); err != nil {
				yield(Field{}, err)
				return
			}
			for i, c := range calls {
				if !c.Reply.isNil() && !yield(Field{some[i], c.Reply.text()}, nil) {
					return
				}
			}
		}
		for i, tasks := 0, g.Tasks(); len(keys) == 0 && i < len(tasks); i++ {
			for field, err := range tasks[i].scan(ctx, partState) {
				if !yield(field, err) {
					return
				}
			}
		}
	}
}

// EachState is Group.States for the group of this name, which it follows through a reshard. An error of visit ends it.
func (t *Topic) EachState(ctx context.Context, group string, keys []string, visit func(key, stored string) error) error {
	visited := map[string]bool{} // a reshard makes it start again
	return t.WithGroup(ctx, group, func(g *Group) error {
		for field, err := range g.States(ctx, keys) {
			if err == nil && !visited[field.Name] {
				visited[field.Name], err = true, visit(field.Name, field.Value)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// A Field is one of a hash.
type Field struct{ Name, Value string }

func (k Task) scan(ctx context.Context, part string) iter.Seq2[Field, error] {
	return func(yield func(Field, error) bool) {
		seen := map[string]bool{} // HSCAN may repeat itself
		for cursor, more := "0", true; more; more = cursor != "0" {
			reply, err := k.Topic.do(ctx, "HSCAN", k.key(part), cursor, "COUNT", page)
			if cursor = reply.at(0).text(); err != nil {
				yield(Field{}, err)
				return
			}
			for name, value := range reply.at(1).pairs() {
				if !seen[name] && !yield(Field{name, value.text()}, nil) {
					return
				}
				seen[name] = true
			}
		}
	}
}

// An item is an entry of a stream: its ID, and its names and values.
type item struct {
	id     wire.ID
	fields Reply
}

func itemOf(r Reply) item {
	id, _ := wire.ParseID(r.at(0).text()) // it is Redis's own
	return item{id, r.at(1)}
}

// scanStream yields a stream's entries up to an ID or "+", so many at a time.
func (t *Topic) scanStream(ctx context.Context, stream, from, to string, count int) iter.Seq2[item, error] {
	return func(yield func(item, error) bool) {
		for more := true; more && from != "("+to; {
			reply, err := t.do(ctx, "XRANGE", stream, from, to, "COUNT", count)
			if more = reply.len() == count; err != nil {
				yield(item{}, err)
			}
			for entry := range reply.items() {
				if from = "(" + entry.at(0).text(); !yield(itemOf(entry), nil) {
					return
				}
			}
		}
	}
}
