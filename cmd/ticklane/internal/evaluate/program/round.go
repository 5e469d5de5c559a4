package program

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/report"
)

const (
	// A round is sized to take about roundTime, so that a slow program's work is committed as it goes, and to have half of maxReplies.
	roundTime = time.Second
	firstRoom = 16
	// Replies without a key can only be counted. So they count once no more has come for quietTime, plus
	// the round's longest pause up to maxPause.
	quietTime, maxPause = 10 * time.Millisecond, time.Second
	// For waryFor after a reply that was not due, all rounds wait like that, and for waryTime.
	waryFor, waryTime = time.Minute, 250 * time.Millisecond
	// hintAfter is when a program that has yet to answer is suspected of not flushing.
	hintAfter = 3 * time.Second
	// lastWordsTime is how long a process that has failed may take to exit, which shows the cause.
	lastWordsTime = 250 * time.Millisecond
	// maxQuoted is how many characters of a line an error has.
	maxQuoted = 200

	advice = `write one reply for each call, with its "key"`
)

// A failure is why a round does not count.
type failure struct {
	error
	// at is the number of replies before it.
	at   int
	hung bool
}

func (f *failure) Unwrap() error { return f.error }

// Is makes a member retry a call that has hung in a batch of its own.
func (f *failure) Is(target error) bool { return f.hung && target == context.DeadlineExceeded }

// A round is calls whose replies count together.
type round struct {
	calls []*call
	// growing lets it take in the calls that arrive while it runs.
	growing bool

	// The rest is about the replies so far: how many, their size, the last, and whether any had no key.
	replies, bytes int
	last           line
	keyless        bool
	// busy is the time that they took, and pause the longest that one did.
	busy, pause time.Duration
}

// exchange writes the calls to the process, and reads their replies. The wait that follows replies
// without a key cannot overlap with more calls, as a surplus line would pass for a reply to those. So
// the round first takes in the calls that have arrived meanwhile, and one wait serves all shards.
func (w *worker) exchange(r *round) *failure {
	if !w.answered.Load() {
		defer time.AfterFunc(hintAfter, func() {
			w.Log.Warn("the program has yet to answer its first calls: it must write a line for each, and flush its stdout")
		}).Stop()
	}
	for r.replies < len(r.calls) {
		if f := w.ask(r); f != nil {
			return f
		}
		if r.growing && r.keyless && !r.last.followed {
			r.calls = append(r.calls, w.takeWithin(w.room-recordsOf(r.calls))...)
		}
	}
	if err := w.checkEnd(r); err != nil {
		return &failure{error: err, at: r.replies}
	}
	w.proc.keyless = r.keyless
	if r.keyless {
		w.keylessWarning.Do(func() {
			w.Log.Warn(`replies without the call's "key" can only be counted, which is slower and less safe`)
		})
	}
	w.room = int(time.Duration(recordsOf(r.calls)) * roundTime / max(r.busy, time.Millisecond))
	w.room = min(w.room, recordsOf(r.calls)*maxReplies/2/r.bytes)
	return nil
}

// ask gets a reply for each of the calls that have none.
func (w *worker) ask(r *round) *failure {
	sent := w.proc.send(r.calls[r.replies:])
	timeout := time.NewTimer(w.Timeout)
	defer timeout.Stop()
	for before := time.Now(); r.replies < len(r.calls); r.replies++ {
		c := r.calls[r.replies]
		select {
		case l, open := <-w.proc.lines:
			if !open {
				return &failure{error: w.proc.exitError(), at: r.replies}
			}
			if err := w.accept(c, l); err != nil {
				return &failure{error: err, at: r.replies}
			}
			r.last, r.keyless, r.bytes = l, r.keyless || c.reply.Key == nil, r.bytes+len(l.text)
			c.batch.replied.Add(int64(len(l.text)))
			if errors.Is(c.batch.err(), errTooLarge) {
				c.reply = reply{}
			}
		case <-timeout.C:
			return &failure{error: w.explainSilence(c), at: r.replies, hung: true}
		case <-w.ctx.Done():
			return &failure{error: errStopped}
		}
		took := time.Since(before)
		before, r.busy, r.pause = before.Add(took), r.busy+took, max(r.pause, took)
		timeout.Reset(w.Timeout)
	}
	select {
	case <-sent:
		return nil
	case <-timeout.C:
		return &failure{error: errors.New("the program replied to calls that it has not read"), at: r.replies}
	case <-w.ctx.Done():
		return &failure{error: errStopped}
	}
}

func recordsOf(calls []*call) (n int) {
	for _, c := range calls {
		n += len(c.Records)
	}
	return n
}

// accept takes a line as a call's reply.
func (w *worker) accept(c *call, l line) error {
	if l.tooLong {
		return fmt.Errorf("the program wrote a line of more than %d MiB: %s", maxLine>>20, quote(l.text))
	}
	if err := c.reply.parse(l.text); err != nil {
		return fmt.Errorf("the program wrote a line that is no reply, as %s: %s", shorten([]byte(err.Error())), quote(l.text))
	}
	if key := c.reply.Key; key != nil && *key != asText(c.Key) {
		w.outOfStep = time.Now()
		return fmt.Errorf("the program is out of step, as the reply for key %.64q was due: %s", c.Key, quote(l.text))
	}
	return nil
}

// checkEnd looks for a line after the last reply.
func (w *worker) checkEnd(r *round) error {
	pause := min(r.pause, maxPause)
	switch {
	case r.last.followed:
	case time.Since(w.outOfStep) < waryFor:
		time.Sleep(waryTime + pause)
	case r.keyless:
		time.Sleep(quietTime + pause)
	}
	if !r.last.followed && len(w.proc.lines) == 0 {
		return nil
	}
	l := w.proc.lastWords()
	if new(reply).parse(l.text) == nil {
		w.outOfStep = time.Now()
		if w.proc.keyless {
			w.Log.Error("replies without a key are out of step; if that began before these calls, which are undone, recent states may be wrong; " + advice)
		}
	}
	return fmt.Errorf("the program wrote more lines than it had calls, such as %s", quote(l.text))
}

func (w *worker) explainSilence(c *call) error {
	switch l := w.proc.lastWords(); {
	case l.text == nil:
		return fmt.Errorf("the program did not reply within %v to %s", w.Timeout, quote(c.line))
	case l.unended:
		return fmt.Errorf("the program did not end its line with a newline within %v: %s", w.Timeout, quote(l.text))
	default:
		return fmt.Errorf("the program did not reply within %v, but did once its stdin was closed, so it may not flush its stdout: %s", w.Timeout, quote(l.text))
	}
}

func quote(text []byte) string { return "`" + shorten(text) + "`" }

func shorten(text []byte) string {
	start := fmt.Sprintf("%.*s", maxQuoted, text)
	if len(start) < len(text) {
		start += "..."
	}
	return report.Text(strings.TrimSuffix(start, "\n"))
}
