package operate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/cli"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/flags"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/report"
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/control"
)

const (
	reshardPoll = 25 * time.Millisecond
	// reshardQuiet is the least time between two lines of progress.
	reshardQuiet = time.Second
	// A group that shows no member for so long is taken to be offline, and not just crossing.
	reshardOffline = 500 * time.Millisecond
)

type reshardCommand struct {
	*cli.App
	shards int
}

func newReshardCommand(a *cli.App) *cobra.Command {
	c := &reshardCommand{App: a}
	cmd := &cobra.Command{
		Use:   "reshard --shards N",
		Short: "Change the number of shards while everything runs",
		Long: `Publishers move to the new shards at once. Each ordered group finishes the old
ones, and then crosses. No state is copied.

The command waits for the groups that are running; the others cross when they next
run. It is safe to interrupt: any member or publisher finishes what it began.

A group's keys wait until the slowest old shard of their slot is finished. A halted shard,
or one whose parked records fill their budget, holds that up until it is mended. At most 64
reshards can wait for a group that is offline or paused. On a Cluster the number is rounded
up to a multiple of the topic's slots.
A process that still has the old --shards warns, and uses the topic's.`,
		Example: `  ticklane reshard --shards 64`,
		Args:    cli.Takes(0, 0),
		PreRunE: func(*cobra.Command, []string) error {
			if c.shards == 0 {
				return cli.Usagef("--shards is missing: how many is the topic to have?")
			}
			return nil
		},
		RunE: a.OnTopic(c.run),
	}
	cmd.Flags().Var(flags.Parsed(&c.shards, "", flags.Between(1, cli.MaxShards)), "shards", "the `N` shards that the topic is to have")
	cli.ReplicasFlag(cmd.Flags(), &a.WaitReplicas)
	return cmd
}

func (c *reshardCommand) run(ctx context.Context, topic cli.Existing, _ []string) error {
	if err := topic.Admin.Reshard(ctx, c.shards); err != nil {
		return err
	}
	if err := topic.Admin.AwaitReplicas(ctx, c.WaitReplicas); err != nil {
		return fmt.Errorf("the masters have the reshard; run the command again to wait for their replicas: %w", err)
	}
	if shards := topic.Admin.Shards(); topic.Shards() == shards {
		c.Say("Topic %q has %s already.", c.Topic, report.Of(int64(shards), "shard"))
	} else {
		c.Say("Topic %q has gone from %d to %s.", c.Topic, topic.Shards(), report.Of(int64(shards), "shard"))
	}
	groups, err := topic.Admin.Groups(ctx)
	for _, group := range groups {
		if err := c.follow(ctx, topic.Admin, group); err != nil && !errors.Is(err, shard.ErrNotFound) {
			return fmt.Errorf("the reshard goes on, and status shows it, but following it failed: %w", err)
		}
	}
	return err
}

// follow shows a group's progress until it has crossed, or cannot for now.
func (c *reshardCommand) follow(ctx context.Context, ops *control.Admin, group string) error {
	for told, manned := time.Now(), time.Now(); ; {
		s, err := ops.Status(ctx, group)
		if len(s.Members) > 0 {
			manned = time.Now()
		}
		switch obstacle := cmp.Or(s.Halted, s.Waiting); {
		case err != nil || s.Mode != "ordered":
			return err
		case s.Reshard == nil:
			c.Say("Group %q is on the new shards.", group)
			return nil
		case s.Paused || time.Since(manned) > reshardOffline:
			c.Say("Group %q is not running, and will cross when it does.", group)
			return nil
		case obstacle != "":
			c.Say("Group %q will cross once this is mended: %s", group, obstacle)
			return nil
		case time.Since(told) >= reshardQuiet:
			told = time.Now()
			c.Note("Group %q has finished %d of its %d old shards, with a lag of %s.", group, s.Reshard.Finished, s.Reshard.From, report.Count(s.Lag))
		}
		if !cli.Sleep(ctx, reshardPoll) {
			return ctx.Err()
		}
	}
}
