package follow

import (
	"slices"
	"time"

	"github.com/ticklane/ticklane/coordinator/resp"
	"github.com/ticklane/ticklane/shard/internal/log"
	"github.com/ticklane/ticklane/shard/internal/round"
)

// A Sink takes a stream's entries. Its methods must not wait.
type Sink interface {
	// HasRoom is asked before each read. After false, the sink has to call Resume.
	HasRoom() bool
	Push([]log.Entry)
	// OnNews is told when the slot may have a request, or have gone back.
	OnNews()
	// End is the last call. Its error is ErrSealed if all was read.
	End(error)
}

type state int

const (
	full    state = iota // waits for room in the sink
	behind               // reads a window at a time
	polling              // has caught up, and is read now and then
	tailing              // has caught up, and is in the shared read
	ended
)

// A Subscription is the state machine that reads one stream while that is behind.
type Subscription struct {
	follower *Follower
	handle   *round.Handle
	reader   *log.Reader
	sink     Sink

	state   state
	backoff round.Backoff
	// suspect is set if it is to be probed once it has caught up.
	suspect   bool
	lastEntry time.Time
}

// Follow returns a subscription that starts at its first Resume.
func (f *Follower) Follow(reader *log.Reader, sink Sink) *Subscription {
	s := &Subscription{follower: f, reader: reader, sink: sink, suspect: true}
	s.handle = f.cfg.Reads.Add(s, &f.mu, f.newsKey)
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
		s.state, s.lastEntry = behind, r.Now
	}
	if s.state != behind {
		return time.Time{}
	}
	call := s.reader.Range()
	r.Send(call, func(now time.Time) {
		if s.follower.succeeded(call.Err, []visit{{Subscription: s}}, &s.backoff, now) {
			s.receive(call.Reply, now)
		}
	})
	return time.Time{}
}

// receive passes on a read's entries.
func (s *Subscription) receive(reply resp.Reply, now time.Time) {
	entries, more, err := s.reader.Decode(reply)
	s.push(entries, now)
	switch f := s.follower; {
	case err != nil:
		s.end(err)
	case len(entries) > 0 && !s.sink.HasRoom():
		s.state = full
	case more:
		s.state = behind
		s.handle.Hurry()
	case s.state == behind:
		s.state, f.joined = polling, now
		f.prober.Wake()
	case s.suspect:
		f.prober.Wake()
	}
}

func (s *Subscription) probed(probe *resp.Call, index int, now time.Time) {
	loss, more, err := s.reader.Probed(probe, index)
	s.push(loss, now)
	if err != nil {
		s.end(err)
	} else if more && s.reader.Sealed(probe) {
		s.state, s.suspect = behind, true
		s.handle.Hurry()
	}
}

func (s *Subscription) push(entries []log.Entry, now time.Time) {
	if len(entries) > 0 {
		s.lastEntry = now
		s.sink.Push(entries)
	}
}

func (s *Subscription) end(err error) {
	s.stop()
	s.sink.End(err)
}
