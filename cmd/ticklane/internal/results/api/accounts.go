package api

import (
	"context"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/ticklane/ticklane/shard"
)

const (
	// A user has at most maxOwned rules, and can make maxChanges at once and then one a second, since each leaves a mark in Redis.
	maxOwned, maxChanges = 1000, 5000
	// A group that stands still for patience is not waited for.
	patience   = 500 * time.Millisecond
	sweepEvery = 10 * time.Second
)

// A kind is one of a user's connections.
type kind int

const (
	requests kind = iota
	streams
)

var connections = [...]struct {
	most int
	noun string
}{requests: {32, "requests in flight"}, streams: {20, "streams of events"}}

// An account is what a user has used of this process.
type account struct {
	// open is guarded by the mutex of the accounts.
	open    [len(connections)]int
	changes *rate.Limiter
	// editing holds a token while a request changes rules.
	editing chan struct{}
	// sent counts the new rules that were stored, and seen those of them that the group is known to have taken in.
	sent, seen atomic.Int64
}

func (a *account) idle() bool {
	return a.open == [len(connections)]int{} && a.sent.Load() == a.seen.Load() && a.changes.Tokens() >= maxChanges
}

// accounts has those that are not idle, by owner.
type accounts struct {
	mu  sync.Mutex
	all map[string]*account
}

// enter gives the request of a user its account, until leave is called.
func (as *accounts) enter(r *request, k kind) (leave func(), err error) {
	if r.role != user {
		return func() {}, nil
	}
	as.mu.Lock()
	defer as.mu.Unlock()
	a := as.all[r.owner]
	if a == nil {
		a = &account{changes: rate.NewLimiter(1, maxChanges), editing: make(chan struct{}, 1)}
		as.all[r.owner] = a
	}
	if limit := connections[k]; a.open[k] == limit.most {
		return nil, refuse(http.StatusTooManyRequests, "this user has %d %s already", limit.most, limit.noun)
	}
	a.open[k]++
	r.account = a
	return func() {
		as.mu.Lock()
		defer as.mu.Unlock()
		a.open[k]--
	}, nil
}

// sweep forgets the idle accounts, and returns how many rules each of the others has sent, if the group may have yet to see some.
func (as *accounts) sweep() map[*account]int64 {
	as.mu.Lock()
	defer as.mu.Unlock()
	unseen := map[*account]int64{}
	for owner, a := range as.all {
		if sent := a.sent.Load(); a.idle() {
			delete(as.all, owner)
		} else if sent > a.seen.Load() {
			unseen[a] = sent
		}
	}
	return unseen
}

func (s *Service) sweepAccounts(ctx context.Context) {
	if sent := s.accounts.sweep(); len(sent) > 0 {
		if source, err := s.SourceOf(ctx, s.Home); err == nil {
			settle(ctx, source.Topic, s.Home.Group, sent)
		}
	}
}

// settle waits for a group to take in what is stored, and then notes that it has seen so many rules of some accounts.
func settle(ctx context.Context, topic *shard.Topic, group string, sent map[*account]int64) {
	if done, _ := topic.Await(ctx, group, patience); done { // or they count as unseen
		for a, n := range sent {
			a.seen.Store(n)
		}
	}
}

// change counts one against the user's rate.
func (a *account) change() error {
	if !a.changes.Allow() {
		return refuse(http.StatusTooManyRequests, "a user can change %d rules at once, and then one a second", maxChanges)
	}
	return nil
}
