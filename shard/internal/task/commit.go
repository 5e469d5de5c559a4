package task

import (
	"time"

	"github.com/ticklane/ticklane/coordinator/resp"
	"github.com/ticklane/ticklane/shard/internal/fault"
	"github.com/ticklane/ticklane/shard/internal/log"
	"github.com/ticklane/ticklane/shard/internal/script"
	"github.com/ticklane/ticklane/shard/internal/topology"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

var commitScript = script.New(scripts, "commit")

// NewCommit returns a call that commits for any number of the run's shards, of which each succeeds or fails alone.
func (r Run) NewCommit() *resp.Call {
	c := commitScript.Call([]string{r.LeasesKey(), r.progressKey(), log.HeadKey(r.Slot)})
	c.Replicas = r.Topic.Replicas
	return c
}

// AddCommit adds some changes, whose outputs must be ready, to such a call. They may be
// sent until they succeed, and Committed must follow.
func (s *Session) AddCommit(c *resp.Call, ch *wire.Changes) {
	s.addCommit(c, ch, func() {
		s.AddEffects(c, &ch.Effects, s.Stream())
		s.addTimers(c, ch.Timers)
		if len(ch.Park)+len(ch.Unpark)+len(ch.Answered) > 0 {
			s.addParked(c, ch)
		}
	})
}

// Move returns the call that commits an outbox's progress, with the marks that its mover then has. Expect adds checks of those.
func (s *Session) Move(ch *wire.Changes, marks string, expect func(*resp.Call)) *resp.Call {
	c := s.NewCommit()
	s.addCommit(c, ch, func() {
		expect(c)
		script.Write(c, "HSET", s.progressKey(), s.field("marks"), marks)
	})
	return c
}

func (s *Session) addCommit(c *resp.Call, ch *wire.Changes, addWrites func()) {
	c.Args.Add(s.Number, &s.token, s.receipt(s.commits), s.receipt(s.commits+1), ch.Checkpoint.String(), s.after(ch).encode(), ch.Progress && !s.progressed, ch.Growth)
	if ch.Last.Bytes == 0 {
		c.Args.Add(0, "", "", "")
	} else {
		c.Args.Add(c.AddKey(s.Stream().Key()), &s.name, ch.Last.EntryID().String(), ch.Last.Hash)
	}
	c.Args.AddList(addWrites)
}

// CommitOutcome returns why the part of a commit with this index has failed.
func CommitOutcome(c *resp.Call, index int) error {
	if err := c.Outcome(); err != nil {
		return err
	}
	return fault.Of(c.Reply.At(3 + index))
}

// Committed enters a commit that has succeeded, and returns when, on Redis's clock.
func (s *Session) Committed(ch *wire.Changes, c *resp.Call) time.Time {
	s.commits, s.counts, s.Checkpoint, s.progressed = s.commits+1, s.after(ch), ch.Checkpoint, s.progressed || ch.Progress
	return c.Reply.Rest().Time()
}

func (s Shard) addTimers(c *resp.Call, changes []wire.TimerChange) {
	if len(changes) == 0 {
		return
	}
	var set, due, emptied resp.Args
	for i := range changes {
		t := &changes[i]
		if len(t.Timers) == 0 {
			emptied.Add(&t.Key)
		} else {
			set.Add(&t.Key, t.Timers.Encode())
			due.Add(int64(t.Wake), &t.Key)
			c.Size += t.Timers.Size()
		}
	}
	script.Write(c, "HSET", s.Key(topology.Timers), set...)
	script.Write(c, "HDEL", s.Key(topology.Timers), emptied...)
	script.Write(c, "ZADD", s.own().Due(s.Number), due...)
	script.Write(c, "ZREM", s.own().Due(s.Number), emptied...)
}
