package coordinator

import (
	"context"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/redis/go-redis/v9"
	"go.uber.org/zap"

	"github.com/ticklane/ticklane/coordinator/transport"
)

// A fakeCluster stands behind a real Cluster client, in fake time. Nodes 0 to 2
// are masters, and node 3 can take the place of the one that freezes.
type fakeCluster struct {
	freezes          int
	frozen, promoted atomic.Bool
	reloads          atomic.Int64
	beats            atomic.Int64
}

func fakeAddr(node int) string { return fmt.Sprintf(":%d", node+1) }

// connect returns a client that never dials, because hooks answer for its nodes.
func (c *fakeCluster) connect() *redis.ClusterClient {
	rdb := redis.NewClusterClient(&redis.ClusterOptions{
		ClusterSlots: c.slots,
		Dialer: func(ctx context.Context, _, _ string) (net.Conn, error) {
			<-ctx.Done()
			return nil, ctx.Err()
		},
		DialTimeout: time.Hour,
	})
	rdb.OnNewNode(func(node *redis.Client) { node.AddHook(fakeNode{c, node.Options().Addr}) })
	return rdb
}

// slots asks the frozen master at every other reload.
func (c *fakeCluster) slots(ctx context.Context) (slots []redis.ClusterSlot, err error) {
	if c.reloads.Add(1)%2 == 0 && c.frozen.Load() {
		<-ctx.Done()
		return nil, ctx.Err()
	}
	for i := range 3 {
		node := i
		if i == c.freezes && c.promoted.Load() {
			node = 3
		}
		slots = append(slots, redis.ClusterSlot{Start: i * 16384 / 3, End: (i+1)*16384/3 - 1, Nodes: []redis.ClusterNode{{Addr: fakeAddr(node)}}})
	}
	return slots, nil
}

// A fakeNode grants every lease, and lists the caller alone on the roster.
type fakeNode struct {
	*fakeCluster
	addr string
}

func (n fakeNode) answer(ctx context.Context, cmds []redis.Cmder) error {
	if n.frozen.Load() && n.addr == fakeAddr(n.freezes) {
		<-ctx.Done()
		return ctx.Err()
	}
	// This latency puts a heartbeat just before each renewal, which is the worst
	// moment for it to time out.
	<-time.After(40 * time.Millisecond)
	for _, cmd := range cmds {
		if script, ok := cmd.(*redis.Cmd); ok && script.Args()[1] == &beatScript.SHA {
			n.beats.Add(1)
			script.SetVal([]any{"1", "", string(script.Args()[5].([]byte))})
		} else if ok {
			script.SetVal([]any{int64(1)})
		}
	}
	return nil
}

func (fakeNode) DialHook(next redis.DialHook) redis.DialHook { return next }

func (n fakeNode) ProcessHook(redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error { return n.answer(ctx, []redis.Cmder{cmd}) }
}

func (n fakeNode) ProcessPipelineHook(redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return n.answer
}

func TestAFrozenMasterCostsOnlyItsOwnLeases(t *testing.T) {
	for ending, end := range map[string]func(*fakeCluster){
		"is replaced":  func(c *fakeCluster) { c.promoted.Store(true) },
		"wakes":        func(c *fakeCluster) { c.frozen.Store(false) },
		"stays frozen": nil,
	} {
		for where, master := range map[string]int{"with the roster": 0, "without the roster": 1} {
			t.Run(where+" "+ending, func(t *testing.T) {
				// The freeze meets a heartbeat or a renewal, depending on when it begins.
				for at := time.Second; at < 2*time.Second; at += 110 * time.Millisecond {
					synctest.Test(t, func(t *testing.T) { freeze(t, &fakeCluster{freezes: master}, at, end) })
				}
			})
		}
	}
}

// freeze runs a member with one lease on each master, and freezes one of those.
func freeze(t *testing.T, c *fakeCluster, at time.Duration, end func(*fakeCluster)) {
	rdb := c.connect()
	defer rdb.Close()
	// The tags b, c and a have the slots 3300, 7365 and 15495.
	cfg := Config{Roster: "{b}:members", Pools: fixed(Pool{"{b}", 0, 1}, Pool{"{c}", 1, 1}, Pool{"{a}", 2, 1}), Logger: zap.NewNop()}
	var (
		calls  [3]atomic.Int64
		member sync.WaitGroup
	)
	ctx, stop := context.WithCancel(t.Context())
	member.Go(func() {
		err := Run(ctx, transport.Wrap(struct{ *redis.ClusterClient }{rdb}), cfg, func(ctx context.Context, lease Lease) error {
			calls[lease.Number].Add(1)
			err := serveUntilTold(ctx, lease)
			if ctx.Err() != nil && lease.Number != c.freezes {
				t.Errorf("frozen at %v: shard %d on a healthy master: %v", at, lease.Number, context.Cause(ctx))
			}
			return err
		})
		if err != nil {
			t.Errorf("Run: %v", err)
		}
	})
	<-time.After(at)
	c.frozen.Store(true)
	<-time.After(3 * DefaultTTL)

	if end != nil {
		beats := c.beats.Load()
		end(c)
		<-time.After(2 * time.Second)
		if n := calls[c.freezes].Load(); n != 2 || c.beats.Load() == beats {
			t.Errorf("frozen at %v: %d calls of Work and %d new heartbeats; want 2 and some", at, n, c.beats.Load()-beats)
		}
	}
	stop()
	member.Wait()
	synctest.Wait()
	reloads := c.reloads.Load()
	<-time.After(DefaultTTL)
	if c.reloads.Load() != reloads {
		t.Errorf("frozen at %v: the slot map is still reloaded after Run", at)
	}
}
