package sim

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/ticklane/ticklane/coordinator"
	"github.com/ticklane/ticklane/shard/internal/sched"
)

const leaseTTL = 2 * time.Second

// leases stand in for package coordinator, which has a simulation of its own. They
// promise less than it does: a lease can be taken at any moment, and its holder told late.
type leases struct {
	server  *server
	bidders []*bidder
	// held are the grants whose tokens are in Redis, as far as is known here.
	held   []*grant
	tokens int
}

type pools = func() ([]coordinator.Pool, <-chan struct{})

// A bidder is one call of Hold.
type bidder struct {
	of      *process
	ctx     context.Context
	pools   pools
	work    coordinator.Work
	working map[coordinator.Shard]bool
	tasks   sched.Group
	fail    context.CancelCauseFunc
}

type grant struct {
	*bidder
	shard    coordinator.Shard
	token    string
	handover chan struct{}
	cancel   context.CancelCauseFunc
}

func (l *leases) holdFor(p *process) func(context.Context, string, pools, *zap.Logger, coordinator.Work) error {
	return func(parent context.Context, _ string, pools pools, _ *zap.Logger, work coordinator.Work) error {
		b := &bidder{of: p, pools: pools, work: work, working: map[coordinator.Shard]bool{}}
		b.ctx, b.fail = context.WithCancelCause(parent)
		l.bidders = append(l.bidders, b)
		p.Wait(b.ctx.Done())
		b.tasks.Wait(context.Background(), p)
		if parent.Err() != nil {
			return nil
		}
		return context.Cause(b.ctx)
	}
}

func (b *bidder) shards() (shards []coordinator.Shard) {
	pools, _ := b.pools()
	for _, pool := range pools {
		for i := range pool.Count {
			shards = append(shards, coordinator.Shard{Pool: pool.Key, Number: pool.First + i})
		}
	}
	return shards
}

// tokenOf returns that of a stored lease.
func (d database) tokenOf(pool, shard string) string {
	token, _, _ := strings.Cut(d.hashes[pool][shard], " ")
	return token
}

// tend ends the leases that cannot go on, and grants those that are free.
func (l *leases) tend() {
	s, wanted := l.server.s, map[*bidder][]coordinator.Shard{}
	l.bidders = slices.DeleteFunc(l.bidders, func(b *bidder) bool { return b.ctx.Err() != nil })
	for _, b := range l.bidders {
		wanted[b] = b.shards()
	}
	for _, g := range slices.Clone(l.held) {
		switch {
		case sched.Closed(g.of.crashed) || g.of.thaw.Sub(s.now) > leaseTTL || l.server.db.tokenOf(g.shard.Pool, strconv.Itoa(g.shard.Number)) != g.token:
			l.take(g)
		case !slices.Contains(wanted[g.bidder], g.shard):
			g.handOver()
		}
	}
	for _, i := range s.random.Perm(len(l.bidders)) {
		b := l.bidders[i]
		for _, shard := range wanted[b] {
			free := !b.working[shard] && !slices.ContainsFunc(l.held, func(g *grant) bool { return g.shard == shard })
			if m := l.server.masterOf(shard.Pool); free && !b.of.frozen() && !l.server.full && l.server.reachable(m, m.epoch) && s.random.IntN(2) == 0 {
				l.grant(b, shard)
			}
		}
	}
}

func (l *leases) grant(b *bidder, shard coordinator.Shard) {
	l.tokens++
	ctx, cancel := context.WithCancelCause(context.Background())
	g := &grant{b, shard, fmt.Sprintf("token%05d", l.tokens), make(chan struct{}), cancel}
	l.server.do("HSET", shard.Pool, strconv.Itoa(shard.Number), g.token+" member 0 1 name")
	l.held, b.working[shard] = append(l.held, g), true
	b.tasks.Go(b.of, func() {
		if err := b.work(ctx, coordinator.Lease{Shard: shard, Token: g.token, Handover: g.handover}); err != nil && ctx.Err() == nil {
			b.fail(err)
		}
		b.working[shard] = false
		l.take(g)
	})
}

func (l *leases) take(g *grant) {
	l.held = slices.DeleteFunc(l.held, func(other *grant) bool { return other == g })
	g.of.AfterFunc(l.server.s.upTo(leaseTTL/2), func() { g.cancel(coordinator.ErrLeaseInDoubt) })
}

func (g *grant) handOver() {
	if !sched.Closed(g.handover) {
		close(g.handover)
	}
}
