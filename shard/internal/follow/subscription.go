package follow

import (
	"errors"
	"slices"
	"time"

	"github.com/ticklane/ticklane/shard/internal/round"
	"github.com/ticklane/ticklane/shard/internal/store"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

const (
	// A shard is polled after an eighth of the time that it has been quiet, within these bounds.
	minPoll, maxPoll = time.Millisecond, 500 * time.Millisecond
	// probeEvery is how often a quiet log is checked for what no read would show.
	probeEvery = 2 * time.Second
)

// A Sink takes a log's entries. Its methods must not wait.
type Sink interface {
	// HasRoom is asked before each read. After false, the sink has to call Resume.
	HasRoom() bool
	Push([]store.Entry)
	// End is the last call. Its error is ErrSealed if all was read.
	End(error)
}

type state int

const (
	behind  state = iota // reads a window at a time
	polling              // has caught up, and reads now and then, or when an append is announced
	tailing              // has caught up, and is in the shared read
	full                 // waits for room in the sink
	probing              // has met the seal, and checks that nothing is missing before it
	ended
)

// A Subscription is the state machine that reads one log.
type Subscription struct {
	follower *Follower
	handle   *round.Handle
	reader   *store.Reader
	sink     Sink

	state    state
	backoff  round.Backoff
	tailedAt wire.Position
	// announced is set by news of an append, and reliable while those bring all entries.
	announced, reliable bool
	lastEntry           time.Time
	pollAt, probeAt     time.Time
}

// Follow returns a subscription that starts at its first Resume.
func (f *Follower) Follow(reader *store.Reader, sink Sink) *Subscription {
	s := &Subscription{follower: f, reader: reader, sink: sink, state: full}
	s.handle = f.reads.Add(s, &f.mu, reader.Key())
	f.mu.Lock()
	defer f.mu.Unlock()
	f.subs = append(f.subs, s)
	return s
}

// Resume says that the sink has room. It may be called under any lock.
func (s *Subscription) Resume() { s.handle.Hurry() }

// Stop ends the subscription.
func (s *Subscription) Stop() {
	s.follower.mu.Lock()
	defer s.follower.mu.Unlock()
	s.stop()
}

func (s *Subscription) stop() {
	s.state, s.follower.subs = ended, slices.DeleteFunc(s.follower.subs, func(other *Subscription) bool { return other == s })
	s.handle.Stop()
}

// Next implements [round.Machine].
func (s *Subscription) Next(r *round.Round) time.Time {
	if r.Now.Before(s.backoff.Until) {
		return s.backoff.Until
	}
	if s.state == full && s.sink.HasRoom() {
		s.state, s.lastEntry, s.probeAt = behind, r.Now, round.Tick(r.Now, probeEvery)
	}
	switch {
	case s.state == full:
	case s.state == behind:
		s.read(r, s.reader.Range())
	case s.state == probing || !r.Now.Before(s.probeAt):
		s.probe(r)
	case s.state == tailing:
		return s.probeAt
	case s.announced || !r.Now.Before(s.pollAt):
		s.read(r, s.reader.Next())
	default:
		return round.Earliest(s.pollAt, s.probeAt)
	}
	return time.Time{}
}

func (s *Subscription) read(r *round.Round, call *store.Call) {
	announced, windowed := s.announced, s.state == behind
	s.announced = false
	s.send(r, call, func(now time.Time) {
		found := s.receive(call.Reply, now)
		if found {
			s.reliable = announced
		}
		switch pause := max(now.Sub(s.lastEntry)/8, minPoll); {
		case windowed && !found: // what follows may lie past the window
			s.pollAt = now
		case s.reliable || pause >= maxPoll:
			s.pollAt = round.Tick(now, maxPoll)
		default:
			s.pollAt = now.Add(pause)
		}
	})
}

func (s *Subscription) probe(r *round.Round) {
	call := s.reader.Probe()
	s.send(r, call, func(now time.Time) {
		loss, more, err := s.reader.Probed(call)
		s.probeAt = round.Tick(now, probeEvery)
		s.push(loss, now)
		if err != nil {
			s.end(err)
		} else if more || s.state == probing { // a window would not find it after a gap
			s.state, s.pollAt = polling, now
			s.follower.join(now)
		}
	})
}

// send calls done if the call succeeds, and no other has moved the reader meanwhile.
func (s *Subscription) send(r *round.Round, call *store.Call, done func(now time.Time)) {
	at := s.reader.At
	r.Send(call, func(now time.Time) {
		s.reader.Failed(call.Err)
		switch err := call.Outcome(); {
		case s.follower.retrier.Again(&s.backoff, err, now):
		case err != nil:
			s.end(err)
		case s.reader.At == at:
			done(now)
		}
	})
}

// receive passes on a read's entries, and reports whether it had any.
func (s *Subscription) receive(reply store.Reply, now time.Time) bool {
	entries, more, err := s.reader.Decode(reply)
	s.push(entries, now)
	switch {
	case errors.Is(err, store.ErrSealed):
		s.state = probing
	case err != nil:
		s.end(err)
	case len(entries) > 0 && !s.sink.HasRoom():
		s.state = full
		return true
	case more:
		s.state = behind
	case s.state == behind:
		s.state = polling
		s.follower.join(now)
		fallthrough
	default:
		return len(entries) > 0
	}
	s.handle.Hurry()
	return len(entries) > 0
}

func (s *Subscription) push(entries []store.Entry, now time.Time) {
	if len(entries) > 0 {
		s.lastEntry, s.probeAt = now, round.Tick(now.Add(probeEvery/2), probeEvery)
		s.sink.Push(entries)
	}
}

func (s *Subscription) leaveTail() {
	if s.state == tailing {
		s.state = polling
		s.handle.Wake()
	}
}

func (s *Subscription) end(err error) {
	s.stop()
	s.sink.End(err)
}
