package coordinator

import (
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"
	"go.uber.org/zap"
)

// Run joins the group and calls work for each shard that comes to this member.
// When ctx is cancelled it hands its shards over, waits for work and returns
// nil. While Redis is unreachable it keeps trying.
func Run(ctx context.Context, rdb redis.UniversalClient, cfg Config, work Work) error {
	cfg, err := cfg.withDefaults()
	if err != nil {
		return err
	}
	self := Member{ID: rand.Text(), Name: cfg.Name}
	return newMember(self, cfg, &redisBackend{rdb: rdb, cfg: cfg, self: self}, work).run(ctx)
}

// member is the loop that keeps one process's shards in line with assign. Only
// that loop touches its fields.
type member struct {
	self    Member
	cfg     Config
	backend backend
	work    Work

	// claims are the shards that the roster shows as ours. A claim outlasts a
	// lease in doubt, so that an outage of Redis moves nothing.
	claims  map[int]bool
	tenures map[int]*tenure
	ended   chan ended

	leaving  bool
	failure  error // the first error of Work
	renewed  time.Time
	heard    time.Time // when a heartbeat last succeeded
	waryTill time.Time
	cutOff   bool
}

func newMember(self Member, cfg Config, b backend, work Work) *member {
	return &member{
		self: self, cfg: cfg, backend: b, work: work,
		claims:  map[int]bool{},
		tenures: map[int]*tenure{},
		ended:   make(chan ended, len(cfg.Leases)),
		heard:   time.Now(),
	}
}

func (m *member) run(ctx context.Context) error {
	stop := ctx.Done()
	// Leases are renewed until the last call of Work has returned.
	ctx = context.WithoutCancel(ctx)
	bell, hangUp := m.backend.listen(ctx)
	defer hangUp()

	timer := time.NewTimer(0)
	defer timer.Stop()
	for !m.leaving || len(m.tenures) > 0 {
		select {
		case <-stop:
			stop = nil
			m.leave()
		case e := <-m.ended:
			m.reap(e)
		case <-bell:
		case <-timer.C:
		}
		for len(m.ended) > 0 {
			m.reap(<-m.ended)
		}
		timer.Reset(m.step(ctx))
	}
	return m.failure
}

func (m *member) leave() {
	m.leaving = true
	for _, t := range m.tenures {
		t.handOver()
	}
}

func (m *member) reap(e ended) {
	t := m.tenures[e.shard]
	t.doubt.Stop()
	t.cancel(nil)
	delete(m.tenures, e.shard)
	if e.err != nil && m.failure == nil {
		m.failure = e.err
		m.leave()
	}
}

// step makes one round of calls to Redis and returns the time until the next.
func (m *member) step(ctx context.Context) time.Duration {
	ctx, cancel := context.WithTimeout(ctx, m.cfg.TTL)
	defer cancel()

	renewErr := m.renew(ctx)
	roster, err := m.beat(ctx)
	waiting := false
	if err == nil {
		waiting, err = m.follow(ctx, roster)
	}
	if err == nil {
		err = renewErr
	}
	m.report(err)
	if waiting && err == nil {
		return min(eagerBeat, m.cfg.beatEvery())
	}
	return m.cfg.beatEvery()
}

func (m *member) renew(ctx context.Context) error {
	asked := time.Now()
	if asked.Sub(m.renewed) < m.cfg.renewEvery() {
		return nil
	}
	var bids []bid
	for s, t := range m.tenures {
		if m.claims[s] {
			bids = append(bids, bid{shard: s, token: t.token, renewal: true})
		}
	}
	grants, err := m.backend.hold(ctx, bids)
	var lost []int
	for _, g := range grants {
		t := m.tenures[g.shard]
		if g.refused() {
			t.cancel(ErrLeaseInDoubt)
			delete(m.claims, g.shard)
			lost = append(lost, g.shard)
			continue
		}
		t.doubt.Reset(m.cfg.trustFor() - time.Since(asked))
	}
	m.logShards("lost shards", lost)
	if err == nil {
		m.renewed = asked
	}
	return err
}

// beat tells the others of our claims and returns the live members.
func (m *member) beat(ctx context.Context) ([]Member, error) {
	if m.leaving {
		return nil, m.backend.leave(ctx)
	}
	roster, err := m.backend.beat(ctx, slices.Sorted(maps.Keys(m.claims)))
	if err != nil {
		return nil, err
	}
	// After a silence, whether ours or Redis's, the roster may lack members
	// that are as alive as we are. Give them time to show up.
	now := time.Now()
	if now.Sub(m.heard) > m.cfg.TTL/2 {
		m.waryTill = now.Add(m.cfg.TTL)
	}
	m.heard = now
	return roster, nil
}

// follow moves our shards towards the plan, and reports whether a shard that
// is due to us is still under another member's lease.
func (m *member) follow(ctx context.Context, roster []Member) (waiting bool, err error) {
	take, give := decide(m.self.ID, len(m.cfg.Leases), roster, m.claims, time.Now().Before(m.waryTill))

	var free []int
	for _, s := range give {
		if t := m.tenures[s]; t != nil {
			t.handOver()
		} else {
			free = append(free, s)
		}
	}
	if err := m.backend.release(ctx, free); err != nil {
		return false, err
	}
	for _, s := range free {
		delete(m.claims, s)
	}
	m.logShards("handed over shards", free)

	take = slices.DeleteFunc(take, func(s int) bool { return m.tenures[s] != nil })
	won, waiting, err := m.acquire(ctx, take)
	if err == nil && len(free)+len(won) > 0 {
		_, err = m.beat(ctx)
	}
	return waiting, err
}

// acquire starts Work on those of the shards whose lease it can get, and
// returns the ones that are new to this member.
func (m *member) acquire(ctx context.Context, shards []int) (won []int, refused bool, err error) {
	bids := make([]bid, len(shards))
	for i, s := range shards {
		bids[i] = bid{shard: s, token: rand.Text()}
	}
	asked := time.Now()
	grants, err := m.backend.hold(ctx, bids)
	for _, g := range grants {
		if g.refused() {
			delete(m.claims, g.shard)
			refused = true
			continue
		}
		if !m.claims[g.shard] {
			won = append(won, g.shard)
		}
		m.claims[g.shard] = true
		m.start(context.WithoutCancel(ctx), g, asked)
	}
	m.logShards("took shards", won)
	return won, refused, err
}

func (m *member) start(ctx context.Context, g grant, asked time.Time) {
	ctx, cancel := context.WithCancelCause(ctx)
	t := &tenure{token: g.token, cancel: cancel, handover: make(chan struct{})}
	t.doubt = time.AfterFunc(m.cfg.trustFor()-time.Since(asked), func() { cancel(ErrLeaseInDoubt) })
	m.tenures[g.shard] = t
	lease := Lease{Shard: g.shard, Member: m.self.ID, Token: g.token, Epoch: g.epoch, Handover: t.handover}
	go func() { m.ended <- ended{g.shard, m.work(ctx, lease)} }()
}

func (m *member) logShards(what string, shards []int) {
	if len(shards) > 0 {
		slices.Sort(shards)
		m.cfg.Logger.Info(what, zap.Ints("shards", shards))
	}
}

// report logs the start and the end of an outage, and nothing in between.
func (m *member) report(err error) {
	switch {
	case err != nil && !m.cutOff:
		m.cfg.Logger.Warn("cannot keep leases in Redis; retrying", zap.Error(err))
	case err == nil && m.cutOff:
		m.cfg.Logger.Info("leases are kept in Redis again")
	}
	m.cutOff = err != nil
}
