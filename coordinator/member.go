package coordinator

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"
	"go.uber.org/zap"
)

// Run joins the group and calls work for each shard that comes to this member.
// When ctx is cancelled it hands its shards over, waits for work and returns
// nil; a silent Redis delays that by one TTL, at worst two or three.
//
// While Redis is unreachable Run keeps trying, once a heartbeat. It hands over
// and fails if one of its keys has the wrong type or is denied by the ACL.
func Run(ctx context.Context, rdb redis.UniversalClient, cfg Config, work Work) error {
	cfg, err := cfg.withDefaults()
	if err != nil {
		return err
	}
	id := rand.Text()
	return newMember(id, cfg, &redisBackend{rdb: rdb, cfg: cfg, id: id}, work).run(ctx)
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
	claims  map[int]bool
	tenures map[int]*tenure
	ended   chan ended

	lookout lookout
	memory  memory

	leaving bool
	failure error // the first reason to leave, other than being told to
	renewed time.Time
	cutOff  bool
}

func newMember(id string, cfg Config, b backend, work Work) *member {
	return &member{
		id: id, cfg: cfg, backend: b, work: work,
		claims:  map[int]bool{},
		tenures: map[int]*tenure{},
		ended:   make(chan ended, len(cfg.Leases)),
		memory:  memory{ttl: cfg.TTL},
	}
}

func (m *member) run(ctx context.Context) error {
	told := ctx
	// Leases are renewed until the last call of Work has returned.
	ctx = context.WithoutCancel(ctx)
	bell, hangUp := m.backend.listen(ctx)
	defer hangUp()

	timer := time.NewTimer(0)
	defer timer.Stop()
	for stop := told.Done(); ; {
		select {
		case <-stop:
			stop = nil
		case e := <-m.ended:
			m.reap(e)
		case <-bell:
		case <-timer.C:
		}
		if told.Err() != nil {
			m.leave(nil)
		}
		for len(m.ended) > 0 {
			m.reap(<-m.ended)
		}
		if m.leaving && len(m.tenures) == 0 {
			break
		}
		timer.Reset(m.step(ctx))
	}
	if err := m.dismiss(ctx, m.self()); err != nil {
		m.cfg.Logger.Warn("left without a handover; the leases will run out", zap.Error(err))
	}
	return m.failure
}

func (m *member) self() Member {
	return Member{ID: m.id, Name: m.cfg.Name, Shards: slices.Sorted(maps.Keys(m.claims)), Leaving: m.leaving}
}

func (m *member) leave(failure error) {
	m.leaving, m.failure = true, cmp.Or(m.failure, failure)
	for _, t := range m.tenures {
		t.handOver()
	}
}

func (m *member) reap(e ended) {
	t := m.tenures[e.shard]
	t.doubt.Stop()
	t.cancel(nil)
	delete(m.tenures, e.shard)
	if e.err != nil {
		m.leave(e.err)
	}
}

// step makes one round of calls to Redis and returns the time until the next.
func (m *member) step(ctx context.Context) time.Duration {
	// On a Cluster the roster may be within reach when some leases are not.
	renewErr := m.renew(ctx)
	roster, again, err := m.survey(ctx)
	if err == nil {
		err = m.follow(ctx, roster)
	}
	m.report(errors.Join(renewErr, err))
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
	var bids []bid
	for s := range m.claims {
		b := bid{shard: s, renewal: true} // without a token it only asks
		if t := m.tenures[s]; t != nil {
			b.token = t.token
		}
		bids = append(bids, b)
	}
	answers, err := m.backend.hold(ctx, bids)
	var lost []int
	for _, a := range answers {
		if a.epoch == taken {
			delete(m.claims, a.shard)
			lost = append(lost, a.shard)
		}
		switch t := m.tenures[a.shard]; {
		case t == nil:
		case a.epoch == taken || a.epoch == lapsed:
			t.cancel(ErrLeaseInDoubt)
		default:
			t.doubt.Reset(m.cfg.trustFor() - time.Since(asked))
		}
	}
	m.logShards("lost shards", lost)
	if err == nil {
		m.renewed = asked
	}
	return err
}

// survey sends a heartbeat, dismisses the dead and returns the roster to plan
// by. Unless again is the zero time, a member is suspect until then.
func (m *member) survey(ctx context.Context) (roster []Member, again time.Time, err error) {
	r, err := m.backend.beat(ctx, m.self())
	if err != nil {
		return nil, again, err
	}
	if !r.listed {
		m.renewed = time.Time{} // our leases may have gone with our entry
	}
	now := time.Now()
	living, dead, again := m.lookout.sort(r, now)
	for _, d := range dead {
		m.cfg.Logger.Info("a member's connection is gone; freeing its shards",
			zap.String("member", d.Name), zap.Ints("shards", d.Shards))
		if err := m.dismiss(ctx, d); err != nil {
			return nil, again, err
		}
	}
	return m.memory.complete(living, r.listed, now), again, nil
}

// dismiss ends a membership, ours or a dead member's. The leases go first, so
// that they are free when the others hear the bell.
func (m *member) dismiss(ctx context.Context, who Member) error {
	shards := slices.DeleteFunc(slices.Clone(who.Shards), func(s int) bool { return s < 0 || s >= len(m.cfg.Leases) })
	if err := m.backend.release(ctx, who.ID, shards); err != nil {
		return err
	}
	return m.backend.remove(ctx, who.ID)
}

// follow moves our shards towards the plan, and tells the others if any moved.
func (m *member) follow(ctx context.Context, roster []Member) error {
	take, give := decide(m.id, len(m.cfg.Leases), roster, m.claims)

	var free []int
	for _, s := range give {
		if t := m.tenures[s]; t != nil {
			t.handOver()
		} else {
			free = append(free, s)
		}
	}
	if err := m.backend.release(ctx, m.id, free); err != nil {
		return err
	}
	for _, s := range free {
		delete(m.claims, s)
	}
	m.logShards("handed over shards", free)

	won, err := m.acquire(ctx, slices.DeleteFunc(take, func(s int) bool { return m.tenures[s] != nil }))
	if err == nil && len(free)+len(won) > 0 {
		_, err = m.backend.beat(ctx, m.self())
	}
	return err
}

// acquire starts Work on those of the shards whose lease it can get, and
// returns the ones that are new to this member.
func (m *member) acquire(ctx context.Context, shards []int) (won []int, err error) {
	bids := make([]bid, len(shards))
	for i, s := range shards {
		bids[i] = bid{shard: s, token: rand.Text()}
	}
	asked := time.Now()
	answers, err := m.backend.hold(ctx, bids)
	for _, a := range answers {
		if a.epoch == taken {
			delete(m.claims, a.shard)
			continue
		}
		if !m.claims[a.shard] {
			won = append(won, a.shard)
		}
		m.claims[a.shard] = true
		m.start(ctx, a, asked)
	}
	m.logShards("took shards", won)
	return won, err
}

func (m *member) start(ctx context.Context, a answer, asked time.Time) {
	ctx, cancel := context.WithCancelCause(ctx)
	t := &tenure{token: a.token, cancel: cancel, handover: make(chan struct{})}
	t.doubt = time.AfterFunc(m.cfg.trustFor()-time.Since(asked), func() { cancel(ErrLeaseInDoubt) })
	m.tenures[a.shard] = t
	lease := Lease{Shard: a.shard, Member: m.id, Token: a.token, Epoch: a.epoch, Handover: t.handover}
	go func() { m.ended <- ended{a.shard, serve(ctx, m.work, lease)} }()
}

func (m *member) logShards(what string, shards []int) {
	if len(shards) > 0 {
		slices.Sort(shards)
		m.cfg.Logger.Info(what, zap.Ints("shards", shards))
	}
}

// report logs the start and the end of an outage, and nothing in between. If
// retrying cannot help, the member leaves.
func (m *member) report(err error) {
	switch {
	case permanent(err):
		m.leave(err)
	case err != nil && !m.cutOff:
		m.cfg.Logger.Warn("cannot keep leases in Redis; retrying", zap.Error(err))
	case err == nil && m.cutOff:
		m.cfg.Logger.Info("leases are kept in Redis again")
	}
	m.cutOff = err != nil
}
