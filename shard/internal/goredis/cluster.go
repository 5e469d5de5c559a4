package goredis

import (
	"cmp"
	"context"
	"errors"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/ticklane/ticklane/shard/internal/sched"
	"github.com/ticklane/ticklane/shard/internal/store"
)

const (
	// A master that has failed a call must answer a PING within probeTimeout
	// before it gets another, and a reload of the slot map may take as long.
	probeTimeout = 500 * time.Millisecond
	reloadEvery  = 100 * time.Millisecond
)

// A cluster sends each master its own calls, so that none waits for another.
type cluster struct {
	rdb      *redis.ClusterClient
	down     sync.Map // of addresses
	spare    sync.Map // by address, the client that last followed a redirect there
	reloaded atomic.Pointer[time.Time]
}

// exchange repeats what the Cluster could not serve as often as go-redis would.
func (c *cluster) exchange(ctx context.Context, calls []*store.Call) {
	for attempt := 0; ; attempt++ {
		c.attempt(ctx, calls)
		calls = slices.DeleteFunc(slices.Clone(calls), func(call *store.Call) bool { return call.InRound || !unavailable(call.Err) })
		if len(calls) == 0 || attempt >= c.rdb.Options().MaxRedirects || !sched.Sleep(ctx, sched.Real{}, 16*time.Millisecond<<min(attempt, 5)) {
			return
		}
	}
}

// unavailable reports whether a call may fare better in a moment, or on another node.
func unavailable(err error) bool {
	if _, answered := errors.AsType[store.ServerError](err); !answered {
		return store.Retriable(err) && !errors.Is(err, store.ErrUnreplicated)
	}
	_, moved := redis.IsMovedError(err)
	return moved || redis.IsClusterDownError(err) || redis.IsTryAgainError(err) || redis.IsLoadingError(err) || redis.IsReadOnlyError(err)
}

func (c *cluster) attempt(ctx context.Context, calls []*store.Call) {
	byMaster := map[*redis.Client][]*store.Call{}
	for _, call := range calls {
		master, err := c.rdb.MasterForKey(ctx, call.Keys[0])
		call.Reply.Value, call.Err = nil, translate(err)
		if err == nil {
			byMaster[master] = append(byMaster[master], call)
		}
	}
	var masters sync.WaitGroup
	for master, calls := range byMaster {
		if len(byMaster) == 1 {
			c.exchangeWith(ctx, master, calls)
		} else {
			masters.Go(func() { c.exchangeWith(ctx, master, calls) })
		}
	}
	masters.Wait()
}

func (c *cluster) exchangeWith(ctx context.Context, master *redis.Client, calls []*store.Call) {
	if err := c.probe(ctx, master); err != nil {
		for _, call := range calls {
			call.Err = err
		}
	} else {
		pipeline(ctx, master, calls, false)
	}
	type redirect struct {
		addr   string
		asking bool
	}
	redirected, stale := map[redirect][]*store.Call{}, false
	for _, call := range calls {
		if addr, ok := redis.IsAskError(call.Err); ok {
			redirected[redirect{addr, true}] = append(redirected[redirect{addr, true}], call)
		}
		if !unavailable(call.Err) {
			continue
		}
		if addr, ok := redis.IsMovedError(call.Err); ok {
			redirected[redirect{addr, false}] = append(redirected[redirect{addr, false}], call)
		} else if _, answered := errors.AsType[store.ServerError](call.Err); !answered && ctx.Err() == nil {
			c.down.Store(master.Options().Addr, true)
		}
		stale = true
	}
	for to, calls := range redirected {
		c.follow(ctx, master, to.addr, calls, to.asking)
	}
	if stale {
		c.reload(ctx)
	}
	// The client of a node that has left the Cluster is closed, which ends nobody.
	for _, call := range calls {
		if errors.Is(call.Err, store.ErrClosed) && c.replaced(ctx, master, call.Keys[0]) {
			call.Err = errors.New("the master has left the Cluster")
		}
	}
}

func (c *cluster) replaced(ctx context.Context, master *redis.Client, key string) bool {
	now, err := c.rdb.MasterForKey(ctx, key)
	return err == nil && now != master
}

// probe fails quickly if a master that was down still is.
func (c *cluster) probe(ctx context.Context, master *redis.Client) error {
	if _, down := c.down.Load(master.Options().Addr); !down {
		return nil
	}
	err := translate(master.WithTimeout(probeTimeout).Do(ctx, "PING").Err())
	if err == nil {
		c.down.Delete(master.Options().Addr)
	}
	return err
}

// follow repeats calls on the node that a master has named, which the slot map may lack.
func (c *cluster) follow(ctx context.Context, master *redis.Client, addr string, calls []*store.Call, asking bool) {
	o := ownOptions(master)
	if host, port, _ := net.SplitHostPort(addr); host == "" {
		host, _, _ = net.SplitHostPort(o.Addr)
		addr = net.JoinHostPort(host, port)
	}
	o.Addr = addr
	var node *redis.Client
	if spare, ok := c.spare.LoadAndDelete(addr); ok {
		node = *spare.(**redis.Client)
	} else {
		node = redis.NewClient(o)
	}
	pipeline(ctx, node, calls, asking)

	// A slot's migration redirects every round, so the client is kept for a moment.
	if replaced, ok := c.spare.Swap(addr, &node); ok {
		_ = (*replaced.(**redis.Client)).Close()
	}
	time.AfterFunc(200*time.Millisecond, func() {
		if c.spare.CompareAndDelete(addr, &node) {
			_ = node.Close()
		}
	})
}

// reload fetches the slot map. ReloadState would do so later, and without a time-out.
func (c *cluster) reload(ctx context.Context) {
	if last, now := c.reloaded.Load(), time.Now(); (last == nil || now.Sub(*last) >= reloadEvery) && c.reloaded.CompareAndSwap(last, &now) {
		ctx, cancel := context.WithTimeout(ctx, probeTimeout)
		defer cancel()
		_ = c.rdb.ForEachMaster(ctx, func(context.Context, *redis.Client) error { return nil }) // the next failure tries again
	}
}

func (c *cluster) servers(ctx context.Context) (servers []store.Server, err error) {
	var mu sync.Mutex
	err = c.rdb.ForEachMaster(ctx, func(ctx context.Context, master *redis.Client) error {
		s := store.Describe(ctx, Wrap(master), master.Options().Addr)
		mu.Lock()
		defer mu.Unlock()
		servers = append(servers, s)
		return nil
	})
	slices.SortFunc(servers, func(a, b store.Server) int { return cmp.Compare(a.Addr, b.Addr) })
	return servers, err
}
