// Package archiver is the member that writes a topic's ticks to an archive. It serves ticklane's own packages, and is not for users.
package archiver

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/entries"
	"github.com/ticklane/ticklane/ticker/internal/archive"
	"github.com/ticklane/ticklane/ticker/settings"
)

const (
	// archiveSetting is the group's setting that has the ID of its archive.
	archiveSetting = "ticker.archive"
	archiveBatch   = 50_000
)

// An Archiver writes every tick of a topic to compressed CSV files, exactly once.
// Package tickfile reads them back.
type Archiver struct {
	// Dir is the archive's folder, which all members of the group must share.
	Dir string
	// Flush is how long a shard's ticks may wait to be written together, at most a minute.
	Flush  time.Duration
	Logger *zap.Logger
}

// Run is one member of an ordered group. It runs as [shard.ConsumeBatches] does, with the same options.
func (a Archiver) Run(ctx context.Context, topic *shard.Topic, group string, opts ...shard.Option) error {
	if err := a.agree(ctx, topic, group); err != nil {
		return err
	}
	h := &archiveHandler{topic: topic, writer: archive.NewWriter(a.Dir), log: cmp.Or(a.Logger, zap.NewNop())}
	opts = append(slices.Clip(opts), shard.WithBatch(archiveBatch, a.Flush), shard.WithShortestTimer(0), entries.Option(entries.Ticks, entries.Mapping{}, a.Logger))
	return shard.ConsumeBatches(ctx, topic, group, h.handle, opts...)
}

// agree ties the group to one archive, so that no member puts its share of the ticks elsewhere.
func (a Archiver) agree(ctx context.Context, topic *shard.Topic, group string) error {
	if evaluates, err := settings.IsEvaluator(ctx, topic, group); err != nil {
		return err
	} else if evaluates {
		return fmt.Errorf("group %q evaluates ticks: give the archive a group of its own", group)
	}
	id, err := archive.ID(a.Dir)
	if err != nil {
		return fmt.Errorf("open the archive: %w", err)
	}
	stored, err := topic.Settings(group).Init(ctx, archiveSetting, id)
	if err == nil && stored != id {
		return fmt.Errorf("group %q writes to another archive than the one in %s: give the folder that it began with, or another --group", group, a.Dir)
	}
	return err
}

type archiveHandler struct {
	topic  *shard.Topic
	writer *archive.Writer
	log    *zap.Logger
	// spare has empty Rows.
	spare sync.Pool
}

// handle keeps a symbol's latest day as its state. Its ticks never go to an earlier one, so
// they stay in order where their times of storing go back across midnight.
func (h *archiveHandler) handle(ctx context.Context, batch []shard.KeyBatch[string]) error {
	days := map[archive.Day]*archive.Rows{}
	var ticks []ticker.Tick
	for _, key := range batch {
		var err error
		if ticks, err = decodeTicks(ticks[:0], key.Records); err != nil {
			key.Fail(shard.Permanent(err))
			continue
		}
		day, from := archive.ParseDay(*key.State), h.shardOf(key.Key)
		for i, r := range key.Records {
			if r.Addressed() {
				continue
			}
			from.Origin, from.Stored = r.Origin(), r.Time()
			day = max(day, archive.DayOf(from.Stored))
			rows := days[day]
			if rows == nil {
				rows = h.emptyRows()
				days[day] = rows
			}
			rows.Add(from, &ticks[i])
		}
		*key.State = day.String()
	}
	for _, day := range slices.Sorted(maps.Keys(days)) {
		if err := h.writer.Write(ctx, day, days[day]); err != nil {
			if ctx.Err() == nil {
				h.log.Error("cannot write to the archive; the ticks wait in Redis and are tried again", zap.Error(err))
			}
			return fmt.Errorf("write to the archive: %w", err)
		}
		days[day].Reset()
		h.spare.Put(days[day])
	}
	return nil
}

// shardOf asks again if a reshard comes between its two questions.
func (h *archiveHandler) shardOf(key string) archive.Record {
	for {
		shards := h.topic.Shards()
		if number := h.topic.ShardOf(key); shards == h.topic.Shards() {
			return archive.Record{Shard: number, Shards: shards}
		}
	}
}

func (h *archiveHandler) emptyRows() *archive.Rows {
	if rows, ok := h.spare.Get().(*archive.Rows); ok {
		return rows
	}
	return new(archive.Rows)
}

// decodeTicks appends a tick for each record, and an empty one for an addressed record.
func decodeTicks(ticks []ticker.Tick, records []*shard.Record) ([]ticker.Tick, error) {
	for _, r := range records {
		ticks = append(ticks, ticker.Tick{Symbol: r.Key(), EventID: r.IdempotencyKey()})
		if r.Addressed() {
			continue
		}
		if err := ticks[len(ticks)-1].DecodeValue(r.Value()); err != nil {
			return ticks, err
		}
	}
	return ticks, nil
}
