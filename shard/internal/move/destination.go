package move

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/ticklane/ticklane/coordinator"
	"github.com/ticklane/ticklane/shard/internal/fault"
	"github.com/ticklane/ticklane/shard/internal/follow"
	"github.com/ticklane/ticklane/shard/internal/log"
	"github.com/ticklane/ticklane/shard/internal/produce"
	"github.com/ticklane/ticklane/shard/internal/sched"
	"github.com/ticklane/ticklane/shard/internal/task"
	"github.com/ticklane/ticklane/shard/internal/topology"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

// reopenEvery is how often a destination that has failed is tried.
const reopenEvery = 250 * time.Millisecond

// A Stream is the plain stream to which a group copies a topic.
type Stream struct {
	Topic *topology.Topic
	// Apart is set if it may be on another server than the group, so that no script can see both.
	Apart  bool
	MaxLen int64
}

// Outbox moves one slot of an outbox under its lease. Stream is the destination of an outbox of that kind. While a
// topic fails, its records wait, and status says why. It fails with ErrSealed once a sealed outbox is moved to its end.
func (cfg *Config) Outbox(ctx context.Context, session *task.Session, lease coordinator.Lease, follower *follow.Follower, stream *Stream) error {
	box := session.Topic
	o := &outbox{cfg: cfg, follower: follower, token: lease.Token, session: session, to: box.Destination()}
	defer o.close()
	form := produce.Config{Producer: fmt.Sprintf("outbox:%s:%d:%s", box.Incarnation(), session.Index, box.Path)}
	var to *topology.Topic
	var err error
	beside := true
	if box.AsOutput().Kind == wire.ToStream {
		to, beside, form.AsEntries, form.Entries.MaxLen = stream.Topic, !stream.Apart, true, stream.MaxLen
		if beside {
			to = to.With(cfg.Client)
		}
	} else if to, form.AsEntries, err = o.awaitTopic(ctx); err != nil {
		return err
	}
	o.incarnation = string(to.Incarnation())
	err = run(ctx, cfg, o, to, beside, form, lease.Handover)
	if failure, ok := errors.AsType[destinationError](err); ok && box.AsOutput().Kind != wire.ToStream {
		defer sched.Sleep(ctx, cfg.Retrier.Scheduler, reopenEvery)
		return o.Explain(ctx, failure.error)
	}
	return err
}

// awaitTopic opens the destination. It takes entries if it has a competing group.
func (o *outbox) awaitTopic(ctx context.Context) (to *topology.Topic, asEntries bool, err error) {
	var explained error
	for {
		if to, err = o.session.Topic.With(o.cfg.Client).OpenDestination(ctx); err == nil {
			err = to.AllowFrames(ctx)
		}
		if fault.Is[fault.CompetingError](err) {
			asEntries, err = true, nil
		}
		if !sameReason(err, explained) && o.hasRecords(ctx) && o.Explain(ctx, err) == nil {
			explained = err
		}
		if err == nil {
			return to, asEntries, nil
		}
		if !sched.Sleep(ctx, o.cfg.Retrier.Scheduler, reopenEvery) {
			return nil, false, ctx.Err()
		}
	}
}

func (o *outbox) hasRecords(ctx context.Context) bool {
	head, _ := log.ReadHead(ctx, o.session.Slot) // or it is asked again
	end, _ := head.End(o.session.Stream())
	return end.Count > o.session.Checkpoint.Count
}
