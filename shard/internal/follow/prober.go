package follow

import (
	"maps"
	"slices"
	"time"

	"github.com/ticklane/ticklane/shard/internal/log"
	"github.com/ticklane/ticklane/shard/internal/round"
)

const (
	// Shards are polled after an eighth of the time that they have been quiet, but no sooner than minPoll.
	minPoll = time.Millisecond
	// probeEvery is how often a quiet stream is checked for what no read would show.
	probeEvery = 2 * time.Second
)

// A prober is the state machine that polls the shards which have yet to join the shared read, and probes the quiet ones.
type prober struct {
	*Follower
	backoff       round.Backoff
	polled, probe time.Time
}

// Next implements [round.Machine].
func (p *prober) Next(r *round.Round) time.Time {
	if r.Now.Before(p.backoff.Until) {
		return p.backoff.Until
	}
	periodic := !r.Now.Before(p.probe)
	if periodic {
		p.probe = round.Tick(r.Now, probeEvery)
	}
	byHead := map[string][]*Subscription{}
	for _, s := range p.subs {
		if (s.state == polling || s.state == tailing) && (s.suspect || periodic && r.Now.Sub(s.lastEntry) >= probeEvery/2) {
			byHead[s.reader.Topic.Path] = append(byHead[s.reader.Topic.Path], s)
		}
	}
	for _, path := range slices.Sorted(maps.Keys(byHead)) {
		p.send(r, byHead[path])
	}
	return round.Earliest(p.poll(r), p.probe)
}

func (p *prober) poll(r *round.Round) time.Time {
	subs := p.choose(func(s *Subscription) bool { return s.state == polling })
	if len(subs) == 0 {
		return time.Time{}
	}
	latest := slices.MaxFunc(subs, func(a, b *Subscription) int { return a.lastEntry.Compare(b.lastEntry) }).lastEntry
	if due := p.polled.Add(max(p.polled.Sub(latest)/8, minPoll, p.cfg.Linger)); r.Now.Before(due) {
		return due
	}
	p.polled = r.Now
	p.read(r, subs, 0, &p.backoff)
	return time.Time{}
}

func (p *prober) send(r *round.Round, subs []*Subscription) {
	visited, readers := visits(subs)
	for _, s := range subs {
		s.suspect = false
	}
	probe := log.Probe(readers)
	r.Send(probe, func(now time.Time) {
		succeeded := p.succeeded(probe.Outcome(), visited, &p.backoff, now)
		for i, v := range visited {
			if succeeded && v.holds() {
				v.probed(probe, i, now)
			} else if !succeeded || v.reader.Sealed(probe) {
				v.suspect = true
			}
		}
	})
}
