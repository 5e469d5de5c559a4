package program

import (
	"slices"
	"sync/atomic"
	"time"

	"github.com/ticklane/ticklane/shard"
)

const (
	firstWindow, leastWindow = 16, 2
	// However quick a key has been, each record of a call may take recordTime.
	recordTime = 125 * time.Millisecond
	// A key's next call has at most growth records more than its last, so that only one which has long been quick gets large ones.
	growth = 4
	// maxSized bounds the keys whose sizes a worker remembers.
	maxSized = 100_000
)

// callTime is how long a call is meant to take, with its wait for those before it.
func (c *Config) callTime() time.Duration { return min(c.Timeout/8, 2*time.Second) }

// A window is how many calls a process may have in flight. One that answers them in
// turn gets no more than it can soon answer, since those cannot be taken back when their shard moves.
type window struct {
	size, most int
	// A call may take slack longer than the fastest.
	fastest, slack time.Duration
	// overtakes is set once a reply has come before that to an earlier call.
	overtakes bool
}

func newWindow(most int, slack time.Duration) window {
	return window{size: min(firstWindow, most), most: most, fastest: time.Hour, slack: slack}
}

// enter takes the time of a reply, and whether calls are waiting for room.
func (w *window) enter(took time.Duration, overtook, crowded bool) {
	w.fastest, w.overtakes = min(w.fastest, took), w.overtakes || overtook
	switch late := took > w.fastest+w.slack; {
	case w.overtakes:
		w.size = w.most
	case late && w.size <= leastWindow: // so the calls themselves have become slower
		w.fastest = took
	case late:
		w.size--
	case crowded:
		w.size = min(w.size+1, w.most)
	}
}

// room returns how many of the calls that wait are to be sent. It saves some up, so that a sink gets many at once.
func (w *window) room(inFlight, waiting int) int {
	free := w.size - inFlight
	if free < min(waiting, w.size/8) {
		return 0
	}
	return max(0, min(free, waiting))
}

// sizes has how many records each key's next call may have. A key begins with one.
type sizes struct {
	byKey map[string]int
	most  int
	aim   time.Duration
}

func newSizes(c *Config) sizes {
	return sizes{byKey: map[string]int{}, most: max(1, int(c.Timeout/recordTime)), aim: c.callTime()}
}

// next returns how many of a key's records to send.
func (s *sizes) next(c *call) int {
	if left := len(c.Records) - c.done; left > 1 {
		return min(left, max(1, s.byKey[c.Key]))
	}
	return 1
}

// enter takes the time of a call.
func (s *sizes) enter(c *call, took time.Duration) {
	if len(c.Records) == 1 && took < s.aim/time.Duration(s.most) { // as most are, and which says nothing new
		return
	}
	before, fitting := s.byKey[c.Key], int(s.aim*time.Duration(c.size)/max(took, time.Microsecond))
	size := min(fitting, max(before, c.size+growth), s.most)
	if size == before || before == 0 && len(c.Records) == 1 {
		return
	}
	if len(s.byKey) == maxSized {
		clear(s.byKey)
	}
	s.byKey[c.Key] = size
}

const (
	// Records that were stored within closeTime could have shared a call live too.
	closeTime = 10 * time.Millisecond
	// After so many replies without "after", a program is taken to need none.
	trustAfter = 256
)

// A spread keeps a call's records close in time for a program whose timers count from the last of them.
type spread struct {
	// off is set if the order of timers does not matter.
	off     bool
	replies atomic.Int64
	needed  atomic.Bool
}

// limit returns how many of the key's next so many records a call may have.
func (s *spread) limit(c *call, size int) int {
	if s.off || size == 1 || !s.needed.Load() && s.replies.Load() >= trustAfter {
		return size
	}
	return closeTogether(c.Records[c.done : c.done+size])
}

func closeTogether(records []*shard.Record) int {
	if i := slices.IndexFunc(records, func(r *shard.Record) bool { return r.Time().Sub(records[0].Time()) >= closeTime }); i >= 0 {
		return i
	}
	return len(records)
}

// allows reports whether a reply is to count. If it is the first to show the need, its call may have to be made again in parts.
func (s *spread) allows(c *call, r *reply) bool {
	if s.off || r.failure() != nil || !slices.ContainsFunc(r.Timers, func(t timer) bool { return t.After != nil }) {
		s.replies.Add(1)
		return true
	}
	s.needed.Store(true)
	return closeTogether(c.present().Records) == c.size
}
