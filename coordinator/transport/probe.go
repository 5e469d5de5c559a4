package transport

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"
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

// An outage is that of a master which has left a call unanswered.
type outage struct {
	pings probe
	// successor is the address to which another master now sends its keys, if that is a new one.
	successor atomic.Pointer[string]
}

// markDown has calls to a master fail at once, until it answers a PING.
func (c *cluster) markDown(master *redis.Client) {
	c.down.LoadOrStore(master.Options().Addr, &outage{pings: probe{began: time.Now()}})
}

// checkUp fails if the master of a key was down and still is. It then returns the address of any successor too.
func (c *cluster) checkUp(ctx context.Context, master *redis.Client, key string) (successor *string, err error) {
	addr := master.Options().Addr
	found, down := c.down.Load(addr)
	if !down {
		return nil, nil
	}
	o := found.(*outage)
	answered, recent := o.pings.start(func(ctx context.Context) {
		if err := master.WithTimeout(probeTimeout).Ping(ctx).Err(); resp.Answered(err) || errors.Is(err, redis.ErrClosed) {
			c.down.Delete(addr)
		} else if owner := c.askOwner(context.WithoutCancel(ctx), key); owner != "" && owner != addr {
			o.successor.Store(&owner)
		}
	})
	if !recent {
		await(ctx, answered)
	}
	if _, down = c.down.Load(addr); down {
		return o.successor.Load(), fmt.Errorf("master %s: %w", addr, errDown)
	}
	return nil, nil
}

// askOwner returns the address to which a master that is up redirects a key, or "". That is known sooner than the
// slot map, which go-redis asks of any node, and of a frozen one for as long as the client's read time-out.
func (c *cluster) askOwner(ctx context.Context, key string) (addr string) {
	for n := range 16 { // keys of some slot or other
		peer, err := c.rdb.MasterForKey(ctx, strconv.Itoa(n))
		if err != nil {
			break
		}
		if _, down := c.down.Load(peer.Options().Addr); !down {
			addr, _ = redis.IsMovedError(peer.WithTimeout(probeTimeout).Exists(ctx, key).Err())
			break
		}
	}
	return addr
}

// reload fetches the slot map, since a frozen master sends no MOVED. ReloadState would do so without a time-out.
func (c *cluster) reload() <-chan struct{} {
	done, _ := c.reloads.start(func(ctx context.Context) {
		_ = c.rdb.ForEachMaster(ctx, func(context.Context, *redis.Client) error { return nil }) // the next failure tries again
	})
	return done
}
