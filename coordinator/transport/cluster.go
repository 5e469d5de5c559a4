package transport

import (
	"context"
	"errors"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/ticklane/ticklane/coordinator/resp"
)

// A cluster sends each master its own calls, so that none waits for another.
type cluster struct {
	rdb     *redis.ClusterClient
	down    sync.Map // by address, the *outage of each master that has one
	spare   sync.Map // by address, the client that last followed a redirect there
	reloads probe
}

// exchange repeats what the Cluster could not serve as often as go-redis would.
func (c *cluster) exchange(ctx context.Context, calls []*resp.Call) {
	for attempt := 0; ; attempt++ {
		c.attempt(ctx, calls)
		calls = slices.DeleteFunc(slices.Clone(calls), func(call *resp.Call) bool { return call.Repeated || !unavailable(call.Err) })
		if len(calls) == 0 || attempt >= c.rdb.Options().MaxRedirects {
			return
		}
		pause := time.After(16 * time.Millisecond << min(attempt, 5))
		if !await(ctx, c.reload()) || !await(ctx, pause) {
			return
		}
	}
}

// unavailable reports whether a call may fare better in a moment, or on another node.
func unavailable(err error) bool {
	if !resp.Answered(err) {
		return !errors.Is(err, resp.ErrClosed) && !errors.Is(err, resp.ErrUnreplicated)
	}
	return resp.Says(err, "MOVED", "CLUSTERDOWN", "TRYAGAIN", "LOADING", "READONLY")
}

func (c *cluster) attempt(ctx context.Context, calls []*resp.Call) {
	byMaster := map[*redis.Client][]*resp.Call{}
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

func (c *cluster) exchangeWith(ctx context.Context, master *redis.Client, calls []*resp.Call) {
	switch successor, err := c.checkUp(ctx, master, calls[0].Keys[0]); {
	case err == nil:
		pipeline(ctx, master, calls, false)
	case successor != nil:
		c.reload()
		c.follow(ctx, master, *successor, calls, false)
	default:
		for _, call := range calls {
			call.Err = err
		}
	}
	type redirect struct {
		addr   string
		asking bool
	}
	redirected, stale := map[redirect][]*resp.Call{}, false
	for _, call := range calls {
		if addr, ok := redis.IsAskError(call.Err); ok {
			redirected[redirect{addr, true}] = append(redirected[redirect{addr, true}], call)
		}
		if !unavailable(call.Err) {
			continue
		}
		if addr, ok := redis.IsMovedError(call.Err); ok {
			redirected[redirect{addr, false}] = append(redirected[redirect{addr, false}], call)
		} else if !resp.Answered(call.Err) && !errors.Is(call.Err, errDown) && !errors.Is(ctx.Err(), context.Canceled) {
			c.markDown(master)
		}
		stale = true
	}
	for to, calls := range redirected {
		c.follow(ctx, master, to.addr, calls, to.asking)
	}
	if stale {
		c.reload()
	}
	// The client of a node that has left the Cluster is closed, which ends nobody.
	for _, call := range calls {
		if errors.Is(call.Err, resp.ErrClosed) && c.replaced(ctx, master, call.Keys[0]) {
			call.Err = errors.New("the master has left the Cluster")
		}
	}
}

func (c *cluster) replaced(ctx context.Context, master *redis.Client, key string) bool {
	now, err := c.rdb.MasterForKey(ctx, key)
	return err == nil && now != master
}

// follow repeats calls on the node that a master has named, which the slot map may lack.
func (c *cluster) follow(ctx context.Context, master *redis.Client, addr string, calls []*resp.Call, asking bool) {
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
