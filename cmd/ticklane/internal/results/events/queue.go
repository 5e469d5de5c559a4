package events

import "slices"

// A queue is a client's next events of one kind. While it overflows, the journal's from a number on follow them.
type queue struct {
	events    []*event
	overflows bool
	from      int
}

func (q *queue) add(e *event, number int) {
	if len(q.events) < maxQueued && !q.overflows {
		q.events = append(q.events, e)
	} else if !q.overflows {
		q.overflows, q.from = true, number
	}
}

// take returns the next few, which may include some that the client does not want.
func (q *queue) take(j *journal) (events []*event, err error) {
	switch {
	case len(q.events) > 0 || !q.overflows:
		events, q.events = q.events, nil
	case q.from < j.dropped:
		err = errBehind
	default:
		rest := j.events[q.from-j.dropped:]
		events = slices.Clone(rest[:min(len(rest), maxQueued)])
		q.from, q.overflows = q.from+len(events), len(events) < len(rest)
	}
	return events, err
}
