package task

import (
	"context"
	"iter"
	"slices"

	"github.com/ticklane/ticklane/coordinator/resp"
	"github.com/ticklane/ticklane/shard/internal/log"
	"github.com/ticklane/ticklane/shard/internal/topology"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

// WithLetters returns the tasks that have a group's dead letters. An ordered one shares the router's.
func WithLetters(ctx context.Context, g *topology.Group) ([]Task, error) {
	if err := g.Topic.Look(ctx, g.Slots()...); err != nil || g.Competing() {
		return All(g), err
	}
	return append(All(g), Router(g.Topic)), nil
}

// Held yields the task's letters that hold their keys.
func (k Task) Held(ctx context.Context) iter.Seq2[DeadLetter, error] { return k.held(ctx, "-", "+") }

func (k Task) held(ctx context.Context, from, to string) iter.Seq2[DeadLetter, error] {
	return func(yield func(DeadLetter, error) bool) {
		dropped, err := k.dropped(ctx, "-", "+")
		if err != nil {
			yield(DeadLetter{}, err)
			return
		}
		for m, err := range k.parked(ctx, from, to) {
			if (m.Held && !dropped[m.ID] || err != nil) && !yield(DeadLetter{Message: m, Task: k}, err) {
				return
			}
		}
	}
}

// Dead yields those, and then the skipped ones, oldest first. It
// leaves out those that die meanwhile, so a caller that retries them comes to an end.
func (k Task) Dead(ctx context.Context) iter.Seq2[DeadLetter, error] {
	return func(yield func(DeadLetter, error) bool) {
		for letter, err := range k.Held(ctx) {
			if !yield(letter, err) {
				return
			}
		}
		last, err := k.Topic.Do(ctx, resp.Command("XREVRANGE", k.Key(topology.Dead), "+", "-", "COUNT", 1))
		if err != nil {
			yield(DeadLetter{}, err)
		}
		if last.Len() == 0 {
			return
		}
		for it, err := range log.Items(ctx, k.Topic.Client, k.Key(topology.Dead), "-", last.At(0).At(0).Text(), messagePage) {
			if !yield(k.skipped(it, err)) {
				return
			}
		}
	}
}

func (k Task) skipped(it log.Item, err error) (DeadLetter, error) {
	if err != nil {
		return DeadLetter{}, err
	}
	m, err := wire.DecodeMessage(it.Fields.Field("letter").Text())
	return DeadLetter{m, k, it.ID}, err
}

// DeadOf is Dead for the letters of one key. Only a task with shards has an index of them.
func (k Task) DeadOf(ctx context.Context, key string) iter.Seq2[DeadLetter, error] {
	letters := k.indexedDead(ctx, wire.HashOf(key))
	if k.IsPlain() {
		letters = k.Dead(ctx)
	}
	return func(yield func(DeadLetter, error) bool) {
		for letter, err := range letters {
			if (err != nil || string(letter.Key) == key) && !yield(letter, err) {
				return
			}
		}
	}
}

func (k Task) indexedDead(ctx context.Context, hash wire.Hash) iter.Seq2[DeadLetter, error] {
	return func(yield func(DeadLetter, error) bool) {
		from, to := hashBounds(hash)
		for letter, err := range k.held(ctx, from, to) {
			if !yield(letter, err) {
				return
			}
		}
		index, err := k.Topic.Do(ctx, resp.Command("ZRANGE", k.Key(topology.DeadKeys), uint32(hash), uint32(hash), "BYSCORE"))
		var entries []wire.ID
		for member := range index.Items() {
			id, _ := wire.ParseID(member.Text()) // it is Redis's own
			entries = append(entries, id)
		}
		slices.SortFunc(entries, wire.ID.Compare)
		for some := range slices.Chunk(entries, messagePage) {
			calls := make([]*resp.Call, len(some))
			for i, id := range some {
				calls[i] = resp.Command("XRANGE", k.Key(topology.Dead), id.String(), id.String())
			}
			if err = k.Topic.Run(ctx, calls...); err != nil {
				break
			}
			for _, call := range calls {
				if call.Reply.Len() > 0 && !yield(k.skipped(log.ItemOf(call.Reply.At(0)), nil)) {
					return
				}
			}
		}
		if err != nil {
			yield(DeadLetter{}, err)
		}
	}
}

// Retries reports whether a letter is on its way to another attempt. It looks in the order in which that moves.
func (k Task) Retries(ctx context.Context, id wire.ID) (bool, error) {
	if k.IsPlain() {
		for it, err := range log.Items(ctx, k.Topic.Client, k.Key(topology.Inbox), "-", "+", messagePage) {
			m, _ := wire.DecodeMessage(it.Fields.Field(wire.Revive).Text()) // or it is no letter
			if err != nil || m.ID == id {
				return err == nil, err
			}
		}
		return false, nil
	}
	for r, err := range k.requests(ctx, "-", "+") {
		if err != nil || r.Message.ID == id {
			return err == nil && r.Action != wire.Drop, err
		}
	}
	for m, err := range k.parked(ctx, "-", "+") {
		if err != nil || m.ID == id {
			return err == nil && !m.Held, err
		}
	}
	return false, nil
}
