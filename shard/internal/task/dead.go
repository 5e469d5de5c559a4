package task

import (
	"context"
	"iter"
	"strings"

	"github.com/ticklane/ticklane/coordinator/resp"
	"github.com/ticklane/ticklane/shard/internal/log"
	"github.com/ticklane/ticklane/shard/internal/script"
	"github.com/ticklane/ticklane/shard/internal/topology"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

var answerScript = script.New(scripts, "answer")

// CountRequests returns the call that counts those which wait for any of the task's owners.
func (k Task) CountRequests() *resp.Call { return resp.Command("ZCARD", k.Key(topology.Requests)) }

// FirstRequests returns the call that fetches the first of those for a shard.
func (s Shard) FirstRequests() *resp.Call {
	from, to := s.bounds()
	return rangeCall(s.Key(topology.Requests), from, to)
}

// Requests reads the outcome of such a call.
func Requests(c *resp.Call) (requests []wire.Request, err error) {
	for member := range c.Reply.Items() {
		r, err := decodeRequest(member.Text())
		if err != nil {
			return nil, err
		}
		requests = append(requests, r)
	}
	return requests, c.Err
}

func decodeRequest(member string) (wire.Request, error) {
	ref, rest := cutRef(member)
	action, stored, _ := strings.Cut(rest, " ")
	m, err := decodeMessage(stored)
	return wire.Request{Ref: ref, Action: action, Message: m}, err
}

// Dropped returns the IDs of the shard's held records that its owner has yet to drop.
func (s Shard) Dropped(ctx context.Context) (map[wire.ID]bool, error) {
	from, to := s.bounds()
	return s.dropped(ctx, from, to)
}

func (k Task) dropped(ctx context.Context, from, to string) (map[wire.ID]bool, error) {
	dropped := map[wire.ID]bool{}
	for member, err := range k.members(ctx, topology.Requests, from, to) {
		var r wire.Request
		if err == nil {
			r, err = decodeRequest(member)
		}
		if err != nil {
			return nil, err
		}
		if r.Action == wire.Drop {
			dropped[r.Message.ID] = true
		}
	}
	return dropped, nil
}

// A DeadLetter is one that is held, or was skipped.
type DeadLetter struct {
	wire.Message
	Task  Task
	entry string // its ID in the dead-letter stream, if it was skipped
}

// Held yields the task's letters that hold their keys.
func (k Task) Held(ctx context.Context) iter.Seq2[DeadLetter, error] {
	return func(yield func(DeadLetter, error) bool) {
		dropped, err := k.dropped(ctx, "-", "+")
		if err != nil {
			yield(DeadLetter{}, err)
			return
		}
		for m, err := range k.parked(ctx, "-", "+") {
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
			var m wire.Message
			if err == nil {
				m, err = wire.DecodeMessage(it.Fields.Field("letter").Text())
			}
			if !yield(DeadLetter{m, k, it.ID.String()}, err) {
				return
			}
		}
	}
}

// Shard returns the one that has the letter's key, or -1 if its task has no shards.
func (d DeadLetter) Shard() int {
	if d.Task.IsPlain() {
		return wire.Plain
	}
	return d.Ref().Hash.Among(d.Task.Current().In.Shards)
}

// Retry has the letter's owner try it again.
func (d DeadLetter) Retry(ctx context.Context) error {
	if d.Held {
		return d.answer(ctx, wire.Retry, wire.Message{ID: d.ID}.Encode())
	}
	d.Reset()
	return d.answer(ctx, wire.Revive, d.Encode())
}

// Drop deletes the letter, or has its owner do so if it is held.
func (d DeadLetter) Drop(ctx context.Context) error {
	if d.Held {
		return d.answer(ctx, wire.Drop, wire.Message{ID: d.ID}.Encode())
	}
	return d.answer(ctx, "", nil)
}

func (d DeadLetter) answer(ctx context.Context, action string, letter []byte) error {
	k := d.Task
	keys := k.Keys(topology.Dead, topology.Progress, topology.Inbox)
	if !k.IsPlain() {
		keys = append(k.Keys(topology.Dead, topology.Progress, topology.Requests, topology.DeadKeys), k.NewsKey())
	}
	return k.Topic.Run(ctx, answerScript.Call(keys, d.entry, action, letter, refPrefix(d.Ref())[:hashDigits]))
}
