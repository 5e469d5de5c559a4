package redisgroup

import (
	"context"
	"time"

	"github.com/ticklane/ticklane/shard/internal/plain"
	"github.com/ticklane/ticklane/shard/internal/script"
	"github.com/ticklane/ticklane/shard/internal/topology"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

var placeScript = script.New(scripts, "place")

// A Place is how far another program's Redis group has come.
type Place struct {
	Delivered wire.ID
	// Pending are its first such entries.
	Pending []wire.ID
	// Gone counts those of them, and the unread ones, that have been removed from the stream. If Unsure, there may be more.
	Gone   int64
	Unsure bool
	// Idle is the time since any of its consumers was active, or [plain.Never].
	Idle time.Duration
}

// PlaceOf describes the Redis group of a name with up to so many pending entries. It returns nil if there is none.
func PlaceOf(ctx context.Context, t *topology.Topic, group string, pending int) (*Place, error) {
	c := placeScript.Call([]string{t.Name}, group, pending)
	if err := plain.Run(ctx, t, c); err != nil || c.Reply.Len() == 1 {
		return nil, err
	}
	r, p := c.Reply.Rest(), &Place{Idle: plain.Never}
	p.Delivered, _ = wire.ParseID(r.At(0).Text()) // the IDs are Redis's own
	if r.At(1).Text() != "" {
		p.Idle = time.Duration(r.At(1).Int()) * time.Millisecond
	}
	for _, text := range r.At(2).Texts() {
		id, _ := wire.ParseID(text)
		p.Pending = append(p.Pending, id)
	}
	p.Gone, p.Unsure = r.At(3).Int()+max(0, r.At(4).Int()), r.At(4).Int() < 0
	return p, nil
}
