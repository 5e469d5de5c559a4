package coordinator

import (
	"cmp"
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/ticklane/ticklane/coordinator/resp"
	"github.com/ticklane/ticklane/coordinator/transport"
)

// Run joins the group and calls work for each shard that comes to this member.
// When ctx is cancelled it hands its shards over, waits for work and returns
// nil; a silent Redis delays that by one TTL, at worst two or three.
//
// While Redis is unreachable Run keeps trying, once a heartbeat. It hands over
// and fails if one of its keys has the wrong type or is denied by the ACL, or
// if the server keeps giving an error that is not known to pass.
func Run(ctx context.Context, client *transport.Client, cfg Config, work Work) error {
	cfg, err := cfg.withDefaults()
	if err != nil {
		return err
	}
	id := rand.Text()
	return newMember(id, cfg, &redisBackend{client: client, cfg: cfg, id: id}, work).run(ctx)
}

// member is the loop that keeps one process's shards in line with assign. Only
// that loop touches its fields.
type member struct {
	id      string
	cfg     Config
	backend backend
	work    Work

	// claims are the shards that the roster shows as ours. A claim lasts until
	// another member has the lease, so that an outage of Redis moves nothing.
	claims  map[Shard]bool
	running map[Shard]*workCall
	ended   chan ended

	detector failureDetector
	missing  missingMembers

	leaving bool
	failure error // the first reason to leave, other than being told to
	renewed time.Time
	failing bool
	streak  resp.Streak
}

func newMember(id string, cfg Config, b backend, work Work) *member {
	return &member{
		id: id, cfg: cfg, backend: b, work: work,
		claims:  map[Shard]bool{},
		running: map[Shard]*workCall{},
		ended:   make(chan ended, 1024),
		missing: missingMembers{ttl: cfg.TTL},
	}
}

func (m *member) run(ctx context.Context) error {
	parent := ctx
	// Leases are renewed until the last call of Work has returned.
	ctx = context.WithoutCancel(ctx)
	changed, unsubscribe := m.backend.listen(ctx)
	defer unsubscribe()

	timer := time.NewTimer(0)
	defer timer.Stop()
	var (
		current  []Pool
		repooled <-chan struct{}
	)
	for stop := parent.Done(); ; {
		select {
		case <-stop:
			stop = nil
		case e := <-m.ended:
			m.finish(e)
		case <-changed:
		case <-repooled:
		case <-timer.C:
		}
		if parent.Err() != nil {
			m.leave(nil)
		}
		for len(m.ended) > 0 {
			m.finish(<-m.ended)
		}
		if m.leaving && len(m.running) == 0 {
			break
		}
		current, repooled = m.cfg.Pools()
		timer.Reset(m.step(ctx, current))
	}
	if err := m.removeMember(ctx, m.self()); err != nil {
		m.cfg.Logger.Warn("left without a handover; the leases will run out", zap.Error(err))
	}
	return m.failure
}

func (m *member) self() Member {
	return Member{ID: m.id, Name: m.cfg.Name, Shards: byPool(slices.Collect(maps.Keys(m.claims))), Leaving: m.leaving}
}

func (m *member) leave(failure error) {
	m.leaving, m.failure = true, cmp.Or(m.failure, failure)
	for _, call := range m.running {
		call.handOver()
	}
}

func (m *member) finish(e ended) {
	call := m.running[e.shard]
	call.expiry.Stop()
	call.cancel(nil)
	delete(m.running, e.shard)
	if e.err != nil {
		m.leave(e.err)
	}
}

// step makes one round of calls to Redis and returns the time until the next.
func (m *member) step(ctx context.Context, ps pools) time.Duration {
	// On a Cluster the roster may be within reach when some leases are not.
	renewErr := m.renew(ctx)
	roster, again, err := m.heartbeat(ctx)
	if err == nil {
		err = m.rebalance(ctx, ps, roster)
	}
	m.report(worse(renewErr, err))
	if renewErr == nil && time.Since(m.renewed) >= m.cfg.renewEvery() {
		return 0 // a call that timed out has left the renewal little time
	}
	if again.IsZero() {
		return m.cfg.beatEvery()
	}
	return min(time.Until(again), m.cfg.beatEvery())
}

// renew extends our leases when that is due, and drops the claims to shards
// that have gone to others.
func (m *member) renew(ctx context.Context) error {
	asked := time.Now()
	if asked.Sub(m.renewed) < m.cfg.renewEvery() {
		return nil
	}
	var requests []leaseRequest
	for s := range m.claims {
		r := leaseRequest{shard: s, renewal: true} // without a token it only asks
		if call := m.running[s]; call != nil {
			r.token = call.token
		}
		requests = append(requests, r)
	}
	var lost []Shard
	err := m.backend.hold(ctx, requests, func(a leaseReply) {
		if a.epoch == taken {
			delete(m.claims, a.shard)
			lost = append(lost, a.shard)
		}
		switch call := m.running[a.shard]; {
		case call == nil:
		case a.epoch == taken || a.epoch == notHeld:
			call.cancel(ErrLeaseInDoubt)
		default:
			call.expiry.Reset(m.cfg.trustFor() - time.Since(asked))
		}
	})
	m.logShards("lost shards", lost)
	if err == nil {
		m.renewed = asked
	}
	return err
}

// heartbeat lists this member, removes the dead and returns the roster to plan
// by. Unless again is the zero time, a member is suspect until then.
func (m *member) heartbeat(ctx context.Context) (roster []Member, again time.Time, err error) {
	r, err := m.backend.beat(ctx, m.self())
	if err != nil {
		return nil, again, err
	}
	if !r.listed {
		m.renewed = time.Time{} // our leases may have gone with our entry
	}
	now := time.Now()
	living, dead, again := m.detector.split(r, now)
	for _, d := range dead {
		m.cfg.Logger.Info("a member's connection is gone; freeing its shards",
			zap.String("gone", d.Name), zap.Int("shards", d.Count()))
		if err := m.removeMember(ctx, d); err != nil {
			return nil, again, err
		}
	}
	return m.missing.addTo(living, r.listed, now), again, nil
}

// removeMember ends a membership, ours or a dead member's. The leases go first,
// so that they are free when the others hear of the change.
func (m *member) removeMember(ctx context.Context, who Member) error {
	if err := m.backend.release(ctx, who.ID, who.Shards); err != nil {
		return err
	}
	return m.backend.remove(ctx, who.ID)
}

// rebalance moves our shards towards the plan, and tells the others if any moved.
func (m *member) rebalance(ctx context.Context, ps pools, roster []Member) error {
	take, give := decide(m.id, ps, roster, m.claims)

	var free []Shard
	for _, s := range give {
		if call := m.running[s]; call != nil {
			call.handOver()
		} else {
			free = append(free, s)
		}
	}
	if err := m.backend.release(ctx, m.id, byPool(free)); err != nil {
		return err
	}
	for _, s := range free {
		delete(m.claims, s)
	}
	m.logShards("handed over shards", free)

	won, err := m.acquire(ctx, slices.DeleteFunc(take, func(s Shard) bool { return m.running[s] != nil }))
	if err == nil && len(free)+len(won) > 0 {
		_, err = m.backend.beat(ctx, m.self())
	}
	return err
}

// acquire starts Work on those of the shards whose lease it can get, and
// returns the ones that are new to this member.
func (m *member) acquire(ctx context.Context, shards []Shard) (won []Shard, err error) {
	requests := make([]leaseRequest, len(shards))
	for i, s := range shards {
		requests[i] = leaseRequest{shard: s, token: rand.Text()}
	}
	asked := time.Now()
	err = m.backend.hold(ctx, requests, func(a leaseReply) {
		if a.epoch == taken {
			delete(m.claims, a.shard)
			return
		}
		if !m.claims[a.shard] {
			won = append(won, a.shard)
		}
		m.claims[a.shard] = true
		m.start(ctx, a, asked)
	})
	m.logShards("took shards", won)
	return won, err
}

func (m *member) start(ctx context.Context, a leaseReply, asked time.Time) {
	ctx, cancel := context.WithCancelCause(ctx)
	call := &workCall{token: a.token, cancel: cancel, handover: make(chan struct{})}
	call.expiry = time.AfterFunc(m.cfg.trustFor()-time.Since(asked), func() { cancel(ErrLeaseInDoubt) })
	m.running[a.shard] = call
	lease := Lease{Shard: a.shard, Member: m.id, Token: a.token, Epoch: a.epoch, Handover: call.handover}
	go func() { m.ended <- ended{a.shard, serve(ctx, m.work, lease)} }()
}

func (m *member) logShards(what string, shards []Shard) {
	var numbers []int
	for _, s := range shards {
		numbers = append(numbers, s.Number)
	}
	if len(numbers) > 0 {
		slices.Sort(numbers)
		m.cfg.Logger.Info(what, zap.Ints("shards", numbers))
	}
}

// report logs the start and the end of an outage, and nothing in between. If
// retrying cannot help, the member leaves.
func (m *member) report(err error) {
	switch {
	case resp.Permanent(err) || m.streak.Hopeless(err, time.Now()):
		m.leave(err)
	case err != nil && !m.failing:
		m.cfg.Logger.Warn("cannot keep leases in Redis; retrying", zap.Error(err))
	case err == nil && m.failing:
		m.cfg.Logger.Info("leases are kept in Redis again")
	}
	m.failing = err != nil
}
