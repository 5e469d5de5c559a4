package engine

import (
	"errors"
	"fmt"
	"time"
)

// A record that kills the process can leave no failure behind. So once owners
// have died without progress, the next one searches for it: it commits after
// each window of records, and after each further death the window is narrower.
// At a window of one, a call is announced in a commit and runs alone, and a
// record that is found announced too often is not run again.
const (
	searchAfter = 2 // deaths
	narrowing   = 32
	// An owner that follows a death commits after warySteps, so firstWindow times narrowing covers all that it can have run.
	warySteps   = 1 << 15
	firstWindow = warySteps / narrowing
	aloneAfter  = searchAfter + 2 // deaths, by which the window is one
	maxCrashes  = 2
)

// ErrFatalRecord is the cause of a record that the search has found.
var ErrFatalRecord = errors.New("the process died again and again while it handled this record alone")

type search struct {
	// window is 0 unless there is a search, which ends after left more records.
	window, left int
	// taken counts the records since the last commit, and cut those in the last Cut.
	taken, cut int
}

// newSearch returns what so many deaths call for, with this many records to go.
func newSearch(deaths, records int) search {
	if deaths < searchAfter || records == 0 {
		return search{}
	}
	window := firstWindow
	for range min(deaths, aloneAfter) - searchAfter {
		window /= narrowing
	}
	return search{window: window, left: min(records, window*narrowing)}
}

func (s search) String() string {
	return fmt.Sprintf("searching for a record that kills the process, %d at a time", s.window)
}

func (s search) windowFull() bool { return s.window > 0 && s.taken >= s.window }

// onCut ends the search if the Cut has the last of its records.
func (s *search) onCut(running bool) {
	s.cut = s.taken
	if s.cut >= s.left && !running {
		s.window = 0
	}
}

func (s *search) onCommit() { s.taken, s.left = s.taken-s.cut, s.left-s.cut }

// runAlone is run for a suspect. It is the only one in the whole process, so
// that the records of other shards are not blamed for a death.
func (e *engine[S]) runAlone(w *worker[S]) {
	s := e.cfg.Scheduler
	w.unwatched = true
	e.mu.Unlock()
	release, err := e.cfg.Alone.Acquire(w.ctx, s)
	e.mu.Lock()
	if err != nil {
		return
	}
	defer release()
	if w.abandoned {
		return
	}

	e.parkPart(w.parts[0])
	p := w.parts[0].cell.queue[0]
	p.Crashes++
	e.touch(p)
	e.awaitCommit()

	w.unwatched = false
	defer s.AfterFunc(patience, release)()
	e.run(w)
	e.awaitCommit()
}

// awaitCommit returns when all that has happened so far is committed.
func (e *engine[S]) awaitCommit() {
	u := &e.pending
	e.needCommit()
	for cut := u.cuts + 1; u.commits < cut && u.steps+int(u.cuts-u.commits) > 0 && !e.closed; {
		e.changed.Wait(e.ctx, e.cfg.Scheduler, &e.mu)
	}
}

// fatal reports whether p has killed too many owners. An announced call also
// stays unended when a lease lapses, so only as many count as there were deaths.
func (p *parked[S]) fatal(deaths int) bool {
	if p.Reason != ErrFatalRecord.Error() {
		p.Crashes = min(p.Crashes, max(0, deaths-aloneAfter))
	}
	return p.Crashes >= maxCrashes
}

// giveUp makes a fatal record dead. If it is held, it is tried again only on request.
func (e *engine[S]) giveUp(p *parked[S], now time.Time) {
	if p.Reason != ErrFatalRecord.Error() {
		p.Fail(ErrFatalRecord, now)
		p.Crashes = maxCrashes
		e.touch(p)
	}
	if e.policy.Skip {
		e.skip(p)
	} else {
		e.hold(p)
	}
}
