package round

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/ticklane/ticklane/coordinator/resp"
	"github.com/ticklane/ticklane/shard/internal/sched"
)

// A Loop is a [resp.Client] too. The calls of any number of goroutines then
// share its rounds, and so a connection to each master.

// Master implements [resp.Client].
func (l *Loop) Master(key string) string { return l.client.Master(key) }

// Exchange implements [resp.Client]. Calls that may wait in Redis go on their own.
func (l *Loop) Exchange(ctx context.Context, calls ...*resp.Call) {
	if slices.ContainsFunc(calls, func(c *resp.Call) bool { return c.Block > 0 }) {
		l.client.Exchange(ctx, calls...)
		return
	}
	var requests []*request
	byMaster := map[string]*request{}
	for _, c := range calls {
		name := l.Master(c.Keys[0])
		if byMaster[name] == nil {
			byMaster[name] = &request{done: make(chan struct{})}
			requests = append(requests, byMaster[name])
		}
		q := byMaster[name]
		q.calls, q.copies = append(q.calls, c), append(q.copies, *c)
	}
	for _, q := range requests {
		h := l.Add(q, q, q.calls[0].Keys[0])
		defer h.Stop()
		if ctx.Err() == nil {
			h.Hurry()
		}
	}
	for _, q := range requests {
		l.scheduler.Wait(q.done, ctx.Done(), l.ctx.Done())
		for i, c := range q.calls {
			if sched.Closed(q.done) {
				c.Reply, c.Cut, c.Err = q.copies[i].Reply, q.copies[i].Cut, q.copies[i].Err
			} else {
				c.Err = cmp.Or(ctx.Err(), resp.ErrClosed)
			}
		}
	}
}

// A request sends copies of its calls, since their caller may give up meanwhile.
type request struct {
	sync.Mutex
	calls    []*resp.Call
	copies   []resp.Call
	answered int
	done     chan struct{}
}

func (q *request) Next(r *Round) time.Time {
	for i := q.answered; i < len(q.copies); i++ {
		r.Send(&q.copies[i], func(time.Time) {
			q.answered++
			if q.answered == len(q.copies) {
				close(q.done)
			}
		})
		q.copies[i].Repeated = false // its caller may not try again
	}
	return time.Time{}
}
