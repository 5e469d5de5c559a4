package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/ticklane/ticklane/coordinator"
	"github.com/ticklane/ticklane/shard/internal/fault"
	"github.com/ticklane/ticklane/shard/internal/redisgroup"
	"github.com/ticklane/ticklane/shard/internal/task"
	"github.com/ticklane/ticklane/shard/internal/topology"
)

// Status describes a group.
func (a *Admin) Status(ctx context.Context, group string) (s Status, err error) {
	t := a.topic().Topic()
	g, err := t.Group(ctx, group)
	if err == nil {
		s, err = describe(ctx, g)
	}
	if errors.Is(err, fault.ErrDeleted) {
		err = fault.ErrNotFound
	}
	if err != nil {
		return s, fmt.Errorf("describe group %q of topic %q: %w", group, t.Name, err)
	}
	return s, nil
}

func describe(ctx context.Context, g *topology.Group) (Status, error) {
	s := Status{Mode: string(g.Mode), Paused: g.Paused(), PublishersPaused: g.Topic.Paused()}
	var feed task.Feed
	describeMode := s.describeOrdered
	if g.Competing() {
		describeMode = s.describeCompeting
	}
	if err := describeMode(ctx, g, &feed); err != nil {
		return s, err
	}
	if s.Paused && s.Lag > 0 {
		s.Stalled = "the group is paused"
	}
	s.LastPublished, s.Silence = feed.Last(), feed.Silence(g.Topic)
	err := s.describeOutboxes(ctx, g)
	return s, err
}

func (s *Status) describeOutboxes(ctx context.Context, g *topology.Group) error {
	for _, o := range g.Topic.Outputs(g.Name) {
		moving := o.KnownGroup(topology.Mover)
		if o.Destination() == "" || moving == nil {
			continue
		}
		var mover Status
		if err := mover.describeShards(ctx, moving, new(task.Feed)); err != nil {
			return err
		}
		waiting := cmp.Or(mover.Halted, mover.Waiting)
		s.Outboxes = append(s.Outboxes, Outbox{o.Destination(), mover.Lag, mover.Age, waiting})
		s.add(Figures{Lag: mover.Lag, Age: mover.Age, Lost: mover.Lost, Halted: mover.Halted})
		s.Waiting = cmp.Or(mover.Waiting, s.Waiting)
		if mover.Stalled != "" || waiting != "" && mover.Age >= task.StallAfter {
			s.Stalled = cmp.Or(waiting, fmt.Sprintf("the outbox for topic %q: %s", o.Destination(), mover.Stalled))
		}
	}
	return nil
}

func (s *Status) describeCompeting(ctx context.Context, g *topology.Group, feed *task.Feed) error {
	group := redisgroup.Of(g)
	progress, err := group.SurveyPlain(ctx, true)
	if err != nil {
		return err
	}
	s.Figures = figures(progress)
	feed.Add(progress.Feed)
	consumers, err := group.Consumers(ctx)
	for _, c := range consumers {
		s.Members = append(s.Members, Member{Name: c.Name, Live: c.Live, Handled: c.Handled, Pending: c.Pending, Oldest: c.Oldest})
	}
	if s.Stalled != "" && s.Live() == 0 {
		s.Stalled = "the group has no live member"
	}
	return err
}

func (s *Status) describeOrdered(ctx context.Context, g *topology.Group, feed *task.Feed) error {
	// The router comes first, so that a record on its way is not missed.
	if !g.Topic.IsOutput() {
		if err := s.describeRouter(ctx, task.Router(g.Topic), feed); err != nil {
			return err
		}
	}
	if err := s.describeShards(ctx, g, feed); err != nil {
		return err
	}
	// A shard's reason comes first, since the router may only be waiting for that shard.
	moving := s.Router.Figures
	moving.Handled = 0 // what it moved is handled in a shard
	s.add(moving)
	if s.Stalled == "" && moving.Stalled != "" {
		s.Stalled = "the router: " + moving.Stalled
	}
	members, err := coordinator.Members(ctx, g.Topic.Client, g.Space(g.Topic.Home()).Key(topology.Roster))
	for _, m := range members {
		s.Members = append(s.Members, Member{Name: m.Name, Live: true, Shards: m.Count()})
	}
	slices.SortFunc(s.Members, func(a, b Member) int { return cmp.Compare(a.Name, b.Name) })
	return err
}

func (s *Status) describeRouter(ctx context.Context, router task.Task, feed *task.Feed) error {
	progress, err := router.SurveyPlain(ctx, true)
	if err != nil {
		return err
	}
	holders, err := coordinator.Holders(ctx, router.Topic.Client, router.RouterPool())
	if err != nil {
		return err
	}
	feed.Add(progress.Feed)
	s.Router = shardOf(progress, holders[0])
	return nil
}

func (s *Status) describeShards(ctx context.Context, g *topology.Group, feed *task.Feed) error {
	survey, err := task.SurveyShards(ctx, g, true)
	if err != nil {
		return err
	}
	var pools []coordinator.Pool
	for _, run := range survey.Runs {
		pools = append(pools, run.Pool())
	}
	holders, err := coordinator.Holders(ctx, g.Topic.Client, pools...)
	if err != nil {
		return err
	}
	for i, progress := range survey.Shards {
		shard := shardOf(progress, holders[i])
		s.Shards = append(s.Shards, shard)
		s.add(shard.Figures)
		feed.Add(progress.Feed)
		if s.Stalled == "" && shard.Stalled != "" {
			s.Stalled = fmt.Sprintf("shard %d: %s", shard.Shard, shard.Stalled)
		}
	}
	for _, progress := range survey.Later {
		s.add(Figures{Lag: progress.Unread, Age: progress.Age})
	}
	if len(survey.Later) > 0 {
		s.Reshard = reshardOf(survey, g.Topic.Shards())
	}
	return nil
}

// reshardOf goes by the slot that is furthest behind. One that is ahead of it has finished all its shards.
func reshardOf(survey task.Survey, goal int) *Reshard {
	oldest := slices.MinFunc(survey.Runs, func(a, b task.Run) int { return cmp.Compare(a.In.Stamp, b.In.Stamp) }).In
	r, shards := &Reshard{From: oldest.Shards, To: goal, Finished: oldest.Shards}, survey.Shards
	for _, run := range survey.Runs {
		for _, shard := range shards[:run.In.Count()] {
			if run.In.Stamp == oldest.Stamp && !shard.Finished {
				r.Finished--
			}
		}
		shards = shards[run.In.Count():]
	}
	return r
}

func shardOf(p task.Progress, h coordinator.Holder) Shard {
	shard := Shard{Shard: p.Shard, Owner: h.Name, Epoch: h.Epoch, Figures: figures(p)}
	if h.Name == "" && shard.Stalled != "" && shard.Halted == "" {
		shard.Stalled = "no member owns it"
	}
	return shard
}

func figures(p task.Progress) Figures {
	return Figures{
		Lag: p.Unread + p.Parked + p.Inbox, Age: p.Oldest(), Pending: p.Pending, Parked: p.Parked,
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
