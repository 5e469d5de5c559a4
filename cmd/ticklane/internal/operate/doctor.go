package operate

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/redis/go-redis/v9"
	"github.com/spf13/cobra"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/cli"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/feed"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/report"
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/control"
	"github.com/ticklane/ticklane/ticker/entries"
	"github.com/ticklane/ticklane/ticker/live"
	"github.com/ticklane/ticklane/ticker/mapping"
)

type doctorCommand struct {
	*cli.App
	mapping live.Mapping
	format  report.Format
}

func newDoctorCommand(a *cli.App) *cobra.Command {
	c := &doctorCommand{App: a}
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check that Redis is fit for production, and say how to fix it",
		Long: `Check each master's version, eviction policy, memory, persistence and replicas, that
a Cluster is used as one, the limits that a managed server puts on commands, the user's
rights, how the plain stream's latest 100 entries parse, whether it is trimmed, and whether a reader
that does not run holds records. Each check is ok, bad, a warning or unknown,
and any that is bad makes the exit status 1.

It changes nothing, and the topic need not exist yet.

It ends with the ACL rules that a user needs. For notify --stream NAME, add ~NAME.
CONFIG is not needed, and INFO only to report on the server. Without Pub/Sub, a dead
member's shards move only when its leases end, and a Cluster's shards are polled.

ElastiCache Serverless is reported to allow only 3,999 arguments in a request, which a
commit passes on a backlog, and to refuse WAIT, which --wait-replicas needs, and TIME in
scripts, which leases need. The check of limits tries all three, but has been tested only
against an imitation. That service is also always a Cluster.`,
		Example: `  ticklane doctor
  ticklane doctor --fields symbol=data.code,price=data.last --where type=E`,
		Args: cli.Takes(0, 0),
		RunE: a.Runs(func(ctx context.Context, _ []string) error {
			if err := c.mapping.Validate(); err != nil {
				return cli.Usage(err)
			}
			return a.WithRedis(ctx, func(rdb redis.UniversalClient) error { return c.run(ctx, rdb) })
		}),
	}
	feed.MappingFlags(cmd.Flags(), &c.mapping)
	cli.FormatFlag(cmd.Flags(), &c.format)
	return cmd
}

func (c *doctorCommand) run(ctx context.Context, rdb redis.UniversalClient) error {
	_, err := shard.Open(ctx, rdb, c.Topic, shard.MustExist())
	if errors.Is(err, shard.ErrOldFormat) { // any other failure is for the checks to explain
		return err
	}
	checks, err := control.Diagnose(ctx, rdb, c.Topic, c.entryReader(ctx, rdb))
	if err != nil {
		return err
	}
	checks = append(checks, checkTrimming(ctx, rdb, c.Topic)...)
	var rows []CheckRow
	var bad []string
	for _, check := range checks {
		rows = append(rows, CheckRow(check))
		if check.Verdict == control.Bad {
			bad = append(bad, strings.TrimSpace(check.Name+" "+check.Server))
		}
	}
	if err := c.print(rows); err != nil || len(bad) == 0 {
		return err
	}
	return fmt.Errorf("found bad: %s", strings.Join(bad, ", "))
}

// entryReader reads as a member would. If the topic's mapping cannot be had, each entry fails with that.
func (c *doctorCommand) entryReader(ctx context.Context, rdb redis.UniversalClient) func(control.PlainEntry) error {
	topic, openErr := shard.Open(ctx, rdb, c.Topic, shard.MustExist())
	spec, mapped, err := c.mapping.Spec(ctx, topic)
	if openErr != nil && !errors.Is(openErr, shard.ErrNotFound) {
		err = openErr
	}
	return func(e control.PlainEntry) error {
		if err != nil {
			return err
		}
		_, err := entries.Keys(&spec, mapped, mapping.Entry(e))
		if err != nil && !mapped && c.Topic != cli.DefaultTopic {
			return fmt.Errorf(`%w: it has no field "key", and is no tick (%w); name its key as with --fields key=order_id`, control.ErrUnmapped, err)
		}
		return err
	}
}

func (c *doctorCommand) print(rows []CheckRow) error {
	rights := control.Rights(c.Topic)
	if c.format != report.Table {
		defer c.Note("The ACL rules that ticklane needs: %s", rights)
		return report.Write(c.Stdout, c.format, []string{"check", "server", "verdict", "found", "fix"}, rows)
	}
	for _, r := range rows {
		if r.Server != "" {
			r.Found = r.Server + ": " + r.Found
		}
		c.Say("%-7s  %-11s  %s", r.Verdict, r.Name, r.Found)
		if r.Fix != "" {
			c.Say("%20s  Fix: %s", "", r.Fix)
		}
	}
	c.Say("")
	c.Say("The user that ticklane needs, for the prompt of redis-cli and with a password of your own:")
	c.Say("ACL SETUSER ticklane on >PASSWORD %s", rights)
	return nil
}

// A CheckRow is what doctor prints of a check.
type CheckRow struct {
	Name    string          `json:"check"`
	Server  string          `json:"server,omitempty"`
	Verdict control.Verdict `json:"verdict"`
	Found   string          `json:"found"`
	Fix     string          `json:"fix,omitempty"`
}

// Row implements [report.Row].
func (r CheckRow) Row() []string {
	return []string{r.Name, r.Server, string(r.Verdict), r.Found, r.Fix}
}
