package member

import (
	"context"
	"errors"

	"go.uber.org/zap"

	"github.com/ticklane/ticklane/shard/internal/move"
	"github.com/ticklane/ticklane/shard/internal/owner"
	"github.com/ticklane/ticklane/shard/internal/sched"
	"github.com/ticklane/ticklane/shard/internal/store"
)

// decoderSetting is set on a topic once an ordered member has brought a decoder.
const decoderSetting = "ticklane.decoder"

// route bids for the topic's one router lease until ctx ends. A member without a
// decoder stands back while any group has one.
func (m *member) route(ctx context.Context) error {
	if m.topic.IsOutput {
		return nil
	}
	quiet := m.cfg.Log.WithOptions(zap.IncreaseLevel(zap.FatalLevel)) // the group's own leases tell of outages
	for {
		theirs := false
		roster, lease := m.topic.RouterKeys()
		err := m.retrier.Do(ctx, func() (err error) {
			if m.cfg.Decode != nil {
				return m.group.AnnounceDecoder(ctx)
			}
			theirs, err = m.topic.HasDecoder(ctx)
			return err
		})
		if err == nil && !theirs {
			err = m.conn.Hold(ctx, roster, []string{lease}, quiet, m.runRouter)
		}
		if !theirs && !errors.Is(err, move.ErrNotOurs) {
			return err
		}
		if !sched.Sleep(ctx, m.cfg.Scheduler, m.cfg.Lease) {
			return nil
		}
	}
}

// runRouter is the work of the router's lease. It does not wait for its movers,
// which may be blocked in a read.
func (m *member) runRouter(ctx context.Context, lease owner.Lease) error {
	cfg := move.Config{Client: m.conn.Client, Decode: m.cfg.Decode, Linger: m.cfg.Linger, Retrier: m.retrier, Report: m.cfg.Report}
	routing, end := context.WithCancelCause(ctx)
	defer end(nil)
	for _, source := range m.topic.Router().Sources() {
		m.inBackground(func(context.Context) { move.Run(routing, cfg, source, lease.Token, end) })
	}
	m.cfg.Scheduler.Wait(routing.Done(), lease.Handover)
	if routing.Err() == nil || ctx.Err() != nil {
		return nil
	}
	switch err, moved := context.Cause(routing), new(store.MovedError); {
	case errors.Is(err, move.ErrNotOurs) || store.Classify(err) == store.Corrupt:
		return err
	case !errors.As(err, moved):
		return m.afterLease(ctx, err)
	case errors.Is(err, store.ErrLost):
		// On one server the router's position went back too, and all is routed again. On a Cluster it may not have.
		m.cfg.Log.Error("records that were routed to a shard are gone from it", zap.Error(err))
	}
	return nil // or else a former router's last frame has landed
}
