package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/ticklane/ticklane/shard/internal/store"
)

// Status describes one group.
type Status struct {
	// Mode is "ordered" or "competing".
	Mode string
	// Figures are the totals of the shards and the router, or a competing group's.
	Figures
	// Members are an ordered group's live members, or the consumers that a
	// competing group has had in the last day, by name.
	Members []Member
	// Shards and Router are an ordered group's.
	Shards []Shard
	Router Shard
	// Outboxes are those of the topics that the group emits to. The totals include them.
	Outboxes []Outbox

	// Paused is the group's, and PublishersPaused the topic's.
	Paused, PublishersPaused bool
	// Reshard is nil unless a reshard is in hand, or the group has yet to cross.
	Reshard *Reshard

	// LastPublished is when a frame or a plain entry last reached the topic, on Redis's clock,
	// or zero if none is known. Timers and addressed records do not count. An entry whose ID
	// is not its time of arrival counts from when a member or a call of Status first saw it.
	LastPublished time.Time
	// Silence is the time since then, or else since the topic was created.
	Silence time.Duration
}

// Figures say how far a group, or a part of it, has come.
type Figures struct {
	// Lag counts the records that are unread, pending, parked or in an outbox.
	Lag int64
	// Age is how long the oldest unread or pending one has been in Redis.
	Age time.Duration
	// Pending entries were delivered to a competing consumer.
	Pending int64
	// Parked records wait behind a failing or slow one of their key, or are that one.
	Parked int64
	// Dead letters were skipped, or hold one of Held keys.
	Dead, Held int64
	// Timers wait, due or not. Overdue is for how long the first has been due, but for those behind a parked record.
	Timers  int64
	Overdue time.Duration

	// The rest count from the group's start.
	Handled int64
	// Duplicates were dropped for their idempotency key.
	Duplicates int64
	// Lost records were removed by another client before they were handled.
	Lost int64
	// Refused commits came from a former owner.
	Refused int64
	// Conflicts are keys that a competing consumer had to handle again.
	Conflicts int64
	// Evicted dead letters made room for newer ones: a shard keeps 64 MiB.
	Evicted int64

	// Halted is why reading has stopped until someone mends it, and Waiting
	// why it has for now. In a total they are those of the first such shard.
	Halted, Waiting string
	// Stalled is why records wait and none was committed for ten seconds, or why
	// none will be. In a total it names the first such shard. Held keys are no stall.
	Stalled string
}

// An Outbox holds what a group has emitted to a topic, until that is published.
type Outbox struct {
	Topic string
	Lag   int64
	Age   time.Duration
	// Waiting is why publishing has stopped, if it has.
	Waiting string
}

// A Member is a process of a group.
type Member struct {
	Name string
	Live bool
	// Shards is how many an ordered member owns.
	Shards int
	// These are a competing consumer's. Oldest is the age of its oldest pending entry.
	Handled, Pending int64
	Oldest           time.Duration
}

// A Shard is a group's place in one shard, or the router's in the plain stream.
type Shard struct {
	Shard int
	// Owner is a member's name, or "".
	Owner string
	Epoch int64
	Figures
}

// A Reshard says how far a group has come from its shards to the topic's.
type Reshard struct {
	From, To int
	// Sealing is set until publishers use the new shards.
	Sealing bool
	// Copied is how many of the From shards the group has finished and copied.
	Copied int
}

// Status describes a group.
func (a *Admin) Status(ctx context.Context, group string) (Status, error) {
	var s Status
	err := a.topic().Store().WithGroup(ctx, group, func(g *store.Group) error {
		s = Status{Mode: store.Mode(g.Competing), Paused: g.Paused}
		var feed store.Feed
		describe := a.describeOrdered
		if g.Competing {
			describe = describeCompeting
		}
		if err := describe(ctx, g, &s, &feed); err != nil {
			return err
		}
		if g.Paused && s.Lag > 0 {
			s.Stalled = "the group is paused"
		}
		if err := s.describeTopic(ctx, g, &feed); err != nil {
			return err
		}
		s.LastPublished, s.Silence = feed.Last(), feed.Silence()
		return a.describeOutboxes(ctx, g, &s)
	})
	if err != nil {
		return s, fmt.Errorf("describe group %q of topic %q: %w", group, a.topic().Store().Name, err)
	}
	return s, nil
}

func (a *Admin) describeOutboxes(ctx context.Context, g *store.Group, s *Status) error {
	outboxes, err := g.Topic.Outboxes(ctx, g.Name, nil)
	for _, o := range outboxes {
		mover, err := (*Admin)(a.topic().Beside(o)).Status(ctx, store.Mover)
		if errors.Is(err, store.ErrNotFound) {
			continue // the outbox is just being made
		} else if err != nil {
			return err
		}
		waiting := cmp.Or(mover.Halted, mover.Waiting)
		s.Outboxes = append(s.Outboxes, Outbox{o.Destination(), mover.Lag, mover.Age, waiting})
		s.add(Figures{Lag: mover.Lag, Age: mover.Age, Lost: mover.Lost, Halted: mover.Halted})
		s.Waiting = cmp.Or(mover.Waiting, s.Waiting)
		if mover.Stalled != "" || waiting != "" && mover.Age >= store.StallAfter {
			s.Stalled = cmp.Or(waiting, fmt.Sprintf("the outbox for topic %q: %s", o.Destination(), mover.Stalled))
		}
	}
	return err
}

// describeTopic adds what waits for g in later generations.
func (s *Status) describeTopic(ctx context.Context, g *store.Group, feed *store.Feed) error {
	now, err := g.Topic.Reload(ctx)
	if err != nil {
		return err
	}
	feed.Add(now.Feed)
	s.PublishersPaused = now.Paused
	if g.Competing {
		return nil
	}
	if s.Reshard, err = describeReshard(ctx, g, now); err != nil {
		return err
	}
	for _, later := range now.Since(g.Topic.Generation() + 1) {
		progress, err := later.Survey(ctx, g.In(later).Tasks()...)
		if err != nil {
			return err
		}
		for _, p := range progress {
			s.add(Figures{Lag: p.Unread, Age: p.Age})
			feed.Add(p.Feed)
		}
	}
	return nil
}

func describeReshard(ctx context.Context, g *store.Group, now *store.Topic) (*Reshard, error) {
	goal := cmp.Or(now.Intended(), now)
	if goal.Generation() <= g.Topic.Generation() {
		return nil, nil
	}
	copied, err := g.Copied(ctx)
	return &Reshard{From: g.Topic.Shards(), To: goal.Shards(), Sealing: goal != now, Copied: copied}, err
}

func describeCompeting(ctx context.Context, g *store.Group, s *Status, feed *store.Feed) error {
	progress, err := g.Topic.Survey(ctx, g.Tasks()...)
	if err != nil {
		return err
	}
	s.Figures = figures(progress[0])
	feed.Add(progress[0].Feed)
	consumers, err := g.Consumers(ctx)
	for _, c := range consumers {
		s.Members = append(s.Members, Member{Name: c.Name, Live: c.Live, Handled: c.Handled, Pending: c.Pending, Oldest: c.Oldest})
	}
	if s.Stalled != "" && !slices.ContainsFunc(s.Members, func(m Member) bool { return m.Live }) {
		s.Stalled = "the group has no live member"
	}
	return err
}

func (a *Admin) describeOrdered(ctx context.Context, g *store.Group, s *Status, feed *store.Feed) error {
	t := g.Topic
	// The router comes first, so that a record on its way is not missed.
	if !t.IsOutput {
		_, lease := t.RouterKeys()
		router, err := a.describeTasks(ctx, t, []store.Task{t.Router()}, []string{lease}, feed)
		if err != nil {
			return err
		}
		s.Router, s.Figures = router[0], router[0].Figures
		s.Handled = 0 // what it moved is handled in a shard
		if s.Stalled != "" {
			s.Stalled = "the router: " + s.Stalled
		}
	}
	var err error
	if s.Shards, err = a.describeTasks(ctx, t, g.Tasks(), g.Leases(), feed); err != nil {
		return err
	}
	for _, shard := range s.Shards {
		s.add(shard.Figures)
		if s.Stalled == "" && shard.Stalled != "" {
			s.Stalled = fmt.Sprintf("shard %d: %s", shard.Shard, shard.Stalled)
		}
	}
	members, err := a.topic().Deployment().Members(ctx, g.Roster())
	for _, m := range members {
		s.Members = append(s.Members, Member{Name: m.Name, Live: true, Shards: len(m.Shards)})
	}
	slices.SortFunc(s.Members, func(a, b Member) int { return cmp.Compare(a.Name, b.Name) })
	return err
}

func (a *Admin) describeTasks(ctx context.Context, t *store.Topic, tasks []store.Task, leases []string, feed *store.Feed) ([]Shard, error) {
	progress, err := t.Survey(ctx, tasks...)
	if err != nil {
		return nil, err
	}
	holders, err := a.topic().Deployment().Holders(ctx, leases)
	shards := make([]Shard, len(holders))
	for i, h := range holders {
		feed.Add(progress[i].Feed)
		shards[i] = Shard{Shard: tasks[i].Shard, Owner: h.Name, Epoch: h.Epoch, Figures: figures(progress[i])}
		if h.Name == "" && shards[i].Stalled != "" && shards[i].Halted == "" {
			shards[i].Stalled = "no member owns it"
		}
	}
	return shards, err
}

func figures(p store.Progress) Figures {
	return Figures{
		Lag: p.Unread + p.Parked + p.Inbox, Age: p.Age, Pending: p.Pending, Parked: p.Parked,
		Dead: p.Dead + p.HeldKeys, Held: p.HeldKeys, Timers: p.Timers, Overdue: p.Overdue(),
		Handled: p.Handled, Duplicates: p.Duplicates, Lost: p.Lost, Refused: p.Refused,
		Conflicts: p.Conflicts, Evicted: p.Evicted, Halted: p.Halted, Waiting: p.Waiting, Stalled: p.Stall(),
	}
}

func (f *Figures) add(g Figures) {
	f.Lag, f.Age, f.Parked = f.Lag+g.Lag, max(f.Age, g.Age), f.Parked+g.Parked
	f.Dead, f.Held, f.Evicted = f.Dead+g.Dead, f.Held+g.Held, f.Evicted+g.Evicted
	f.Handled, f.Duplicates = f.Handled+g.Handled, f.Duplicates+g.Duplicates
	f.Timers, f.Overdue = f.Timers+g.Timers, max(f.Overdue, g.Overdue)
	f.Lost, f.Refused = f.Lost+g.Lost, f.Refused+g.Refused
	f.Halted, f.Waiting = cmp.Or(f.Halted, g.Halted), cmp.Or(f.Waiting, g.Waiting)
}
