package operate

import (
	"cmp"
	"context"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/cli"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/flags"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/report"
	"github.com/ticklane/ticklane/shard/control"
)

type retainCommand struct {
	*cli.App
	age       *time.Duration
	bytes     int64
	trimPlain bool
	autoTrim  bool
	flags     *pflag.FlagSet
	format    report.Format
}

func newRetainCommand(a *cli.App) *cobra.Command {
	c := &retainCommand{App: a}
	cmd := &cobra.Command{
		Use:   "retain",
		Short: "Show or set how much of a topic is kept",
		Long: `Records that every group has handled are kept up to an age and a size, for groups
that start later. Unhandled ones are never trimmed: when they fill the size,
publishers wait. A Redis that is nearly full keeps less.

The same goes for the plain stream if it is the topic's own: when the topic was made, it
was missing, or had no Redis group and no entry older than an hour. Any other is trimmed
only by --trim-plain, once, or by --auto-trim-plain, every 5 seconds while members run.`,
		Example: `  ticklane retain
  ticklane retain --age 24h --size 4GiB
  ticklane retain --auto-trim-plain`,
		Args: cli.Takes(0, 0),
		RunE: a.OnTopic(c.run),
	}
	fs := cmd.Flags()
	fs.Var(flags.Parsed(&c.age, "", flags.Optional(flags.AtLeast(0))), "age", "keep handled records for this `TIME`, such as 168h for a week (1h on a new topic)")
	fs.Var(flags.Parsed(&c.bytes, "", flags.ByteSize), "size", "keep at most this `SIZE`, such as 500MB (1GiB on a new topic)")
	fs.BoolVar(&c.trimPlain, "trim-plain", false, "remove the plain entries that every group, other programs' too, is done with")
	fs.BoolVar(&c.autoTrim, "auto-trim-plain", false, "keep doing what --trim-plain does; =false ends all trimming of the plain stream")
	c.flags = fs
	cli.FormatFlag(fs, &c.format)
	return cmd
}

func (c *retainCommand) run(ctx context.Context, topic cli.Existing, _ []string) error {
	r := topic.Admin.Retention()
	if c.age != nil || c.bytes != 0 {
		r.Age, r.Bytes = *cmp.Or(c.age, &r.Age), cmp.Or(c.bytes, r.Bytes)
		if err := topic.Admin.Retain(ctx, r); err != nil {
			return err
		}
	}
	if c.flags.Changed("auto-trim-plain") {
		if err := topic.Admin.AutoTrimPlain(ctx, c.autoTrim); err != nil {
			return err
		}
	}
	trims := topic.Admin.PlainTrimming() == control.AtOnce
	if trims {
		c.Note("Running members keep the plain stream trimmed.")
	} else if topic.Admin.PlainTrimming() == control.Never {
		c.Note("This does not apply to the plain stream, which is trimmed only when asked.")
	}
	if c.trimPlain || c.autoTrim {
		n, err := topic.Admin.TrimPlain(ctx)
		if err != nil {
			return err
		}
		c.Note("Removed %s from the plain stream.", report.Of(n, "entry"))
	}
	if c.format == report.Table {
		return report.WriteGrid(c.Stdout, [][]string{{"AGE", "SIZE"}, {r.Age.String(), flags.SpellBytes(r.Bytes)}})
	}
	return report.Write(c.Stdout, c.format, []string{"age_seconds", "bytes"}, []RetentionRow{{report.Seconds(r.Age), r.Bytes, trims}})
}

// A RetentionRow is what retain prints.
type RetentionRow struct {
	AgeSeconds    float64 `json:"age_seconds"`
	Bytes         int64   `json:"bytes"`
	AutoTrimPlain bool    `json:"auto_trim_plain,omitempty"`
}

// Row implements [report.Row].
func (r RetentionRow) Row() []string {
	return []string{report.Cell(r.AgeSeconds), report.Cell(r.Bytes)}
}
