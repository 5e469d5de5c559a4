package store

import (
	"context"
	"errors"
	"fmt"
	"time"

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
	now, err := t.Time(ctx)
	if err != nil {
		return plain, nil, err
	}
	firsts, _, errAll := t.Seek(ctx, time.Time{}, nil)
	recents, ends, errRecent := t.Seek(ctx, now.Add(-rateWindow), nil)
	if err := errors.Join(errAll, errRecent); err != nil {
		return plain, nil, err
	}
	for i, end := range ends {
		shards = append(shards, Flow{int64(end.Count - firsts[i].Count), int64(end.Count), float64(end.Count-recents[i].Count) / rateWindow.Seconds()})
	}
	if !t.IsOutput {
		plain, err = t.plainFlow(ctx, now)
	}
	return plain, shards, err
}

func (t *Topic) plainFlow(ctx context.Context, now time.Time) (Flow, error) {
	m, err := t.Measure(ctx)
	if err != nil {
		return Flow{}, err
	}
	latest, err := t.do(ctx, "XREVRANGE", t.Name, "+", "-", "COUNT", rateEntries)
	window, recent := rateWindow, 0
	for entry := range latest.items() {
		if age := now.Sub(wire.TimeOf(itemOf(entry).id)); age <= rateWindow {
			recent++
			if recent == rateEntries {
				window = max(time.Millisecond, age)
			}
		}
	}
	return Flow{m.Length, m.Added, float64(recent) / window.Seconds()}, err
}

// SampleKeys counts, by key, the records in a shard's latest frames.
func (t *Topic) SampleKeys(ctx context.Context, shard int) (counts map[string]int, records int, err error) {
	counts = map[string]int{}
	for before, bytes := "+", 0; records < sampleRecords && bytes < sampleBytes; {
		messages, err := t.do(ctx, "XREVRANGE", t.shard(shard).key(partLog), before, "-", "COUNT", samplePage)
		if err != nil || messages.len() == 0 {
			return counts, records, err
		}
		for m := range messages.items() {
			frame := wire.Frame(m.at(1).field("f").text())
			if before, bytes = "("+m.at(0).text(), bytes+len(frame); frame.Verify() != nil {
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
func SamplePlain(ctx context.Context, client Client, topic string, count int) ([]PlainEntry, error) {
	source := Source{Task: Task{Topic: &Topic{client: client, Name: topic}}}
	messages, err := source.Topic.do(ctx, "XREVRANGE", topic, "+", "-", "COUNT", count)
	if err != nil {
		return nil, fmt.Errorf("read the plain stream: %w", source.Topic.explainType(err))
	}
	return source.entries(messages, false, 0)
}
