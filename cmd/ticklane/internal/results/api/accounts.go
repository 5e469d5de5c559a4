package api

import (
	"context"
	"maps"
	"net/http"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/ticklane/ticklane/shard"
)

const (
	// A user has at most maxOwned rules with maxMeta bytes of meta in all, so that a few cannot fill a symbol for everybody.
	maxOwned, maxMeta = 1000, 256 << 10
	// A user can make maxChanges at once and then one a second, since each leaves a mark in Redis.
	maxChanges = 5000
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

	mu sync.Mutex
	// unseen has the rules that are stored, and that the group may have yet to take in.
	unseen map[ruleKey]sentRule
}

type ruleKey struct{ symbol, id string }

type sentRule struct {
	meta int
	at   time.Time
}

// sent notes rules that have just been stored, with the sizes of their meta.
func (a *account) sent(rules map[ruleKey]int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for key, meta := range rules {
		a.unseen[key] = sentRule{meta, time.Now()}
	}
}

// onTheirWay returns the unseen rules, after it has forgotten those that were stored before a time.
func (a *account) onTheirWay(seenUpTo time.Time) map[ruleKey]sentRule {
	a.mu.Lock()
	defer a.mu.Unlock()
	maps.DeleteFunc(a.unseen, func(_ ruleKey, r sentRule) bool { return r.at.Before(seenUpTo) })
	return maps.Clone(a.unseen)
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
		a = &account{changes: rate.NewLimiter(1, maxChanges), editing: make(chan struct{}, 1), unseen: map[ruleKey]sentRule{}}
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

// sweep forgets what was stored before a time and the accounts that are idle, and reports whether any has unseen rules.
func (as *accounts) sweep(seenUpTo time.Time) (unseen bool) {
	as.mu.Lock()
	defer as.mu.Unlock()
	for owner, a := range as.all {
		if len(a.onTheirWay(seenUpTo)) > 0 {
			unseen = true
		} else if a.open == [len(connections)]int{} && a.changes.Tokens() >= maxChanges {
			delete(as.all, owner)
		}
	}
	return unseen
}

func (s *Service) sweepAccounts(ctx context.Context) {
	if s.accounts.sweep(time.Time{}) {
		if source, _, err := s.SourceOf(ctx, s.Home); err == nil {
			s.accounts.sweep(awaitGroup(ctx, source.Topic, s.Home.Group))
		}
	}
}

// awaitGroup returns a time up to which a group has taken in all that was stored, or zero if it stands still.
func awaitGroup(ctx context.Context, topic *shard.Topic, group string) time.Time {
	began := time.Now()
	if done, _ := topic.Await(ctx, group, patience); done { // what is wrong with Redis shows elsewhere
		return began
	}
	return time.Time{}
}

// change counts one against the user's rate.
func (a *account) change() error {
	if !a.changes.Allow() {
		return refuse(http.StatusTooManyRequests, "a user can change %d rules at once, and then one a second", maxChanges)
	}
	return nil
}
