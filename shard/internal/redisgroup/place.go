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
	// Pending are its first such entries, but for the Gone ones that have been trimmed.
	Pending []wire.ID
	Gone    int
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
	first, empty := wire.ParseID(r.At(1).Text())
	if r.At(2).Text() != "" {
		p.Idle = time.Duration(r.At(2).Int()) * time.Millisecond
	}
	for _, text := range r.At(3).Texts() {
		if id, _ := wire.ParseID(text); empty == nil && id.Compare(first) >= 0 {
			p.Pending = append(p.Pending, id)
		} else {
			p.Gone++
		}
	}
	return p, nil
}
