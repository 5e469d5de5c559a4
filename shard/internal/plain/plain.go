// Package plain is the plain stream, to which any client may XADD. It measures and trims
// that, and turns its entries into records, for the router and for competing consumers alike.
package plain

import (
	"context"
	"embed"
	"fmt"
	"slices"
	"time"

	"github.com/ticklane/ticklane/coordinator/resp"
	"github.com/ticklane/ticklane/shard/internal/log"
	"github.com/ticklane/ticklane/shard/internal/topology"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

//go:embed lua
var scripts embed.FS

// Check refuses a key of the topic's name that is no stream.
func Check(ctx context.Context, t *topology.Topic) error {
	if t.IsOutput() {
		return nil
	}
	return Run(ctx, t, resp.Command("XLEN", t.Name))
}

// Run makes calls that work on the plain stream.
func Run(ctx context.Context, t *topology.Topic, calls ...*resp.Call) error {
	return ExplainType(t.Name, t.Run(ctx, calls...))
}

// ExplainType names the key that Redis's error for a wrong type does not.
func ExplainType(topic string, err error) error {
	if !resp.Says(err, "WRONGTYPE") {
		return err
	}
	return fmt.Errorf("the Redis key %q must be a stream or absent; rename it, or use another topic: %w", topic, err)
}

// Delete removes the plain stream, with any other client's groups on it.
// A key of that name which is no stream is someone else's, and stays.
func Delete(ctx context.Context, t *topology.Topic) error {
	if err := Check(ctx, t); resp.Says(err, "WRONGTYPE") {
		return nil
	} else if err != nil {
		return err
	}
	return t.Run(ctx, resp.Command("UNLINK", t.Name))
}

// RedisGroups returns what XINFO tells of Redis's own consumer groups on the plain stream.
func RedisGroups(ctx context.Context, t *topology.Topic) ([]resp.Reply, error) {
	if n, err := t.Do(ctx, resp.Command("EXISTS", t.Name)); err != nil || n.Int() == 0 {
		return nil, err
	}
	c := resp.CommandAt(t.Name, "XINFO", "GROUPS", t.Name)
	err := Run(ctx, t, c)
	return slices.Collect(c.Reply.Items()), err
}

// HasRedisGroup reports whether one of those has a name.
func HasRedisGroup(groups []resp.Reply, name string) bool {
	return slices.ContainsFunc(groups, func(g resp.Reply) bool { return g.Field("name").Text() == name })
}

// Sample returns the latest entries of a topic's plain stream, newest first. The topic need not exist.
func Sample(ctx context.Context, client resp.Client, topic string, count int) ([]Entry, error) {
	entries, err := resp.Do(ctx, client, resp.Command("XREVRANGE", topic, "+", "-", "COUNT", count))
	if err != nil {
		return nil, fmt.Errorf("read the plain stream: %w", ExplainType(topic, err))
	}
	return Source{}.Entries(entries, false, 0)
}

// rateEntries is how many of the plain stream's entries give its rate.
const rateEntries = 500

// Flow describes the plain stream.
func Flow(ctx context.Context, t *topology.Topic) (log.Flow, error) {
	m, err := TakeMeasure(ctx, t)
	if err != nil {
		return log.Flow{}, err
	}
	latest, err := t.Do(ctx, resp.Command("XREVRANGE", t.Name, "+", "-", "COUNT", rateEntries))
	window, recent := log.RateWindow, 0
	for entry := range latest.Items() {
		if age := m.At.Sub(wire.TimeOf(log.ItemOf(entry).ID)); age <= log.RateWindow {
			recent++
			if recent == rateEntries {
				window = max(time.Millisecond, age)
			}
		}
	}
	return log.Flow{Length: m.Length, Added: m.Added, Rate: float64(recent) / window.Seconds()}, err
}
