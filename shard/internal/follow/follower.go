// Package follow reads the streams of a member's shards over a few connections.
//
// A shard that is behind is read a window at a time, in the rounds of a loop. Those of
// a slot that have caught up share one blocking XREAD, which the slot's news end too.
package follow

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/ticklane/ticklane/coordinator/resp"
	"github.com/ticklane/ticklane/shard/internal/log"
	"github.com/ticklane/ticklane/shard/internal/round"
	"github.com/ticklane/ticklane/shard/internal/topology"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

// The shared read blocks for as long as it has had all shards, within these bounds. One that joins meanwhile is polled.
const minBlock, maxBlock = 20 * time.Millisecond, 2 * time.Second

// Config is what a member gives its followers.
type Config struct {
	// Reads has the calls that do not block. The others go to Client, Linger apart.
	Reads   *round.Loop
	Client  resp.Client
	Linger  time.Duration
	Retrier *round.Retrier
}

// A Follower reads in one slot, for a topic and its outputs. It is the state machine of the shared read.
type Follower struct {
	cfg     Config
	newsKey string
	// onNews is told when the slot may have changed. It must not wait.
	onNews func()
	waits  *round.Loop

	mu           sync.Mutex // guards the subscriptions and the prober too
	tail, prober *round.Handle
	subs         []*Subscription
	news         string
	joined       time.Time
	backoff      round.Backoff
}

// New returns a follower that has begun to wait for news.
func New(cfg Config, slot topology.Slot, onNews func()) *Follower {
	f := &Follower{cfg: cfg, newsKey: slot.NewsKey(), onNews: onNews, news: "0-0", joined: cfg.Retrier.Scheduler.Now()}
	f.waits = round.NewLoop(cfg.Client, cfg.Retrier.Scheduler, cfg.Linger)
	f.tail, f.prober = f.waits.Add(f, &f.mu, f.newsKey), cfg.Reads.Add(&prober{Follower: f}, &f.mu, f.newsKey)
	f.tail.Wake()
	return f
}

// Close waits for the blocked read, so it comes after the client's.
func (f *Follower) Close() {
	f.prober.Stop()
	f.waits.Close(context.Background())
}

// Next makes the shared read.
func (f *Follower) Next(r *round.Round) time.Time {
	if r.Now.Before(f.backoff.Until) {
		return f.backoff.Until
	}
	subs := f.choose(func(s *Subscription) bool { return s.state == polling || s.state == tailing })
	for _, s := range subs {
		s.state = tailing
	}
	if len(subs) < len(f.subs) { // the others may join at any moment
		f.joined = r.Now
	}
	f.read(r, subs, min(max(r.Now.Sub(f.joined), minBlock), maxBlock), &f.backoff)
	return time.Time{}
}

func (f *Follower) choose(wanted func(*Subscription) bool) []*Subscription {
	return slices.DeleteFunc(slices.Clone(f.subs), func(s *Subscription) bool { return !wanted(s) })
}

// A visit is a subscription as it was when a call was made for it.
type visit struct {
	*Subscription
	at wire.Position
}

func visits(subs []*Subscription) (all []visit, readers []*log.Reader) {
	all, readers = make([]visit, len(subs)), make([]*log.Reader, len(subs))
	for i, s := range subs {
		all[i], readers[i] = visit{s, s.reader.At}, s.reader
	}
	return all, readers
}

// holds reports whether the reply is still of use: no other has moved the reader meanwhile.
func (v visit) holds() bool { return (v.state == polling || v.state == tailing) && v.reader.At == v.at }

// read asks for the next entries of some subscriptions that have caught up, and for the news.
func (f *Follower) read(r *round.Round, subs []*Subscription, block time.Duration, backoff *round.Backoff) {
	visited, readers := visits(subs)
	tail := log.NewTail(readers, f.newsKey, f.news)
	var waited error
	if block > 0 {
		wait := tail.Wait(block)
		r.Send(wait, func(time.Time) { waited = wait.Err })
	}
	r.Send(tail.Call, func(now time.Time) {
		if !f.succeeded(cmp.Or(waited, tail.Err), visited, backoff, now) {
			return
		}
		news := tail.Each(func(i int, reply resp.Reply) {
			if visited[i].holds() {
				visited[i].receive(reply, now)
			}
		})
		if news != "" && news != f.news {
			f.news = news
			f.suspect()
		}
	})
}

// succeeded enters the outcome of a call for some subscriptions. After a failure, the server may be another.
func (f *Follower) succeeded(err error, visited []visit, backoff *round.Backoff, now time.Time) bool {
	if err == nil {
		*backoff = round.Backoff{}
		return true
	}
	again := f.cfg.Retrier.Again(backoff, err, now)
	for _, v := range visited {
		v.reader.Failed(err)
		if !again && v.state != ended {
			v.end(err)
		}
	}
	if !again {
		backoff.Fail(now)
	}
	f.news = "0-0" // so the next read that succeeds has news
	return false
}

// suspect has everyone look at what may have changed in the slot.
func (f *Follower) suspect() {
	for _, s := range f.subs {
		s.suspect = true
		s.sink.OnNews()
	}
	f.prober.Wake()
	f.onNews()
}
