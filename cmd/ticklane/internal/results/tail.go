package results

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/cli"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/content"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/flags"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/report"
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/ticker/records"
	"github.com/ticklane/ticklane/ticker/settings"
)

type tailCommand struct {
	*cli.App
	since       flags.Moment
	follow, raw bool
	limit       int
	output      string
	cursor      *shard.Cursor
	format      report.Format
}

func newTailCommand(a *cli.App) *cobra.Command {
	c := &tailCommand{App: a}
	cmd := &cobra.Command{
		Use:   "tail [KEY]",
		Short: "Print the records in the shards, decoded",
		Long: `Print the records that the shards retain, of one key or of all, in order for each key.
It joins no group and changes nothing. A record that is neither a tick nor a change of
rules is printed with its entry's fields, or else its value.

Plain entries appear once an ordered group has routed them; until then, and for a
competing group, redis-cli XRANGE shows them.`,
		Example: `  ticklane tail BBCA --follow
  ticklane tail --of candles --follow
  ticklane tail --since 10s --limit 20
  ticklane tail --cursor start --follow --format json   # then --cursor with the last one handled
  ticklane tail --topic orders --raw --format json`,
		Args: cli.Takes(0, 1),
		RunE: a.OnTopic(c.run),
	}
	fs := cmd.Flags()
	fs.Var(flags.Parsed(&c.since, "", flags.ParseMoment), "since", "only what reached Redis at or after `TIME` (UTC), or in the last duration such as 10m (default all, or 1s with --follow)")
	fs.BoolVarP(&c.follow, "follow", "f", false, "wait for more, until Ctrl-C")
	fs.Var(flags.Parsed(&c.limit, "", flags.Between(1, cli.Many)), "limit", "stop after `N` records")
	fs.BoolVar(&c.raw, "raw", false, "read no value as a tick or a rule")
	fs.StringVar(&c.output, "of", "", "print this `OUTPUT` of the group, such as candles, in place of the topic")
	fs.Var(flags.Parsed(&c.cursor, "", parseCursor), "cursor", "go on exactly after the record that had this `CURSOR`, or give start or now; each record then has its own")
	flags.IgnoreVariable(fs, "cursor")
	cmd.MarkFlagsMutuallyExclusive("cursor", "since")
	cli.FormatFlag(fs, &c.format)
	return cmd
}

// cursorNow stands for the cursor at the start of the command.
var cursorNow = new(shard.Cursor)

func parseCursor(text string) (*shard.Cursor, error) {
	at := new(shard.Cursor)
	switch text {
	case "now":
		return cursorNow, nil
	case "start":
		return at, nil
	}
	return at, at.UnmarshalText([]byte(text))
}

// scan has the cursor follow the records, if there is one.
func (c *tailCommand) scan(ctx context.Context, source *shard.Topic, visit func(*shard.Record) error) (err error) {
	if c.cursor == nil {
		since := c.since.In(time.UTC)
		if c.since == nil && c.follow {
			since = time.Now().Add(-time.Second)
		}
		return shard.Scan(ctx, source, since, c.follow, visit)
	}
	if c.cursor == cursorNow {
		at, err := shard.CursorAt(ctx, source, time.Now().AddDate(1, 0, 0))
		c.cursor = &at
		if err != nil {
			return err
		}
	}
	if err = shard.ScanFrom(ctx, source, c.cursor, c.follow, visit); errors.Is(err, shard.ErrGap) {
		return fmt.Errorf("%w, or it is of another topic or output, or of an earlier release; to go on without them, give --cursor %v", err, c.cursor)
	}
	return err
}

func (c *tailCommand) openOutput(ctx context.Context, topic cli.Existing) (*shard.Topic, error) {
	evaluates, err := settings.IsEvaluator(ctx, topic.Topic, c.Group)
	if known := []string{records.Alerts, records.Candles, "quotes", "trace"}; evaluates && !slices.Contains(known, c.output) {
		return nil, cli.Usagef("--of: group %q is an evaluator, whose outputs are %v", c.Group, known)
	}
	if err == nil && !c.follow { // one that follows may start before the group
		err = c.CheckGroup(ctx, topic)
	}
	if err == nil {
		c.output, err = resolveOutput(ctx, topic, c.Group, c.output)
	}
	if err != nil {
		return nil, err
	}
	return topic.Output(ctx, c.Group, c.output)
}

func (c *tailCommand) run(ctx context.Context, topic cli.Existing, keys []string) (err error) {
	source, shown, columns := topic.Topic, 0, recordColumns
	if c.output != "" {
		if source, err = c.openOutput(ctx, topic); err != nil {
			return err
		}
	}
	subscribes := c.output == records.Quotes && c.follow
	if subscribes {
		stop, err := settings.Subscribe(ctx, topic.Topic, c.Group, tailEvery, c.Log, nil)
		if err != nil {
			return err
		}
		defer stop()
	}
	if c.cursor != nil {
		columns = slices.Concat(columns, []string{"cursor"})
	}
	printer := report.NewPrinter[RecordRow](c.Stdout, c.format, columns)
	err = report.PrintStream(ctx, printer, func(ctx context.Context, emit func(RecordRow) error) error {
		return c.scan(ctx, source, func(r *shard.Record) error {
			if len(keys) > 0 && r.Key() != keys[0] || subscribes && isForOthers(r) {
				return nil
			}
			err := emit(c.newRow(r))
			shown++
			if shown == c.limit {
				return cmp.Or(err, cli.ErrEnough)
			}
			return err
		})
	})
	switch {
	case errors.Is(err, cli.ErrEnough):
		return nil
	case c.follow:
		return cli.UntilStopped(ctx, err)
	case err == nil && shown == 0:
		c.Note("The shards retain no such record.")
	}
	return err
}

// tailEvery is the interval of the quotes that are followed.
const tailEvery = time.Second

// isForOthers reports whether a quote was emitted for the subscribers of another interval.
func isForOthers(r *shard.Record) bool {
	_, every, _ := records.Quote(r.Key(), r.Value()) // one that cannot be read is shown as it is
	return every != 0 && every != tailEvery
}

// A RecordRow has either a tick or a value, which may have been read as a change of rules.
type RecordRow struct {
	ID       shard.ID  `json:"id"`
	Appended time.Time `json:"appended"`
	Key      string    `json:"key"`
	*content.TickFields
	Value     []byte            `json:"value,omitempty"`
	Fields    map[string]string `json:"fields,omitempty"`
	Addressed bool              `json:"addressed,omitempty"`
	EventID   string            `json:"event_id,omitempty"`
	Headers   map[string]string `json:"headers,omitempty"`
	content.Decoded
	Cursor string `json:"cursor,omitempty"`
}

func (c *tailCommand) newRow(r *shard.Record) RecordRow {
	row := RecordRow{
		ID: r.ID(), Appended: r.Time().UTC(), Key: r.Key(),
		Addressed: r.Addressed(), EventID: r.IdempotencyKey(), Headers: maps.Collect(r.Headers()), Fields: maps.Collect(r.Fields()),
	}
	if c.cursor != nil {
		row.Cursor = c.cursor.String()
	}
	switch {
	case c.raw || len(row.Fields) > 0:
	case row.Addressed:
		row.Decoded = content.ChangeOf(row.Key, r.Value())
	case c.output != "":
		row.Decoded = content.ResultOf(c.output, row.Key, r.Value())
	default:
		row.TickFields = content.ReadTick(r.Value())
	}
	if row.TickFields == nil {
		row.Value = bytes.Clone(r.Value())
	}
	return row
}

var recordColumns = []string{"id", "appended", "key", "price", "size", "time", "value"}

// Row implements [report.Row].
func (r RecordRow) Row() []string {
	var price, size, traded string
	if r.TickFields != nil {
		price, size = r.Price.String(), r.Size.String()
		if !r.Time.IsZero() {
			traded = r.Time.Format(time.RFC3339Nano)
		}
	}
	cells := []string{r.ID.String(), r.Appended.Format(content.TimeLayout), r.Key, price, size, traded, r.Cell(r.Value, r.Fields)}
	if r.Cursor != "" {
		cells = append(cells, r.Cursor)
	}
	return cells
}
