package task

import (
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/ticklane/ticklane/coordinator/resp"
	"github.com/ticklane/ticklane/shard/internal/fault"
	"github.com/ticklane/ticklane/shard/internal/log"
	"github.com/ticklane/ticklane/shard/internal/script"
	"github.com/ticklane/ticklane/shard/internal/topology"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

var (
	openScript    = script.New(scripts, "open")
	explainScript = script.New(scripts, "explain")
	closeScript   = script.New(scripts, "close")
)

// A Session is one owner's time on one shard, under one lease. It is not safe for concurrent use.
type Session struct {
	Shard
	// Checkpoint is the last one that was committed.
	Checkpoint wire.Position
	// These are as they were at the start. Unread records came after the
	// checkpoint, and Deaths counts the sessions that were never closed, since one made progress.
	Unread, Deaths int
	// Deleted is the slot's time when a group of this name was deleted.
	Deleted wire.Micros
	// Finished is set once the shard waits only for the others of its slot to cross.
	Finished bool
	// Timers is how many waited at the start, which was at Opened on Redis's clock. Indexed says whether any key was to be woken.
	Timers  int
	Indexed bool
	Opened  time.Time
	// Marks are those that an outbox's mover had at the checkpoint.
	Marks string

	token, name, receiptField string
	commits                   int
	// counts are the owners' own, and inherited what earlier generations have left.
	counts, inherited counts
	progressed        bool
}

// Open begins a session under a lease's token. It fails with ErrStale unless the group is in the shard's generation.
func (s Shard) Open(ctx context.Context, token string) (*Session, error) {
	stream := s.Stream()
	field, place := s.Group.Place(s.In)
	keys := []string{s.MetaKey(), log.HeadKey(s.Slot), stream.Key(), s.LeasesKey(), s.progressKey(), s.Key(topology.Early), s.own().Due(s.Number)}
	reply, err := s.Topic.Do(ctx, openScript.Call(keys, field, place, s.Number, stream.Name(), token, int64(s.Group.Start),
		topology.DeletedField(s.Group.Name), topology.WideField, topology.Wide))
	if err != nil {
		return nil, err
	}
	f := reply.Rest().Fields()
	if f["early"] != "" {
		if err := s.takeEarly(ctx); err != nil {
			return nil, err
		}
		return s.Open(ctx, token)
	}
	if f["torn"] != "" {
		return nil, fault.Torn(f["torn"])
	}
	at, _ := wire.CutPosition(f["at"])
	end, _ := wire.CutPosition(f["end"])
	session := &Session{
		Shard: s, Checkpoint: at, Unread: int(end.Count) - int(at.Count), Deaths: strings.Count(f["unclosed"], " ") - 1,
		Deleted: wire.Micros(resp.Number(f["deleted"])), Finished: f["finished"] != "", Indexed: f["indexed"] == "1",
		Opened: time.UnixMicro(resp.Number(f["now"])), Marks: f["marks"],
		token: token, name: stream.Name(), receiptField: s.field("receipt"), inherited: inheritedOf(func(name string) string { return f[name] }),
	}
	session.counts, _ = parseCounts(f["counts"])
	session.Timers = int(session.counts[timers] + session.inherited[timers])
	return session, nil
}

func (s *Session) receipt(n int) string { return s.token + ":" + strconv.Itoa(n) }

// Witness returns that of the last commit.
func (s *Session) Witness() log.Witness {
	return log.Witness{Key: s.progressKey(), Field: s.receiptField, Receipt: s.receipt(s.commits)}
}

// NewVerify returns a call that fetches the last receipts of some of the run's shards, which an
// owner with nothing to commit would otherwise never miss. No commit of theirs may be on its way.
func (r Run) NewVerify() *resp.Call { return resp.Command("HMGET", r.progressKey()) }

// AddVerify adds the session to such a call.
func (s *Session) AddVerify(c *resp.Call) { c.Args.Add(&s.receiptField) }

// Verified is the outcome of such a call, in which the session had this index.
func (s *Session) Verified(c *resp.Call, index int) error {
	switch stored := c.Reply.At(index).Text(); {
	case c.Err != nil || stored == s.receipt(s.commits):
		return c.Err
	case strings.HasPrefix(stored, s.token):
		return fault.ErrRewound
	}
	return fault.ErrFenced
}

// Explain returns the call that notes, for status, why a shard waits. The next session clears that.
func (s Shard) Explain(token, reason string) *resp.Call { return s.explain(token, "waiting", reason) }

// Halt notes why a shard cannot go on.
func (s Shard) Halt(ctx context.Context, token, reason string) error {
	return s.Topic.Run(ctx, s.explain(token, "halted", reason))
}

func (s Shard) explain(token, field, reason string) *resp.Call {
	return explainScript.Call([]string{s.LeasesKey(), s.progressKey()}, s.Number, token, s.field(field), reason)
}

// ExplainPlain is Explain for the router, or for a competing group, which has no token.
func (k Task) ExplainPlain(token, reason string) *resp.Call {
	return explainScript.Call(k.Keys(topology.Leases, topology.Progress), 0, token, "waiting", reason)
}

// Close tells later owners that a session did not end in a death.
func (s Shard) Close(ctx context.Context, token string) error {
	return s.Topic.Run(ctx, closeScript.Call([]string{s.progressKey()}, s.field("unclosed"), token))
}
