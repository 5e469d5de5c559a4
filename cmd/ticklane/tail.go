package main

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

	"github.com/ticklane/ticklane/cmd/ticklane/internal/report"
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/ticker/live"
)

type tailCommand struct {
	*app
	since       moment
	follow, raw bool
	limit       int
	output      string
	cursor      *shard.Cursor
	format      report.Format
}

func (a *app) tailCommand() *cobra.Command {
	c := &tailCommand{app: a}
	cmd := &cobra.Command{
		Use:   "tail [KEY]",
		Short: "Print the records in the shards, decoded",
		Long: `Print the records that the shards retain, of one key or of all, in order for each key.
It joins no group and changes nothing. A value that is neither a tick nor a change of
rules is printed as it is.

Plain entries appear once an ordered group has routed them; until then, and for a
competing group, redis-cli XRANGE shows them.`,
		Example: `  ticklane tail BBCA --follow
  ticklane tail --of candles --follow
  ticklane tail --since 10s --limit 20
  ticklane tail --cursor start --follow --format json   # then --cursor with the last one handled
  ticklane tail --topic orders --raw --format json`,
		Args: takes(0, 1),
		RunE: a.onTopic(c.run),
	}
	fs := cmd.Flags()
	fs.Var(parsed(&c.since, "", parseMoment), "since", "only what reached Redis at or after `TIME` (UTC), or in the last duration such as 10m (default all, or 1s with --follow)")
	fs.BoolVarP(&c.follow, "follow", "f", false, "wait for more, until Ctrl-C")
	fs.Var(parsed(&c.limit, "", between(1, many)), "limit", "stop after `N` records")
	fs.BoolVar(&c.raw, "raw", false, "read no value as a tick or a rule")
	fs.StringVar(&c.output, "of", "", "print this `OUTPUT` of the group, such as candles, in place of the topic")
	fs.Var(parsed(&c.cursor, "", parseCursor), "cursor", "go on exactly after the record that had this `CURSOR`, or give start or now; each record then has its own")
	ignoreVariable(fs, "cursor")
	cmd.MarkFlagsMutuallyExclusive("cursor", "since")
	formatFlag(fs, &c.format)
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
		since := c.since.in(time.UTC)
		if c.since == nil && c.follow {
			since = time.Now().Add(-time.Second)
		}
		return shard.Scan(ctx, source, since, c.follow, visit)
	}
	if c.cursor == cursorNow {
		at, err := shard.CursorAt(ctx, source, time.Now().AddDate(1, 0, 0))
		if c.cursor = &at; err != nil {
			return err
		}
	}
	if err = shard.ScanFrom(ctx, source, c.cursor, c.follow, visit); errors.Is(err, shard.ErrGap) {
		return fmt.Errorf("%w; to go on without them, give --cursor %v", err, c.cursor)
	}
	return err
}

func (c *tailCommand) run(ctx context.Context, topic existing, keys []string) (err error) {
	source, shown, columns := topic.Topic, 0, recordColumns
	if c.output != "" {
		if c.output, err = resolveOutput(ctx, topic, c.group, c.output); err == nil {
			source, err = topic.Output(ctx, c.group, c.output)
		}
		if err != nil {
			return err
		}
	}
	if c.output == string(live.NotifiedQuotes) && c.follow {
		stop, err := live.NotifiedQuotes.KeepAsking(ctx, topic.Topic, c.group, time.Second)
		if err != nil {
			return err
		}
		defer stop()
	}
	if c.cursor != nil {
		columns = slices.Concat(columns, []string{"cursor"})
	}
	printer := report.NewPrinter[recordRow](c.stdout, c.format, columns)
	err = printStream(ctx, printer, func(ctx context.Context, emit func(recordRow) error) error {
		return c.scan(ctx, source, func(r *shard.Record) error {
			if len(keys) > 0 && r.Key() != keys[0] {
				return nil
			}
			err := emit(c.newRow(r))
			if shown++; shown == c.limit {
				return cmp.Or(err, errEnough)
			}
			return err
		})
	})
	switch {
	case errors.Is(err, errEnough):
		return nil
	case c.follow:
		return untilStopped(ctx, err)
	case err == nil && shown == 0:
		c.note("The shards retain no such record.")
	}
	return err
}

// A recordRow has either a tick or a value, which may have been read as a change of rules.
type recordRow struct {
	ID       shard.ID  `json:"id"`
	Appended time.Time `json:"appended"`
	Key      string    `json:"key"`
	*tickFields
	Value     []byte            `json:"value,omitempty"`
	Addressed bool              `json:"addressed,omitempty"`
	EventID   string            `json:"event_id,omitempty"`
	Headers   map[string]string `json:"headers,omitempty"`
	content
	Cursor string `json:"cursor,omitempty"`
}

func (c *tailCommand) newRow(r *shard.Record) recordRow {
	row := recordRow{
		ID: r.ID(), Appended: r.Time().UTC(), Key: r.Key(),
		Addressed: r.Addressed(), EventID: r.IdempotencyKey(), Headers: maps.Collect(r.Headers()),
	}
	if c.cursor != nil {
		row.Cursor = c.cursor.String()
	}
	switch {
	case c.raw:
	case row.Addressed:
		row.Rule, row.RemovedRule = live.ViewChange(row.Key, r.Value())
	case c.output != "":
		row.content = resultOf(c.output, r)
	default:
		row.tickFields = readTick(r.Value())
	}
	if row.tickFields == nil {
		row.Value = bytes.Clone(r.Value())
	}
	return row
}

var recordColumns = []string{"id", "appended", "key", "price", "size", "time", "value"}

func (r recordRow) Row() []string {
	var price, size, traded string
	if r.tickFields != nil {
		if price, size = r.Price.String(), r.Size.String(); !r.Time.IsZero() {
			traded = r.Time.Format(time.RFC3339Nano)
		}
	}
	cells := []string{r.ID.String(), r.Appended.Format("2006-01-02T15:04:05.000Z07:00"), r.Key, price, size, traded, r.cell(r.Value)}
	if r.Cursor != "" {
		cells = append(cells, r.Cursor)
	}
	return cells
}
