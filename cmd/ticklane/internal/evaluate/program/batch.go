package program

import (
	"slices"
	"sync/atomic"
	"time"

	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/paced"
)

const (
	// A batch whose calls have all been in flight for lingerTime no longer holds up its shard's next.
	// After patience neither does one that waits for a busy process, while another has room.
	lingerTime, patience = 100 * time.Millisecond, time.Second
	// A batch with so many bytes of replies makes no more calls, and at twice that it drops its replies. The member then makes smaller ones.
	maxReplies = 4 << 20
)

// A batch is one call of the handler.
type batch struct {
	pool  *pool
	began time.Time
	// open counts the keys that have yet to leave it, and ended is closed after the last.
	open  atomic.Int64
	ended chan struct{}
	// unsent counts the keys that have had no call, and lastSent is how long after began the latest had its first.
	unsent, lastSent atomic.Int64
	// replied is the size of the replies so far.
	replied   atomic.Int64
	withdrawn atomic.Bool
	// failure is one that is no record's fault.
	failure atomic.Pointer[error]
}

func newBatch(p *pool, keys int) *batch {
	b := &batch{pool: p, began: time.Now(), ended: make(chan struct{})}
	b.open.Store(int64(keys))
	b.unsent.Store(int64(keys))
	return b
}

// lingers reports whether b waits only for slow calls.
func (b *batch) lingers() bool {
	age := time.Since(b.began)
	if b.unsent.Load() == 0 {
		return age-time.Duration(b.lastSent.Load()) >= lingerTime
	}
	return age >= patience && slices.ContainsFunc(b.pool.workers, func(w *worker) bool { return w.hasRoom.Load() })
}

// withdraw has the workers hand back the keys that wait for a call.
func (b *batch) withdraw() {
	b.withdrawn.Store(true)
	for _, w := range b.pool.all() {
		w.stale.Store(true)
		w.enqueue()
	}
}

// count enters the size of a reply, and reports whether that is to count.
func (b *batch) count(bytes int) bool {
	before := b.replied.Add(int64(bytes)) - int64(bytes)
	if before < maxReplies && before+int64(bytes) >= maxReplies {
		b.withdraw()
	}
	return before < 2*maxReplies
}

// A call is one key's part of a batch, on its way through a process. It goes there again while it has records left.
type call struct {
	shard.KeyBatch[State]
	batch *batch
	// So many records are done, and so many after those are the present call's.
	done, size int
	// These are zero until it has been sent.
	firstSent, sent time.Time
}

// present returns what the program is given.
func (c *call) present() shard.KeyBatch[State] {
	return shard.KeyBatch[State]{Key: c.Key, State: c.State, Records: c.Records[c.done : c.done+c.size]}
}

func (c *call) send(now time.Time) {
	if b := c.batch; c.sent.IsZero() {
		c.firstSent = now
		b.lastSent.Store(int64(now.Sub(b.began)))
		b.unsent.Add(-1)
	}
	c.sent = now
}

// finish takes the key out of its batch. Unless err is nil, the present call has failed with that.
func (c *call) finish(err error) {
	b := c.batch
	if c.sent.IsZero() {
		b.unsent.Add(-1)
	}
	paced.Finish(c.KeyBatch, c.done, c.size, err)
	if b.open.Add(-1) == 0 {
		close(b.ended)
	}
}

// finishIfWithdrawn reports whether the key is to get no call.
func finishIfWithdrawn(c *call) bool {
	withdrawn := c.batch.withdrawn.Load()
	if withdrawn {
		c.finish(nil)
	}
	return withdrawn
}

// failBatches finishes some calls after a failure that is no record's fault.
func failBatches(calls []*call, err error) {
	for _, c := range calls {
		c.batch.failure.CompareAndSwap(nil, &err)
		c.finish(nil)
	}
}
