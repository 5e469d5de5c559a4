package operate

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/cli"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/content"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/flags"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/report"
	"github.com/ticklane/ticklane/shard/control"
	"github.com/ticklane/ticklane/ticker/settings"
)

// statePage is how many states are printed together.
const statePage = 1000

type stateCommand struct {
	*cli.App
	format  report.Format
	version *int
}

func newStateCommand(a *cli.App) *cobra.Command {
	c := &stateCommand{App: a}
	list := &cobra.Command{
		Use:     "list",
		Short:   "Print every key's state",
		Example: "  ticklane state list --topic orders --group billing > states.jsonl",
		Args:    cli.Takes(0, 0),
		RunE:    a.OnTopic(c.print),
	}
	get := &cobra.Command{
		Use:     "get KEY...",
		Short:   "Print the states of some keys",
		Example: "  ticklane state get order-7 --topic orders --group billing",
		Args:    cli.Takes(1, cli.Many),
		RunE:    a.OnTopic(c.print),
	}
	for _, cmd := range []*cobra.Command{list, get} {
		cmd.Flags().Var(flags.Choice(&c.format, report.JSON, report.Table, report.CSV), "format", "`FORMAT` of the result: json (one object a line), table or csv")
	}
	set := &cobra.Command{
		Use:   "set KEY JSON | -",
		Short: "Replace a key's state, or those that stdin has in the form of list",
		Long: `Replace a key's state, also while the key is held or its shard is halted. With -, stdin
has objects as list prints them, up to a million and 256 MiB, and all are checked before any is stored.

The shard's owner drops what it has not committed, and starts again within a second.
Only the evaluator's states are checked for their form. They cannot be edited, but one
that was saved can be put back.`,
		Example: `  ticklane state set order-7 '{"Total":42}' --topic orders --group billing
  ticklane state set - --topic orders --group billing < states.jsonl`,
		Args: cli.Takes(1, 2),
		RunE: a.OnTopic(c.set),
	}
	set.Flags().Var(flags.Parsed(&c.version, "", flags.Optional(flags.Between(0, 1<<30))), "state-version", "the StateVersion `N` of a state that names none")
	remove := &cobra.Command{
		Use:     "delete KEY...",
		Short:   "Delete the states of some keys, but not their rows or timers",
		Long:    "Delete the states of some keys. Their rows and timers stay, but the evaluator's rules end with the state.",
		Example: "  ticklane state delete order-7 --topic orders --group billing",
		Args:    cli.Takes(1, cli.Many),
		RunE:    a.OnTopic(c.remove),
	}
	return cli.Parent(&cobra.Command{
		Use:   "state",
		Short: "Look into and repair the states of any group",
		Long: `A state is printed as an object with its key. JSON is in state, as it is, and other
bytes are in state_base64. The evaluator's has both: its quote, and the bytes.`,
	}, list, get, set, remove)
}

// print prints the states of some keys, or of all.
func (c *stateCommand) print(ctx context.Context, topic cli.Existing, keys []string) error {
	evaluator, err := settings.IsEvaluator(ctx, topic.Topic, c.Group)
	if err != nil {
		return err
	}
	printer, missing := report.NewPrinter[content.StateRow](c.Stdout, c.format, content.StateColumns), slices.Clone(keys)
	var rows []content.StateRow
	err = topic.Admin.States(ctx, c.Group, func(s control.State) (err error) {
		missing = slices.DeleteFunc(missing, func(key string) bool { return key == s.Key })
		rows = append(rows, content.NewStateRow(s, evaluator))
		if len(rows) == statePage {
			rows, err = rows[:0], printer.Print(rows)
		}
		return err
	}, keys...)
	if err == nil {
		err = printer.Print(rows)
	}
	if err == nil && len(missing) > 0 {
		err = fmt.Errorf("group %q has no state for %q", c.Group, missing)
	}
	return err
}

func (c *stateCommand) set(ctx context.Context, topic cli.Existing, args []string) (err error) {
	var rows []content.StateRow
	switch {
	case len(args) == 2:
		rows = []content.StateRow{{Key: &args[0], State: []byte(args[1])}}
	case args[0] != cli.StdPath:
		return cli.Usagef("give a key and its state as JSON, or - for stdin")
	default:
		if rows, err = readStateRows(c.Input(ctx)); err != nil {
			return err
		}
	}
	evaluator, err := settings.IsEvaluator(ctx, topic.Topic, c.Group)
	if err != nil {
		return err
	}
	states := make([]control.State, len(rows))
	var unversioned []string
	for i, row := range rows {
		if states[i], err = row.Stored(evaluator); err != nil {
			return fmt.Errorf("state %d: %w; nothing was changed", i+1, err)
		}
		if row.Version == nil && c.version != nil {
			states[i].Version = uint(*c.version)
		} else if row.Version == nil {
			unversioned = append(unversioned, states[i].Key)
		}
	}
	if err := c.checkUnversioned(ctx, topic, unversioned); err != nil {
		return err
	}
	if err := topic.Admin.SetStates(ctx, c.Group, states...); err != nil {
		return err
	}
	c.Say("Set %s of group %s.", report.Of(len(states), "state"), c.Group)
	return nil
}

// checkUnversioned refuses states without a version for a group whose first few have one, since it would misread them.
func (c *stateCommand) checkUnversioned(ctx context.Context, topic cli.Existing, keys []string) error {
	seen := 0
	err := topic.Admin.States(ctx, c.Group, func(s control.State) error {
		seen++
		if len(keys) == 0 || seen > statePage {
			return cli.ErrEnough
		} else if s.Version > 0 {
			return cli.Usagef("the state of %q has version %d, and the new one of %q has none: add --state-version", s.Key, s.Version, keys[0])
		}
		return nil
	})
	if errors.Is(err, cli.ErrEnough) {
		return nil
	}
	return err
}

func (c *stateCommand) remove(ctx context.Context, topic cli.Existing, keys []string) error {
	var states []control.State
	err := topic.Admin.States(ctx, c.Group, func(s control.State) error {
		states, keys = append(states, control.State{Key: s.Key}), slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return key == s.Key })
		return nil
	}, keys...)
	if err == nil && len(keys) > 0 {
		err = fmt.Errorf("group %q has no state for %q; nothing was deleted", c.Group, keys)
	}
	if err == nil {
		err = topic.Admin.SetStates(ctx, c.Group, states...)
	}
	if err == nil {
		c.Say("Deleted %s of group %s.", report.Of(len(states), "state"), c.Group)
	}
	return err
}
