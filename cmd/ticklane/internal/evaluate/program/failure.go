package program

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/report"
)

const (
	// lastWordsTime is how long a process that has failed may take to exit, which shows the cause.
	lastWordsTime = 250 * time.Millisecond
	// maxQuoted is how many characters of a line an error has.
	maxQuoted = 200
)

// A silence is a call that has hung. It makes a member retry that in a batch of its own.
type silence struct{ error }

func (silence) Is(target error) bool { return target == context.DeadlineExceeded }

func (w *worker) succeed(c *call) {
	if w == w.spare {
		w.hanging.passed(c.present())
	}
	w.proc.used = true
	w.replied.add(w.seed, asText(c.Key))
	w.answered.Store(true)
	w.breaker.earn(c.size)
}

// fail ends a process that has calls in flight, and decides what becomes of those.
func (w *worker) fail(cause error) {
	proc, calls := w.proc, w.land()
	w.proc, w.trying = nil, false
	if read := proc.end(); !read {
		w.failAll(calls, w.failedToRead(proc, cause))
		return
	}
	w.Log.Error("the program has failed, and is started again", zap.Error(cause), zap.String("at_key", calls[0].Key), zap.Int("calls", len(calls)))
	hung := errors.As(cause, new(silence))
	if hung {
		delete(w.sizes.byKey, calls[0].Key)
	}
	switch {
	case len(calls) > 1 && hung:
		w.setApart(calls[0])
		w.queue = append(calls[1:], w.queue...)
	case len(calls) > 1: // the first need not be the cause, so the later ones are halved too
		middle := (len(calls) + 1) / 2
		w.trials = slices.Insert(w.trials, 0, calls[:1], calls[1:middle], calls[middle:])
	case proc.used && !hung: // an earlier call may be the cause
		w.trials = slices.Insert(w.trials, 0, calls)
	default:
		w.blame(calls[0], cause, hung)
	}
}

func (w *worker) failedToRead(proc *process, cause error) error {
	err := fmt.Errorf("before it had read a call, %w", cause)
	if w == w.spare { // perhaps only one copy can run
		w.noSpare.Store(true)
	}
	if !w.answered.Load() && (proc.exitedItself() || w.GiveUp) {
		w.abort(err)
	}
	return err
}

// failAll finishes some calls and all that wait, after a failure that is no record's fault.
func (w *worker) failAll(calls []*call, err error) {
	failBatches(slices.Concat(append(w.trials, calls, w.queue)...), err)
	w.trials, w.queue = nil, nil
}

// setApart has a call that has hung tried alone, in the spare process if that can be.
func (w *worker) setApart(c *call) {
	if w == w.spare || !w.answered.Load() || w.noSpare.Load() {
		w.trials = slices.Insert(w.trials, 0, []*call{c})
		return
	}
	w.hanging.add(c.present())
	w.spare.enqueue(c)
}

// blame fails a call that has failed alone, unless it seems that any call would.
func (w *worker) blame(c *call, cause error, hung bool) {
	if c.present().Records[0].Attempt() == 1 && !w.breaker.spend(time.Now()) {
		err := fmt.Errorf("every call fails, so the records wait: %w", cause)
		if w.GiveUp && w.breaker.hopeless() {
			w.abort(err)
		}
		w.failAll([]*call{c}, err)
		return
	}
	if hung {
		w.hanging.add(c.present())
	}
	c.finish(cause)
}

// unasked deals with a process that writes or ends while it has no call.
func (w *worker) unasked(l line, open bool) {
	proc := w.proc
	if open {
		w.checkSurplus(l)
		w.Log.Error("the program wrote a line when it had no call, and is started again", zap.String("line", shorten(l.text)))
	} else {
		w.reportEnd(proc)
	}
	proc.end()
	w.proc = nil
}

// reportEnd tells of a process that has ended between calls. One that ends before any was answered ends the member.
func (w *worker) reportEnd(proc *process) {
	err := proc.exitError()
	if !w.answered.Load() && !proc.used && proc.exitedItself() {
		w.abort(fmt.Errorf("before its first call, %w", err))
		return
	}
	w.Log.Warn("the program has ended between calls, and is started again", zap.Error(err))
}

// checkSurplus ends the run at a second reply to a call, since such a one may have passed for that to its key's next call.
func (w *worker) checkSurplus(l line) {
	if r, err := l.reply(); err == nil && w.proc.used && w.replied.has(w.seed, *r.Key) {
		w.abort(fmt.Errorf("the program wrote a reply too many, after the others had counted: %s\n"+
			"that key's recent state and outputs may be wrong, so check them; write one reply for each call", quote(l.text)))
	}
}

func (w *worker) explainSilence(c *call) error {
	l := w.proc.lastWords()
	switch r, err := l.reply(); {
	case l.unended:
		return fmt.Errorf("the program did not end its line with a newline within %v: %s", w.Timeout, quote(l.text))
	case err == nil && *r.Key == asText(c.Key):
		return fmt.Errorf("the program did not reply within %v, but did once its stdin was closed, so it may not flush its stdout: %s", w.Timeout, quote(l.text))
	}
	e := encoder{market: w.Market}
	return fmt.Errorf("the program did not reply within %v to %s", w.Timeout, quote(e.line(c.present(), false)))
}

func quote(text []byte) string { return "`" + shorten(text) + "`" }

func shorten(text []byte) string {
	return report.Text(strings.TrimSuffix(report.Cut(string(text), maxQuoted), "\n"))
}
