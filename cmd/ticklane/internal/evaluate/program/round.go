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
	// A round is sized to take about roundTime, so that a slow program's work is committed as it goes.
	roundTime = time.Second
	firstRoom = 1000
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

// exchange writes the calls to the process, and reads their replies.
func (w *worker) exchange(round []*call) *failure {
	proc := w.proc
	sent := proc.send(round)
	if !w.answered.Load() {
		defer time.AfterFunc(hintAfter, func() {
			w.Log.Warn("the program has yet to answer its first calls: it must write a line for each, and flush its stdout")
		}).Stop()
	}
	timeout := time.NewTimer(w.Timeout)
	defer timeout.Stop()
	var l line
	began := time.Now()
	open, keyless, pause, last := false, false, time.Duration(0), began
	for i, c := range round {
		select {
		case l, open = <-proc.lines:
			if !open {
				return &failure{error: proc.exitError(), at: i}
			}
			if err := w.accept(c, l); err != nil {
				return &failure{error: err, at: i}
			}
		case <-timeout.C:
			return &failure{error: w.explainSilence(c), at: i, hung: true}
		case <-w.ctx.Done():
			return &failure{error: errStopped}
		}
		now := time.Now()
		keyless, pause, last = keyless || c.reply.Key == nil, max(pause, now.Sub(last)), now
		timeout.Reset(w.Timeout)
	}
	select {
	case <-sent:
	case <-timeout.C:
		return &failure{error: errors.New("the program replied to calls that it has not read"), at: len(round)}
	case <-w.ctx.Done():
		return &failure{error: errStopped}
	}
	if err := w.checkEnd(l, keyless, pause); err != nil {
		return &failure{error: err, at: len(round)}
	}
	if proc.keyless = keyless; keyless {
		w.keylessWarning.Do(func() {
			w.Log.Warn(`replies without the call's "key" can only be counted, which is slower and less safe`)
		})
	}
	w.room = int(time.Duration(recordsOf(round)) * roundTime / max(last.Sub(began), time.Millisecond))
	return nil
}

func recordsOf(round []*call) (n int) {
	for _, c := range round {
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
		return fmt.Errorf("the program wrote a line that is no reply, as %w: %s", err, quote(l.text))
	}
	if key := c.reply.Key; key != nil && *key != asText(c.Key) {
		w.outOfStep = time.Now()
		return fmt.Errorf("the program is out of step, as the reply for key %.64q was due: %s", c.Key, quote(l.text))
	}
	return nil
}

// checkEnd looks for a line after the last reply.
func (w *worker) checkEnd(last line, keyless bool, pause time.Duration) error {
	switch pause = min(pause, maxPause); {
	case last.followed:
	case time.Since(w.outOfStep) < waryFor:
		time.Sleep(waryTime + pause)
	case keyless:
		time.Sleep(quietTime + pause)
	}
	if !last.followed && len(w.proc.lines) == 0 {
		return nil
	}
	l := w.proc.lastWords()
	if new(reply).parse(l.text) == nil {
		if w.outOfStep = time.Now(); w.proc.keyless {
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
