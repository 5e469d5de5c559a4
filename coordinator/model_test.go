package coordinator

import (
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"time"
)

// A model is Redis in memory: the scripts' logic, on a clock that can jump.
type model struct {
	mu          sync.Mutex
	ttl         time.Duration
	skew        time.Duration
	roster      map[string]listing
	leases      []modelLease
	subscribers map[string]*modelBackend
}

type listing struct {
	Member
	deadline time.Time
}

type modelLease struct {
	token, member string
	epoch         int64
	deadline      time.Time
}

func newModel(shards int, ttl time.Duration) *model {
	return &model{ttl: ttl, roster: map[string]listing{}, leases: make([]modelLease, shards), subscribers: map[string]*modelBackend{}}
}

func (r *model) locked(f func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	f()
}

func (r *model) now() time.Time { return time.Now().Add(r.skew) }

func (r *model) notify() {
	for _, b := range r.subscribers {
		select {
		case b.changed <- struct{}{}:
		default:
		}
	}
}

// A modelBackend is one member's path to a model. The model's lock guards it.
type modelBackend struct {
	*model
	id           string
	changed      chan struct{}
	subscription int

	rng       *rand.Rand
	frozenTil time.Time
	lossyTil  time.Time
	dead      bool
}

var errLost = errors.New("lost on the way")

func (r *model) connect(id string, seed uint64) *modelBackend {
	b := &modelBackend{model: r, id: id, changed: make(chan struct{}, 1), rng: rand.New(rand.NewPCG(seed, 0))}
	r.locked(b.subscribe)
	return b
}

func (b *modelBackend) subscribe() {
	if !b.dead {
		b.subscription++
		b.subscribers[b.id] = b
	}
}

// travel passes the time that a message takes one way, and tells if it arrives.
func (b *modelBackend) travel() (arrives bool) {
	var delay time.Duration
	b.locked(func() {
		worst, lossy := 5*time.Millisecond, time.Now().Before(b.lossyTil)
		if lossy {
			worst = b.ttl / 3
		}
		delay = max(0, time.Until(b.frozenTil)) + time.Duration(b.rng.Int64N(int64(worst)))
		arrives = !b.dead && (!lossy || b.rng.IntN(4) > 0)
	})
	<-time.After(delay)
	return arrives
}

// call runs a script, unless the request is lost. The reply may be lost too.
func (b *modelBackend) call(script func()) error {
	if !b.travel() {
		return errLost
	}
	b.locked(script)
	if !b.travel() {
		return errLost
	}
	return nil
}

func (b *modelBackend) beat(_ context.Context, self Member) (r beatReply, err error) {
	err = b.call(func() {
		now, size := b.now(), len(b.roster)
		before, listed := b.roster[b.id]
		r.listed, r.members = listed, append(make([]Member, 0, size+1), self)
		maps.DeleteFunc(b.roster, func(id string, l listing) bool { return id != b.id && !l.deadline.After(now) })
		if len(b.roster) < size || !listed || before.Leaving != self.Leaving || !maps.EqualFunc(before.Shards, self.Shards, slices.Equal) {
			b.notify()
		}
		b.roster[b.id] = listing{self, now.Add(b.ttl)}
		for id, l := range b.roster {
			if id != b.id {
				r.members = append(r.members, l.Member)
			}
		}
		for _, m := range r.members {
			r.subscribed = append(r.subscribed, b.subscribers[m.ID] != nil)
		}
		if r.subscribed[0] {
			r.subscription = b.subscription
		}
	})
	return r, err
}

func (b *modelBackend) remove(_ context.Context, id string) error {
	return b.call(func() {
		if _, listed := b.roster[id]; listed {
			delete(b.roster, id)
			b.notify()
		}
	})
}

func (b *modelBackend) hold(_ context.Context, requests []leaseRequest, use func(leaseReply)) error {
	if len(requests) == 0 {
		return nil
	}
	var replies []leaseReply
	err := b.call(func() {
		for _, r := range requests {
			replies = append(replies, leaseReply{r, b.answer(r)})
		}
	})
	if err != nil {
		return err
	}
	for _, reply := range replies {
		use(reply)
	}
	return nil
}

func (b *modelBackend) answer(r leaseRequest) int64 {
	l := &b.leases[r.shard.Number]
	switch {
	case l.token != "" && l.token == r.token:
	case l.token != "" && l.member != b.id && l.deadline.After(b.now()):
		return taken
	case r.renewal:
		return notHeld
	default:
		l.epoch++
	}
	l.token, l.member, l.deadline = r.token, b.id, b.now().Add(b.ttl)
	return l.epoch
}

func (b *modelBackend) release(_ context.Context, id string, shards map[string][]int) error {
	if len(shards) == 0 {
		return nil
	}
	return b.call(func() {
		for _, s := range slices.Concat(slices.Collect(maps.Values(shards))...) {
			if l := &b.leases[s]; l.member == id {
				*l = modelLease{epoch: l.epoch}
			}
		}
	})
}

func (b *modelBackend) listen(context.Context) (<-chan struct{}, func()) {
	return b.changed, func() { b.locked(func() { delete(b.subscribers, b.id) }) }
}
