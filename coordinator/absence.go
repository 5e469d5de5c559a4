package coordinator

import (
	"slices"
	"time"
)

// secondLook is how long a member whose subscription has vanished gets to
// subscribe again before it is taken for dead.
const secondLook = 100 * time.Millisecond

// A lookout spots members that are on the roster but dead. It judges only those
// that it has seen subscribed during its own present subscription, so what cuts
// everyone off, like a restart of Redis, condemns nobody.
type lookout struct {
	link int
	// vanished holds when each such member was first missed, or the zero time.
	vanished map[string]time.Time
}

// sort splits a roll into the living and the dead. Unless again is the zero
// time, another roll is needed then.
func (l *lookout) sort(r roll, now time.Time) (living, dead []Member, again time.Time) {
	known := l.vanished
	if r.link != l.link {
		known = nil
	}
	l.link, l.vanished = r.link, make(map[string]time.Time, len(r.members))
	if r.link == 0 {
		return r.members, nil, again
	}
	living = make([]Member, 0, len(r.members))
	for i, m := range r.members {
		since, seen := known[m.ID]
		if since.IsZero() {
			since = now
		}
		switch due := since.Add(secondLook); {
		case r.subscribed[i]:
			l.vanished[m.ID] = time.Time{}
		case seen && now.Before(due):
			l.vanished[m.ID] = since
			if again.IsZero() || due.Before(again) {
				again = due
			}
		case seen:
			dead = append(dead, m)
			continue
		}
		living = append(living, m)
	}
	return living, dead, again
}

// A memory stands in for members that are off the roster but may be alive.
// After an outage, or when Redis has lost the roster, the first member to come
// back finds itself alone, and would otherwise take every shard.
type memory struct {
	ttl     time.Duration
	heard   time.Time
	last    []Member
	awaited []Member
	until   time.Time
}

// complete adds to the living those who went missing in such a break, for one
// TTL. They count as leaving: they keep their shards and are given no more.
func (m *memory) complete(living []Member, listed bool, now time.Time) []Member {
	if !listed || now.Sub(m.heard) > m.ttl/2 {
		m.awaited, m.until = slices.Clone(m.last), now.Add(m.ttl)
	}
	m.awaited = slices.DeleteFunc(m.awaited, func(a Member) bool {
		return now.After(m.until) || slices.ContainsFunc(living, func(l Member) bool { return l.ID == a.ID })
	})
	for i := range m.awaited {
		m.awaited[i].Leaving = true
	}
	m.heard, m.last = now, slices.Concat(living, m.awaited)
	return m.last
}
