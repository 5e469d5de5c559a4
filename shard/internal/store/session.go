package store

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/ticklane/ticklane/shard/internal/wire"
)

var (
	openScript    = newScript("open")
	commitScript  = newScript("commit")
	explainScript = newScript("explain")
	finishScript  = newScript("finish")
	closeScript   = newScript("close")
)

// A Session is one owner's time on one shard, under one lease. It is not safe
// for concurrent use.
type Session struct {
	Task
	// Checkpoint is the last one that was committed.
	Checkpoint wire.Position
	// These are as they were at the start. Unread records came after the
	// checkpoint, and Deaths counts the sessions that were never closed, since one made progress.
	Unread, Deaths int
	// Deleted is how many records the shard had when a group of this name was deleted.
	Deleted uint64
	// Finished is set if the task is ready to be copied to the next generation.
	Finished bool
	// Timers is how many waited at the start, which was at Opened on Redis's clock.
	Timers int
	Opened time.Time

	token   string
	always  []string // the keys of every commit
	commits int
	stored  totals
}

// totals are the fields of progress that only the owner writes.
type totals struct {
	handled, duplicates, lost, heldKeys, heldRecords, timers int64
	progress                                                 bool
}

func (t totals) after(ch *wire.Changes) totals {
	return totals{
		t.handled + int64(ch.Handled), t.duplicates + int64(len(ch.Repeats)), t.lost + int64(ch.Lost),
		int64(ch.HeldKeys), int64(ch.HeldRecords), int64(ch.TimerCount), t.progress || ch.Progress,
	}
}

// Open begins a session under a lease's token.
func (k Task) Open(ctx context.Context, token string) (*Session, error) {
	shard := k.Topic.shard(k.Shard)
	c := openScript.call(append(shard.keys(partHead, partCursors), k.keys(partLease, partProgress)...), k.Topic.id, token, k.group.Name)
	if err := k.Topic.run(ctx, c); err != nil {
		return nil, err
	}
	f := c.result().fields()
	if f["torn"] != "" {
		return nil, refusal("torn", []string{f["torn"]})
	}
	at, err := parsePosition(f["cursor"])
	return &Session{
		Task: k, Checkpoint: at, Unread: int(number(f["count"]) - int64(at.Count)), Deaths: strings.Count(f["unclosed"], " ") - 1,
		Deleted: uint64(number(f["deleted"])), Finished: f["finished"] == "1", Timers: int(number(f["timers"])), Opened: time.UnixMicro(number(f["now"])),
		token: token, always: append(shard.keys(partHead, partLog), k.key(partLease), k.key(partProgress), shard.key(partCursors)),
		stored: totals{number(f["handled"]), number(f["duplicates"]), number(f["lost"]), number(f["held_keys"]), number(f["held_records"]), number(f["timers"]), false},
	}, err
}

func parsePosition(text string) (wire.Position, error) {
	words := strings.Split(text, " ")
	if len(words) < 3 {
		return wire.Position{}, CorruptError{fmt.Errorf("a position is stored as %q", text)}
	}
	return wire.Position{Bytes: uint64(number(words[0])), Count: uint64(number(words[1])), Hash: words[2]}, nil
}

func (s *Session) receipt(n int) string { return s.token + ":" + strconv.Itoa(n) }

// Commit returns the call that writes changes, whose outputs must be open. It may
// be sent until it succeeds, and Committed must follow. Window is that of idempotency keys.
func (s *Session) Commit(ch *wire.Changes, window time.Duration, now time.Time) *Call {
	last := ""
	if ch.Last.Bytes > 0 {
		last = ch.Last.EntryID().String()
	}
	c := &Call{Script: commitScript, Keys: append(make([]string, 0, 8), s.always...), Args: make(Args, 0, 32+2*len(ch.States)), Replicas: s.Topic.Replicas}
	c.Args.add(s.Topic.id, s.token, s.receipt(s.commits), s.receipt(s.commits+1), last, ch.Last.Hash)
	at := ch.Checkpoint
	c.Args.add(&s.group.Name, strconv.FormatUint(at.Bytes, 10)+" "+strconv.FormatUint(at.Count, 10)+" "+at.Hash)
	c.Args.addList(func() {
		was, is := s.stored, s.stored.after(ch)
		set := func(field string, was, is int64) {
			if was != is {
				c.Args.add(field, is)
			}
		}
		set("handled", was.handled, is.handled)
		set("duplicates", was.duplicates, is.duplicates)
		set("lost", was.lost, is.lost)
		set("held_keys", was.heldKeys, is.heldKeys)
		set("held_records", was.heldRecords, is.heldRecords)
		set("timers", was.timers, is.timers)
		if was.progress != is.progress {
			c.Args.add("unclosed", s.token+" ")
		}
	})
	s.addEffects(c, &ch.Effects, window, now)
	if len(ch.Park)+len(ch.Unpark)+len(ch.Answered) > 0 {
		var parked Args
		for _, m := range ch.Park {
			parked.add(m.ID.String(), m.Encode())
		}
		c.write("HDEL", s.key(partParked), idArgs(ch.Unpark)...)
		c.write("HSET", s.key(partParked), parked...)
		c.write("XDEL", s.key(partInbox), idArgs(ch.Answered)...)
	}
	return c
}

func idArgs(ids []wire.ID) Args {
	args := make(Args, len(ids))
	for i, id := range ids {
		args[i] = id.String()
	}
	return args
}

// Committed enters a commit that has succeeded, and returns when, on Redis's clock.
func (s *Session) Committed(ch *wire.Changes, c *Call) time.Time {
	s.commits, s.stored, s.Checkpoint = s.commits+1, s.stored.after(ch), ch.Checkpoint
	return c.result().time()
}

// Verify returns the call that fetches the last receipt, which an owner with nothing
// to commit would otherwise never miss. No commit may be on its way.
func (s *Session) Verify() *Call { return command("HGET", s.Key(), "commit") }

// Verified is the outcome of a call of Verify.
func (s *Session) Verified(c *Call) error {
	switch stored := c.Reply.text(); {
	case c.Err != nil || stored == s.receipt(s.commits):
		return c.Err
	case strings.HasPrefix(stored, s.token):
		return ErrRewound
	}
	return ErrFenced
}

// Finish returns the call that ends a task whose sealed log is committed to its end.
// Nothing in it changes after that. It fails with ErrResharding while the inbox has a request.
func (s *Session) Finish() *Call {
	c := finishScript.call(append(s.Log().keys(), s.keys(partLease, partProgress, partInbox)...), s.Topic.id, s.token, s.commits, s.group.Name)
	c.Replicas = s.Topic.Replicas
	return c
}

// Explain returns the call that notes, for status, why a task waits. The next session clears that.
func (k Task) Explain(token, reason string) *Call { return k.explain(token, "waiting", reason) }

func (k Task) explain(token, field, reason string) *Call {
	return explainScript.call(k.keys(partLease, partProgress), token, field, reason)
}

// Halt notes why a task cannot go on.
func (k Task) Halt(ctx context.Context, token, reason string) error {
	return k.Topic.run(ctx, k.explain(token, "halted", reason))
}

// Close tells later owners that a session did not end in a death.
func (k Task) Close(ctx context.Context, token string) error {
	return k.Topic.run(ctx, closeScript.call(k.keys(partProgress), token))
}
