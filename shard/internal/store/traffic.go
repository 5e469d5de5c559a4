package store

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/ticklane/ticklane/shard/internal/wire"
)

const (
	// rateWindow is the time over which arrivals are averaged.
	rateWindow = 5 * time.Second
	// A sample of a shard ends at sampleRecords or sampleBytes, and is read samplePage frames at a time.
	sampleRecords, sampleBytes, samplePage = 1000, 4 << 20, 16
	// rateEntries is how many of the plain stream's entries give its rate.
	rateEntries = 500
)

// A Flow describes a shard's log or the plain stream.
type Flow struct {
	// Length is what it retains, of all that were Added.
	Length, Added int64
	// Rate is how many arrived a second, of late.
	Rate float64
}

// Flows describes the plain stream, and each shard.
func (t *Topic) Flows(ctx context.Context) (plain Flow, shards []Flow, err error) {
	now, err := t.rdb.Time(ctx).Result()
	if err != nil {
		return plain, nil, err
	}
	var calls []*call
	for i := range t.Shards() {
		calls = append(calls, seekScript.call(t.logKeys(i), t.id, 0), seekScript.call(t.logKeys(i), t.id, now.Add(-rateWindow).UnixMicro()))
	}
	if err := t.runAll(ctx, calls); err != nil {
		return plain, nil, err
	}
	for i := range t.Shards() {
		length, _, errAll := countSince(calls[2*i])
		recent, added, errRecent := countSince(calls[2*i+1])
		if err := errors.Join(errAll, errRecent); err != nil {
			return plain, nil, err
		}
		shards = append(shards, Flow{length, added, float64(recent) / rateWindow.Seconds()})
	}
	if !t.IsOutput {
		plain, err = t.plainFlow(ctx, now)
	}
	return plain, shards, t.explainType(err)
}

// countSince returns the records after the place that a seek found, and all there ever were.
func countSince(seek *call) (since, all int64, err error) {
	at, errAt := parsePosition(seek.reply[0])
	end, errEnd := parsePosition(seek.reply[1])
	return int64(end.Count - at.Count), int64(end.Count), errors.Join(errAt, errEnd)
}

func (t *Topic) plainFlow(ctx context.Context, now time.Time) (Flow, error) {
	if n, err := t.rdb.Exists(ctx, t.Name).Result(); err != nil || n == 0 {
		return Flow{}, err
	}
	info, err := t.rdb.XInfoStream(ctx, t.Name).Result()
	if err != nil {
		return Flow{}, err
	}
	window, since := rateWindow, strconv.FormatInt(now.Add(-rateWindow).UnixMilli(), 10)
	latest, err := t.rdb.XRevRangeN(ctx, t.Name, "+", since, rateEntries).Result()
	if len(latest) == rateEntries {
		var oldest wire.ID
		oldest, err = wire.ParseID(latest[rateEntries-1].ID)
		window = max(time.Millisecond, now.Sub(time.UnixMilli(int64(oldest.Major))))
	}
	return Flow{info.Length, max(info.Length, info.EntriesAdded), float64(len(latest)) / window.Seconds()}, err
}

// SampleKeys counts, by key, the records in a shard's latest frames.
func (t *Topic) SampleKeys(ctx context.Context, shard int) (counts map[string]int, records int, err error) {
	counts = map[string]int{}
	for before, bytes := "+", 0; records < sampleRecords && bytes < sampleBytes; {
		messages, err := t.rdb.XRevRangeN(ctx, t.shard(shard).key(partLog), before, "-", samplePage).Result()
		if err != nil || len(messages) == 0 {
			return counts, records, err
		}
		for _, m := range messages {
			frame := wire.Frame(text(m, "f"))
			if before, bytes = "("+m.ID, bytes+len(frame); frame.Verify() != nil {
				continue // it is a seal, or the shard's owner reports it
			}
			for rest, r := frame.Records(), (wire.Record{}); rest.Next(&r); records++ {
				counts[string(r.Key)]++
			}
		}
	}
	return counts, records, nil
}

// SamplePlain returns the latest entries of a topic's plain stream, newest
// first. The topic need not exist.
func SamplePlain(ctx context.Context, rdb redis.UniversalClient, topic string, count int) ([]PlainEntry, error) {
	source := Source{Lane: Lane{Topic: &Topic{Name: topic}}}
	messages, err := rdb.XRevRangeN(ctx, topic, "+", "-", int64(count)).Result()
	if err != nil {
		return nil, fmt.Errorf("read the plain stream: %w", source.Topic.explainType(err))
	}
	return source.entries(messages, 0)
}
