package transport

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/ticklane/ticklane/coordinator/resp"
)

const (
	// A PING or a reload of the slot map may take probeTimeout, and they begin probeEvery apart.
	probeTimeout, probeEvery = 500 * time.Millisecond, 100 * time.Millisecond
	// What was seen of a master counts for trustFor. A later call waits for a PING.
	trustFor = 2 * time.Second
)

var errDown = errors.New("it is not answering")

// A probe is a question that is asked in the background, one at a time, for as long as calls need the answer.
type probe struct {
	mu    sync.Mutex
	began time.Time
	done  chan struct{}
}

// start asks unless that is in hand or has just been done. It returns a channel
// that is closed at the answer, and whether the question before was recent.
func (p *probe) start(ask func(context.Context)) (answered <-chan struct{}, recent bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	since := time.Since(p.began)
	if p.done == nil || since >= probeEvery && isClosed(p.done) {
		done := make(chan struct{})
		p.began, p.done = time.Now(), done
		go func() {
			defer close(done)
			ctx, cancel := context.WithTimeout(context.Background(), probeTimeout)
			defer cancel()
			ask(ctx)
		}()
	}
	return p.done, since < trustFor
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// await reports whether an event came before ctx ended.
func await[T any](ctx context.Context, event <-chan T) bool {
	select {
	case <-event:
		return true
	case <-ctx.Done():
		return false
	}
}

// markDown has calls to a master fail at once, until it answers a PING.
func (c *cluster) markDown(master *redis.Client) {
	c.down.LoadOrStore(master.Options().Addr, &probe{began: time.Now()})
}

// checkUp fails if a master that was down still is.
func (c *cluster) checkUp(ctx context.Context, master *redis.Client) error {
	addr := master.Options().Addr
	pings, down := c.down.Load(addr)
	if !down {
		return nil
	}
	answered, recent := pings.(*probe).start(func(ctx context.Context) {
		if err := master.WithTimeout(probeTimeout).Ping(ctx).Err(); resp.Answered(err) || errors.Is(err, redis.ErrClosed) {
			c.down.Delete(addr)
		}
	})
	if !recent {
		await(ctx, answered)
	}
	if _, down = c.down.Load(addr); down {
		return fmt.Errorf("master %s: %w", addr, errDown)
	}
	return nil
}

// reload fetches the slot map, since a frozen master sends no MOVED. ReloadState would do so without a time-out.
func (c *cluster) reload() <-chan struct{} {
	done, _ := c.reloads.start(func(ctx context.Context) {
		_ = c.rdb.ForEachMaster(ctx, func(context.Context, *redis.Client) error { return nil }) // the next failure tries again
	})
	return done
}
