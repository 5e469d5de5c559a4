// Package follow reads the logs of many shards over a few connections.
//
// A shard that is behind is read a window at a time, in the rounds of a loop.
// Those that have caught up share one blocking XREAD. A Cluster has no read
// across slots, so there an append is announced by Pub/Sub, with a poll behind it.
package follow

import (
	"context"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/ticklane/ticklane/shard/internal/round"
	"github.com/ticklane/ticklane/shard/internal/sched"
	"github.com/ticklane/ticklane/shard/internal/store"
)

// The shared read blocks for as long as no shard has joined it, within these
// bounds. One that joins meanwhile is polled.
const minBlock, maxBlock = 20 * time.Millisecond, 2 * time.Second

// A Follower reads one topic's logs.
type Follower struct {
	retrier *round.Retrier
	// Reads has the calls that do not block.
	reads, waits *round.Loop
	listening    sched.Group
	stop         context.CancelFunc

	mu      sync.Mutex // guards the subscriptions too
	subs    []*Subscription
	tail    *round.Handle // nil on a Cluster
	joined  time.Time
	backoff round.Backoff
}

// New returns a follower whose reads go through a loop, and wait at this pace.
func New(topic *store.Topic, client store.Client, reads *round.Loop, retrier *round.Retrier, pace round.Pace) *Follower {
	f := &Follower{retrier: retrier, reads: reads, waits: round.NewLoop(client, retrier.Scheduler, pace)}
	ctx, stop := context.WithCancel(context.Background())
	f.stop = stop
	if client.Master(topic.WakeChannel()) == "" {
		f.tail = f.waits.Add(f, &f.mu, "")
	} else {
		f.listening.Go(retrier.Scheduler, func() { client.Subscribe(ctx, topic.WakeChannel(), f.heard) })
	}
	return f
}

// Close waits for the blocked read, so it comes after the client's.
func (f *Follower) Close() {
	f.stop()
	f.waits.Close(context.Background())
	f.listening.Wait(context.Background(), f.retrier.Scheduler)
}

func (f *Follower) heard(message string) {
	var appended [store.MaxShards]bool
	for word := range strings.FieldsSeq(message) {
		if shard, err := strconv.Atoi(word); err == nil && uint(shard) < store.MaxShards {
			appended[shard] = true
		}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, s := range f.subs {
		if !appended[s.reader.Shard] {
			continue
		}
		s.announced = true
		if s.state != full { // that one waits for Resume, which may be its first
			s.handle.Wake()
		}
	}
}

// join has the shared read cover one more shard.
func (f *Follower) join(now time.Time) {
	f.joined = now
	if f.tail != nil {
		f.tail.Wake()
	}
}

// Next makes the shared read.
func (f *Follower) Next(r *round.Round) time.Time {
	if r.Now.Before(f.backoff.Until) {
		return f.backoff.Until
	}
	subs, readers := make([]*Subscription, 0, len(f.subs)), make([]*store.Reader, 0, len(f.subs))
	for _, s := range f.subs {
		if s.state == polling || s.state == tailing {
			s.state, s.tailedAt = tailing, s.reader.At
			subs, readers = append(subs, s), append(readers, s.reader)
		}
	}
	if len(subs) == 0 {
		return time.Time{}
	}
	call, each := store.Tail(readers, min(max(r.Now.Sub(f.joined), minBlock), maxBlock))
	r.Send(call, func(now time.Time) {
		if call.Err != nil { // each shard's own poll finds out whether that is its fault
			f.backoff.Fail(now)
			for _, s := range subs {
				s.reader.Failed(call.Err)
				s.leaveTail()
			}
			return
		}
		f.backoff = round.Backoff{}
		each(func(i int, reply store.Reply) {
			if s := subs[i]; s.state == tailing && s.reader.At == s.tailedAt {
				s.receive(reply, now)
			}
		})
	})
	return time.Time{}
}
