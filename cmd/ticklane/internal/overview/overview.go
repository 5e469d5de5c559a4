// Package overview gathers all that someone on call asks about a group, in the
// form in which status and the HTTP API give it.
package overview

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/report"
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/admin"
	"github.com/ticklane/ticklane/shard/control"
)

// An Overview describes a group, its topic and the servers.
type Overview struct {
	Mode string `json:"mode"`
	Figures
	// Flow is that of the streams that the group reads: the shards, or the plain stream.
	Flow
	Topic            string   `json:"topic"`
	Group            string   `json:"group"`
	Paused           bool     `json:"paused"`
	PublishersPaused bool     `json:"publishers_paused"`
	Reshard          *Reshard `json:"reshard,omitempty"`
	// SilenceSeconds is the time since LastPublished, or else since the topic was created.
	SilenceSeconds float64   `json:"silence_seconds"`
	LastPublished  time.Time `json:"last_published,omitzero"`
	// Skew is the busiest shard's load over the mean, or 0 if there is too little to tell.
	Skew     float64  `json:"skew"`
	Members  []Member `json:"members"`
	Shards   []Shard  `json:"shards"`
	Router   *Shard   `json:"router,omitempty"`
	Outboxes []Outbox `json:"outboxes,omitempty"`
	Groups   []Group  `json:"groups"`
	Stream   Stream   `json:"plain_stream"`
	Holders  []Holder `json:"holders,omitempty"`
	Servers  []Server `json:"servers"`
	// Health is stopped, paused, behind, troubled, silent or live.
	Health string `json:"health"`
	// Problems are all that is known to be wrong, in words.
	Problems []string `json:"problems"`
}

// Figures are [admin.Figures].
type Figures struct {
	Lag            int64   `json:"lag"`
	LagSeconds     float64 `json:"lag_seconds"`
	Handled        int64   `json:"handled"`
	Pending        int64   `json:"pending"`
	Parked         int64   `json:"parked"`
	Dead           int64   `json:"dead"`
	Held           int64   `json:"held"`
	Evicted        int64   `json:"evicted"`
	Duplicates     int64   `json:"duplicates"`
	Lost           int64   `json:"lost"`
	Conflicts      int64   `json:"conflicts"`
	Refused        int64   `json:"refused"`
	Timers         int64   `json:"timers"`
	OverdueSeconds float64 `json:"timers_overdue_seconds"`
	Halted         string  `json:"halted,omitempty"`
	Waiting        string  `json:"waiting,omitempty"`
	Stalled        string  `json:"stalled,omitempty"`
}

// A Flow is what arrives a second, and what is retained.
type Flow struct {
	Rate   float64 `json:"rate"`
	Length int64   `json:"length"`
}

// A Reshard is an [admin.Reshard].
type Reshard struct {
	From     int `json:"from"`
	To       int `json:"to"`
	Finished int `json:"copied"`
}

// A Member is an [admin.Member].
type Member struct {
	Name          string  `json:"name"`
	Live          bool    `json:"live"`
	Shards        int     `json:"shards"`
	Handled       int64   `json:"handled"`
	Pending       int64   `json:"pending"`
	OldestSeconds float64 `json:"oldest_seconds"`
}

// A Shard is the group's place in one shard, or the router's in the plain stream.
type Shard struct {
	Shard int    `json:"shard"`
	Owner string `json:"owner"`
	Epoch int64  `json:"epoch"`
	Figures
	Flow
	// Note says why it is behind, as far as can be told.
	Note    string   `json:"note,omitempty"`
	HotKeys []HotKey `json:"hot_keys,omitempty"`
}

// An Outbox is an [admin.Outbox].
type Outbox struct {
	Topic      string  `json:"topic"`
	Lag        int64   `json:"lag"`
	LagSeconds float64 `json:"lag_seconds"`
	Waiting    string  `json:"waiting,omitempty"`
}

// A Group is one of the topic's, in short.
type Group struct {
	Group      string  `json:"group"`
	Mode       string  `json:"mode"`
	Live       int     `json:"live_members"`
	Lag        int64   `json:"lag"`
	LagSeconds float64 `json:"lag_seconds"`
	Paused     bool    `json:"paused"`
}

// A Server is a [control.Server].
type Server struct {
	Addr      string `json:"addr,omitempty"`
	Memory    int64  `json:"memory"`
	MaxMemory int64  `json:"max_memory"`
	Policy    string `json:"eviction_policy"`
}

// Read describes a group of the topic that ops works on. It waits for nothing but Redis.
func Read(ctx context.Context, ops *control.Admin, topic, group string) (Overview, error) {
	status, err := ops.Status(ctx, group)
	if err != nil {
		return Overview{}, err
	}
	o := Overview{
		Mode: status.Mode, Figures: newFigures(status.Figures), Topic: topic, Group: group, Health: healthOf(status),
		Paused: status.Paused, PublishersPaused: status.PublishersPaused, Reshard: (*Reshard)(status.Reshard),
		SilenceSeconds: report.Seconds(status.Silence), LastPublished: status.LastPublished.UTC(),
	}
	o.Members = report.Rows(status.Members, func(m admin.Member) Member {
		return Member{m.Name, m.Live, m.Shards, m.Handled, m.Pending, report.Seconds(m.Oldest)}
	})
	o.Shards = report.Rows(status.Shards, o.newShard)
	o.Outboxes = report.Rows(status.Outboxes, func(b admin.Outbox) Outbox { return Outbox{b.Topic, b.Lag, report.Seconds(b.Age), b.Waiting} })
	if o.Ordered() {
		o.Router = new(o.newShard(status.Router))
	}
	if err := o.addTraffic(ctx, ops); err != nil {
		return o, err
	}
	if o.Groups, err = Groups(ctx, ops, map[string]admin.Status{group: status}); err != nil {
		return o, err
	}
	if err := o.addHolders(ctx, ops); err != nil {
		return o, err
	}
	servers, err := ops.Servers(ctx)
	o.Servers = report.Rows(servers, func(s control.Server) Server { return Server(s) })
	o.Problems = o.problems()
	return o, err
}

// Ordered reports whether the group has shards.
func (o *Overview) Ordered() bool { return len(o.Shards) > 0 }

func (o *Overview) newShard(s admin.Shard) Shard {
	note := cmp.Or(s.Halted, s.Waiting)
	switch {
	case note != "":
	case o.Paused && s.Shard >= 0:
		note = "the group is paused"
	case s.Owner == "" && s.Lag > 0:
		note = "no member owns it"
	case s.Stalled != "":
		note = s.Stalled
	case s.Held > 0:
		note = "dead letters hold " + report.Of(s.Held, "key")
	case s.Parked > 1: // a call that is running at a commit counts as one
		note = "records wait behind a slow or failing key"
	}
	return Shard{Shard: s.Shard, Owner: s.Owner, Epoch: s.Epoch, Figures: newFigures(s.Figures), Note: note}
}

// Groups describes all of a topic's, some of which are known.
func Groups(ctx context.Context, ops *control.Admin, known map[string]admin.Status) (groups []Group, err error) {
	names, err := ops.Groups(ctx)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		s, isKnown := known[name]
		var err error
		if !isKnown {
			s, err = ops.Status(ctx, name)
		}
		if errors.Is(err, shard.ErrNotFound) {
			continue // it has just been deleted
		} else if err != nil {
			return nil, err
		}
		groups = append(groups, Group{Group: name, Mode: s.Mode, Live: s.Live(), Lag: s.Lag, LagSeconds: report.Seconds(s.Age), Paused: s.Paused})
	}
	return groups, nil
}

func newFigures(f admin.Figures) Figures {
	return Figures{
		Lag: f.Lag, LagSeconds: report.Seconds(f.Age), Handled: f.Handled, Pending: f.Pending, Parked: f.Parked,
		Dead: f.Dead, Held: f.Held, Evicted: f.Evicted, Duplicates: f.Duplicates, Lost: f.Lost,
		Conflicts: f.Conflicts, Refused: f.Refused, Halted: f.Halted, Waiting: f.Waiting, Stalled: f.Stalled,
		Timers: f.Timers, OverdueSeconds: report.Seconds(f.Overdue),
	}
}
