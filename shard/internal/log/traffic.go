package log

import (
	"context"
	"time"

	"github.com/ticklane/ticklane/coordinator/resp"
	"github.com/ticklane/ticklane/shard/internal/topology"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

const (
	// RateWindow is the time over which arrivals are averaged.
	RateWindow = 5 * time.Second
	// A sample of a shard ends at sampleRecords or sampleBytes, and is read samplePage frames at a time.
	sampleRecords, sampleBytes, samplePage = 1000, 4 << 20, 16
)

// A Flow describes a shard's stream or the plain stream.
type Flow struct {
	// Length is what it retains, of all that were Added.
	Length, Added int64
	// Rate is how many arrived a second, of late.
	Rate float64
}

// Flows describes each shard that takes appends.
func Flows(ctx context.Context, t *topology.Topic, now time.Time) (flows []Flow, err error) {
	heads, err := ReadHeads(ctx, t.Slots()...)
	if err != nil {
		return nil, err
	}
	for i, slot := range t.Slots() {
		streams := Streams(slot.Open())
		recents, err := Seek(ctx, heads[i], streams, wire.MicrosOf(now.Add(-RateWindow)), wire.ID{})
		if err != nil {
			return nil, err
		}
		for n, s := range streams {
			start, _ := heads[i].Start(s)
			end, _ := heads[i].End(s)
			recent := end.Count - min(end.Count, recents[n].Count)
			flows = append(flows, Flow{int64(end.Count - start.Count), int64(end.Count), float64(recent) / RateWindow.Seconds()})
		}
	}
	return flows, nil
}

// SampleKeys counts, by key, the records in the latest frames of a shard that takes appends.
func SampleKeys(ctx context.Context, t *topology.Topic, shard int) (counts map[string]int, records int, err error) {
	counts = map[string]int{}
	stream := t.Slots()[shard*len(t.Slots())/t.Shards()].Open().Stream(shard)
	for before, bytes := "+", 0; records < sampleRecords && bytes < sampleBytes; {
		entries, err := t.Do(ctx, resp.Command("XREVRANGE", stream, before, "-", "COUNT", samplePage))
		if err != nil || entries.Len() == 0 {
			return counts, records, err
		}
		for entry := range entries.Items() {
			frame := wire.Frame(entry.At(1).Field("f").Text())
			before, bytes = "("+entry.At(0).Text(), bytes+len(frame)
			if frame.Verify() != nil {
				continue // the shard's owner reports it
			}
			for rest, r := frame.Records(), (wire.Record{}); rest.Next(&r); records++ {
				counts[string(r.Key)]++
			}
		}
	}
	return counts, records, nil
}
