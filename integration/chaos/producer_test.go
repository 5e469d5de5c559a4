//go:build unix

package chaos_test

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/ticklane/ticklane/integration/localredis/redistest"
	"github.com/ticklane/ticklane/shard"
)

const (
	// pace is the least time between two batches.
	pace = 100 * time.Millisecond
	// A batch is large while its feed is behind what is due.
	smallBatch, largeBatch = 20, 20_000
)

// A source begins an endless run of records, the same one every time. Enqueue
// gives pub those from one index up to another, which are the next.
type source func(*shard.Topic, []shard.PublisherOption) (pub *shard.Publisher, enqueue func(from, to int) error)

// A producer publishes a source. Told that Redis has lost records, it does what a
// user would do with a file: it publishes the source again, which fills the gap.
type producer struct {
	link         *redistest.Link
	sent, losses atomic.Int64

	stopping atomic.Bool
	done     chan struct{}
	err      error
}

func (r *run) startProducer(name string, src source) *producer {
	address, link := r.path()
	topic, err := shard.Open(r.Context(), r.connect(address), name)
	r.must(err)
	f := &producer{link: link, done: make(chan struct{})}
	go func() {
		defer close(f.done)
		for {
			f.err = f.publish(r.Context(), topic, src, &r.due)
			if !errors.Is(f.err, shard.ErrLost) || r.Context().Err() != nil {
				return
			}
			f.losses.Add(1)
		}
	}()
	r.Cleanup(func() {
		<-f.done
		if r.Failed() {
			r.Logf("the feed of %s ended with: %v", name, f.err)
		}
	})
	return f
}

func (f *producer) publish(ctx context.Context, topic *shard.Topic, src source, due *atomic.Int64) error {
	opts := []shard.PublisherOption{shard.FromSource("feed"), shard.GiveUpAfter(redistest.Patience)}
	pub, enqueue := src(topic, opts)
	// Only a publisher's first record does not wait for Redis.
	for enqueue(0, 1) != nil && ctx.Err() == nil {
		<-time.After(pace)
		pub, enqueue = src(topic, opts)
	}
	for from, next := 1, time.Tick(pace); ctx.Err() == nil; <-next {
		to := int(min(max(due.Load(), f.sent.Load()+smallBatch), f.sent.Load()+largeBatch))
		if err := enqueue(from, to); err != nil {
			return err
		}
		if err := pub.Flush(ctx); err != nil {
			return err
		}
		f.sent.Store(int64(to))
		from = to
		if f.stopping.Load() {
			break
		}
	}
	return pub.Close(ctx)
}

// failure returns the error that has ended the feed, if one has.
func (f *producer) failure() error {
	select {
	case <-f.done:
		return f.err
	default:
		return nil
	}
}

// stop returns once all that was sent is stored.
func (f *producer) stop() error {
	f.stopping.Store(true)
	<-f.done
	return f.err
}
