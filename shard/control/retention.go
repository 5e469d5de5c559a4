package control

import (
	"context"
	"fmt"

	"github.com/ticklane/ticklane/shard/internal/plain"
	"github.com/ticklane/ticklane/shard/internal/room"
	"github.com/ticklane/ticklane/shard/internal/topology"
)

// Retention says how much of what every group has handled is kept, for groups
// that start later. Unhandled records are never trimmed.
type Retention = topology.Retention

// Retention returns the retention, as far as a has learnt.
func (a *Admin) Retention() Retention { return a.topic.Retention() }

// Retain sets the retention of the topic and of each of its outputs, and applies it.
func (a *Admin) Retain(ctx context.Context, r Retention) error {
	if r.Age < 0 || r.Bytes < 1 || r.Bytes > 1<<50 {
		return fmt.Errorf("retain %v and %d bytes: the age cannot be negative, and the size is from 1 byte to 1 PiB", r.Age, r.Bytes)
	}
	err := a.topic.Retain(ctx, r)
	if err == nil {
		err = room.Retain(ctx, a.topic)
	}
	if err != nil {
		return fmt.Errorf("set the retention of topic %q: %w", a.topic.Name, err)
	}
	return nil
}

// TrimPlain removes the entries of the plain stream that are neither unread nor
// pending for the router or any Redis group, other programs' included. It
// returns how many. With no reader at all it removes nothing.
func (a *Admin) TrimPlain(ctx context.Context) (int64, error) {
	n, err := plain.Trim(ctx, a.topic, plain.Kept{})
	if err != nil {
		return n, fmt.Errorf("trim the plain stream %q: %w", a.topic.Name, err)
	}
	return n, nil
}

// AutoTrimPlain has running members do what [Admin.TrimPlain] does, every few seconds, or else never trim the plain stream.
func (a *Admin) AutoTrimPlain(ctx context.Context, on bool) error {
	err, when := plain.ErrNone, Never
	if on {
		when = AtOnce
	}
	if !a.topic.IsOutput() {
		err = a.topic.SetPlainTrimming(ctx, when)
	}
	if err != nil {
		return fmt.Errorf("set the trimming of the plain stream %q: %w", a.topic.Name, err)
	}
	return nil
}

// A Trimming says when members drop the plain entries that no reader needs.
type Trimming = topology.Trimming

// A topic whose stream is its own begins with Retained, which applies the retention to it.
const (
	Never    = topology.Never
	Retained = topology.Retained
	AtOnce   = topology.AtOnce
)

// PlainTrimming returns the topic's, as far as a has learnt.
func (a *Admin) PlainTrimming() Trimming { return a.topic.PlainTrimming() }
