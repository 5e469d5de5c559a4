//go:build unix

package library_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/ticklane/ticklane/integration/internal/fleet"
	"github.com/ticklane/ticklane/integration/internal/tally"
	"github.com/ticklane/ticklane/integration/localredis/redistest"
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/admin"
)

// Each of these is found in one kind of request.
const (
	inAppend     = ":producers"
	inAcquire    = ":leases\r\n$26" // and then a member's ID
	inCommit     = fleet.InCommit
	inXReadGroup = "streams\r\n$6\r\n" + tally.Topic
)

// newLinkedRig has the first 50 records handled. So the server knows the
// scripts, and a reply that is swallowed is no mere NOSCRIPT.
func newLinkedRig(t *testing.T, m mode) (*rig, *shard.Topic, *redistest.Link) {
	addr := redistest.Addr(t)
	r := newRig(t, redistest.Client(t, addr), m, 1)
	r.publish(0, 50)
	r.drain()
	topic, link := r.behindLink(addr)
	return r, topic, link
}

func TestLostReplyToAnAppend(t *testing.T) {
	inModes(t, []mode{ordered, routed}, func(t *testing.T, m mode) {
		r, topic, link := newLinkedRig(t, m)
		swallowed := link.SwallowReply(inAppend)
		pub := r.publisher(topic)
		r.must(r.send(pub, 50, 200))
		redistest.Await(r, "the reply is lost", swallowed)
		if got := pub.Counts().Stored; got != 150 {
			t.Errorf("the publisher counts %d records, want 150", got)
		}
		r.drain()
		r.wantClean(200)
	})
}

func TestLostReplyToAnAcquire(t *testing.T) {
	t.Parallel()
	r, topic, link := newLinkedRig(t, ordered)
	before := r.Status().Shards[0].Epoch
	r.publish(50, 200)
	swallowed := link.SwallowReply(inAcquire)
	r.join(topic, tally.Handle, shard.WithLease(time.Hour))
	redistest.Await(r, "the reply is lost", swallowed)
	r.wantClean(200)
	if got := r.Status().Shards[0].Epoch; got != before+1 {
		t.Errorf("the epoch went from %d to %d, want one step", before, got)
	}
}

func TestLostReplyToACommit(t *testing.T) {
	inModes(t, []mode{ordered, competing}, func(t *testing.T, m mode) {
		r, topic, link := newLinkedRig(t, m)
		r.publish(50, 200)
		swallowed := link.SwallowReply(inCommit)
		member := r.join(topic, tally.Handle, shard.Drain())
		redistest.Await(r, "the reply is lost", swallowed)
		r.must(member.wait())
		r.wantClean(200)
		if got := r.Status().Handled; got != 200 {
			t.Errorf("the status counts %d records, want 200", got)
		}
	})
}

// Such a commit leaves the checkpoint where it was, so that cannot tell a repeat.
func TestLostReplyToACommitThatOnlyRetried(t *testing.T) {
	t.Parallel()
	r, topic, link := newLinkedRig(t, ordered)
	r.publish(50, 51)
	mended := make(chan struct{})
	member := r.join(topic, func(ctx context.Context, rec *shard.Record, s *tally.State) error {
		if rec.Attempt() == 1 {
			return errors.New("the warehouse is away")
		}
		<-mended
		return tally.Handle(ctx, rec, s)
	}, shard.Drain())
	r.Await("the record is parked", func(s admin.Status) bool { return s.Parked == 1 })

	swallowed := link.SwallowReply(inCommit)
	close(mended)
	redistest.Await(r, "the reply is lost", swallowed)
	r.must(member.wait())
	r.wantClean(51)
}

func TestLostReplyToAnXReadGroup(t *testing.T) {
	t.Parallel()
	r, topic, link := newLinkedRig(t, competing)
	r.publish(50, 200)
	swallowed := link.SwallowReply(inXReadGroup)
	r.join(topic, tally.Handle)
	redistest.Await(r, "the reply is lost", swallowed)
	r.wantClean(200)
}
