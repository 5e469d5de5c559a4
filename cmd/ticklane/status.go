package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/report"
	"github.com/ticklane/ticklane/shard/admin"
)

type statusCommand struct {
	*app
	format report.Format
}

func (a *app) statusCommand() *cobra.Command {
	c := &statusCommand{app: a}
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show the group's members, shards and lag",
		Long: `Show how far the group has come. Lag counts the records that it has yet to finish,
unrouted ones included. An ordered group lists each shard's owner; a competing one
lists what each consumer has handled and has pending. csv has that list alone.`,
		Example: `  ticklane status
  ticklane status --format json | jq .lag`,
		Args: takes(0, 0),
		RunE: a.onTopic(c.run),
	}
	formatFlag(cmd.Flags(), &c.format)
	return cmd
}

func (c *statusCommand) run(ctx context.Context, topic existing, _ []string) error {
	status, err := topic.admin.Status(ctx, c.group)
	if err != nil {
		return err
	}
	view := newStatusView(status)
	switch c.format {
	case report.JSON:
		return report.WriteJSON(c.stdout, view)
	case report.Table:
		c.summarize(status)
	}
	if status.Mode == competing {
		return report.Write(c.stdout, c.format, consumerColumns, view.Members)
	}
	return report.Write(c.stdout, c.format, shardColumns, view.Shards)
}

func (c *statusCommand) summarize(s admin.Status) {
	c.say("Group %s of topic %s, %s.", c.group, c.topic, s.Mode)
	c.say("Lag:      %s, %v", report.Of(s.Lag, "record"), s.Age.Round(time.Millisecond))
	counts := []string{report.Count(s.Handled) + " handled"}
	add := func(n int64, what string) {
		if n > 0 {
			counts = append(counts, report.Count(n)+" "+what)
		}
	}
	add(s.Pending, "pending")
	add(s.Parked, "parked")
	add(s.Dead, "dead")
	add(s.Evicted, "dead and evicted")
	add(s.Duplicates, "dropped as repeats")
	add(s.Lost, "LOST")
	add(s.Conflicts, "conflicts")
	add(s.Refused, "refused commits")
	c.say("Counts:   %s", strings.Join(counts, ", "))
	if s.Mode == ordered {
		members := report.Rows(s.Members, func(m admin.Member) string { return fmt.Sprintf("%s (%s)", m.Name, report.Of(m.Shards, "shard")) })
		c.say("Members:  %s", cmp.Or(strings.Join(members, ", "), "none"))
		c.say("Router:   %s, with %s to move", cmp.Or(s.Router.Owner, "none"), report.Of(s.Router.Lag, "plain entry"))
	}
	if why := cmp.Or(s.Halted, s.Waiting); why != "" {
		c.say("Stopped:  %s", why)
	}
	c.say("")
}

// statusView is the JSON of a status.
type statusView struct {
	Mode string `json:"mode"`
	figuresView
	Members []memberView `json:"members"`
	Shards  []shardView  `json:"shards"`
	Router  *shardView   `json:"router,omitempty"`
}

type figuresView struct {
	Lag        int64   `json:"lag"`
	LagSeconds float64 `json:"lag_seconds"`
	Handled    int64   `json:"handled"`
	Pending    int64   `json:"pending"`
	Parked     int64   `json:"parked"`
	Dead       int64   `json:"dead"`
	Held       int64   `json:"held"`
	Evicted    int64   `json:"evicted"`
	Duplicates int64   `json:"duplicates"`
	Lost       int64   `json:"lost"`
	Conflicts  int64   `json:"conflicts"`
	Refused    int64   `json:"refused"`
	Halted     string  `json:"halted,omitempty"`
	Waiting    string  `json:"waiting,omitempty"`
}

type shardView struct {
	Shard int    `json:"shard"`
	Owner string `json:"owner"`
	Epoch int64  `json:"epoch"`
	figuresView
}

var shardColumns = []string{"shard", "owner", "epoch", "lag", "lag_seconds", "handled", "parked", "dead", "stopped"}

func (s shardView) Row() []string {
	return []string{
		cell(s.Shard), s.Owner, cell(s.Epoch), cell(s.Lag), cell(s.LagSeconds),
		cell(s.Handled), cell(s.Parked), cell(s.Dead), cmp.Or(s.Halted, s.Waiting),
	}
}

type memberView struct {
	Name          string  `json:"name"`
	Live          bool    `json:"live"`
	Shards        int     `json:"shards"`
	Handled       int64   `json:"handled"`
	Pending       int64   `json:"pending"`
	OldestSeconds float64 `json:"oldest_seconds"`
}

var consumerColumns = []string{"name", "live", "handled", "pending", "oldest_seconds"}

func (m memberView) Row() []string {
	return []string{m.Name, fmt.Sprint(m.Live), cell(m.Handled), cell(m.Pending), cell(m.OldestSeconds)}
}

func newStatusView(s admin.Status) statusView {
	v := statusView{Mode: s.Mode, figuresView: newFiguresView(s.Figures), Shards: report.Rows(s.Shards, newShardView)}
	v.Members = report.Rows(s.Members, func(m admin.Member) memberView {
		return memberView{m.Name, m.Live, m.Shards, m.Handled, m.Pending, seconds(m.Oldest)}
	})
	if s.Mode == ordered {
		v.Router = new(newShardView(s.Router))
	}
	return v
}

func newShardView(s admin.Shard) shardView {
	return shardView{s.Shard, s.Owner, s.Epoch, newFiguresView(s.Figures)}
}

func newFiguresView(f admin.Figures) figuresView {
	return figuresView{
		Lag: f.Lag, LagSeconds: seconds(f.Age), Handled: f.Handled, Pending: f.Pending, Parked: f.Parked,
		Dead: f.Dead, Held: f.Held, Evicted: f.Evicted, Duplicates: f.Duplicates, Lost: f.Lost,
		Conflicts: f.Conflicts, Refused: f.Refused, Halted: f.Halted, Waiting: f.Waiting,
	}
}

func (a *app) operationCommands() []*cobra.Command {
	return []*cobra.Command{a.statusCommand(), a.pendingCommand(), a.deadCommand(), a.retainCommand(), a.reshardCommand(), a.deleteCommand()}
}
