package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"maps"
	"time"

	"github.com/spf13/cobra"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/report"
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/live"
)

type tailCommand struct {
	*app
	since       moment
	follow, raw bool
	limit       int
	output      string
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
	formatFlag(fs, &c.format)
	return cmd
}

func (c *tailCommand) run(ctx context.Context, topic existing, keys []string) error {
	since, shown := c.since.in(time.UTC), 0
	if c.since == nil && c.follow {
		since = time.Now().Add(-time.Second)
	}
	source := topic.Topic
	if c.output != "" {
		var err error
		if source, err = topic.Output(ctx, c.group, c.output); err != nil {
			return err
		}
	}
	printer := report.NewPrinter[recordRow](c.stdout, c.format, recordColumns)
	err := printStream(ctx, printer, func(ctx context.Context, emit func(recordRow) error) error {
		return shard.Scan(ctx, source, since, c.follow, func(r *shard.Record) error {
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
}

func (c *tailCommand) newRow(r *shard.Record) recordRow {
	row := recordRow{
		ID: r.ID(), Appended: r.Time().UTC(), Key: r.Key(),
		Addressed: r.Addressed(), EventID: r.IdempotencyKey(), Headers: maps.Collect(r.Headers()),
	}
	switch {
	case c.raw:
	case row.Addressed:
		row.Rule, row.RemovedRule = live.ViewChange(row.Key, r.Value())
	case c.output != "":
		if candle := (ticker.Candle{Symbol: row.Key}); c.output == live.CandlesOutput && candle.DecodeValue(r.Value()) == nil {
			row.Candle = &candle
		}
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
	return []string{r.ID.String(), r.Appended.Format("2006-01-02T15:04:05.000Z07:00"), r.Key, price, size, traded, r.cell(r.Value)}
}
