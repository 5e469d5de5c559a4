package owner

import (
	"slices"
	"time"

	"github.com/ticklane/ticklane/coordinator/resp"
	"github.com/ticklane/ticklane/shard/internal/round"
	"github.com/ticklane/ticklane/shard/internal/task"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

// checkEvery is how often an owner checks, even without news, that Redis still has its last commit and no request.
const checkEvery = 2 * time.Second

// requests are an operator's.
type requests struct {
	// waiting is set if the shard may have any.
	waiting bool
	// given are those that the engine has, and that a commit to come removes.
	given map[wire.Ref]bool
}

func (q *requests) answered(refs []wire.Ref) {
	for _, ref := range refs {
		delete(q.given, ref)
		q.waiting = true // it may have more
	}
}

// check makes the calls that all of a slot's owners share. It returns when they are next due.
func (o *owner) check(r *round.Round) time.Time {
	if o.requests.waiting && o.commit.phase != sending { // or the reply could still have those that the commit removes
		o.fetchRequests(r)
	}
	if r.Now.Before(o.checkAt) {
		return o.checkAt
	}
	s := o.session
	key := func(purpose string) round.SharedKey { return round.SharedKey{Purpose: purpose, Key: o.lease.Pool} }
	if o.commit.phase != sending {
		s.AddVerify(r.Share(key("verify"), s.NewVerify, func(c *resp.Call, index int, now time.Time) { o.succeeded(s.Verified(c, index), now) }))
	}
	if o.cfg.Policy.StateTTL > 0 { // the index may have been given keys whose states have no timer yet
		o.alarm.next = min(o.alarm.next, wire.MicrosOf(r.Now.Add(o.alarm.skew)))
	}
	if o.alarm.next != wire.Never { // Redis's clock may jump, as at a failover
		r.Share(key("clock"), s.Clock, func(c *resp.Call, _ int, now time.Time) {
			if c.Err == nil {
				o.alarm.skew = c.Reply.Time().Sub(now)
			}
		})
	}
	r.Share(key("requests"), s.CountRequests, func(c *resp.Call, _ int, _ time.Time) {
		o.requests.waiting = o.requests.waiting || c.Reply.Int() > 0
	})
	o.checkAt = round.Tick(r.Now, checkEvery)
	return time.Time{}
}

func (o *owner) fetchRequests(r *round.Round) {
	call := o.session.FirstRequests()
	r.Send(call, func(now time.Time) {
		if o.succeeded(call.Err, now) {
			o.takeRequests(call)
		}
	})
}

func (o *owner) takeRequests(fetched *resp.Call) {
	found, err := task.Requests(fetched)
	if err != nil {
		o.logEnd = err
	}
	q := &o.requests
	q.waiting, found = false, slices.DeleteFunc(found, func(one wire.Request) bool { return q.given[one.Ref] })
	for _, one := range found {
		q.given[one.Ref] = true
	}
	if len(found) > 0 {
		o.engine.Answer(found...)
	}
}
