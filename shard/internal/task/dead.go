package task

import (
	"context"
	"iter"
	"strings"

	"github.com/ticklane/ticklane/coordinator/resp"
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
	for r, err := range k.requests(ctx, from, to) {
		if err != nil {
			return nil, err
		}
		if r.Action == wire.Drop {
			dropped[r.Message.ID] = true
		}
	}
	return dropped, nil
}

func (k Task) requests(ctx context.Context, from, to string) iter.Seq2[wire.Request, error] {
	return func(yield func(wire.Request, error) bool) {
		for member, err := range k.members(ctx, topology.Requests, from, to) {
			var r wire.Request
			if err == nil {
				r, err = decodeRequest(member)
			}
			if !yield(r, err) {
				return
			}
		}
	}
}

// A DeadLetter is one that is held, or was skipped.
type DeadLetter struct {
	wire.Message
	Task  Task
	entry wire.ID // that in the dead-letter stream, if it was skipped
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
	entry := ""
	if !d.Held {
		entry = d.entry.String()
	}
	return k.Topic.Run(ctx, answerScript.Call(keys, entry, action, letter, refPrefix(d.Ref())[:hashDigits]))
}
