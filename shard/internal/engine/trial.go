package engine

import (
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/ticklane/ticklane/shard/internal/wire"
)

// A record that kills the process can leave no failure behind. So when a lane
// has changed hands repeatedly without progress, its next calls are trials:
// each is announced in a commit and runs alone, and one that is found
// announced too often is not run again.
const (
	maxTrials = 2
	// carefulTime is the handler time for which every call is a trial. It
	// covers all that the earlier owners can have done before a first commit.
	carefulTime = 2 * time.Second
	// A trial counts as at least minTrial, so they end within one full ledger.
	minTrial = carefulTime / maxSteps
)

// ErrFatalRecord is the cause of a record that was singled out by trials.
var ErrFatalRecord = errors.New("the process died again and again while it handled this record alone")

// dock admits one trial at a time in the whole process, so that the records of
// other lanes are not blamed for its death.
var dock = make(chan struct{}, 1)

// try is run for a trial.
func (e *Engine[S]) try(w *worker[S]) {
	w.unwatched = true
	e.mu.Unlock()
	leave := func() {}
	select {
	case dock <- struct{}{}:
		leave = sync.OnceFunc(func() { <-dock })
	case <-w.ctx.Done():
	}
	defer leave()
	e.mu.Lock()
	if w.abandoned {
		return
	}

	p := e.parkRunning(w)
	p.Trials++
	e.touch(p)
	e.onTrial = append(e.onTrial, p.ID)
	e.awaitCommit()

	w.unwatched = false
	defer time.AfterFunc(patience, leave).Stop()
	start := time.Now()
	e.run(w)
	e.careful -= max(time.Since(start), minTrial)
	if e.awaitCommit(); !e.closed {
		e.onTrial = slices.DeleteFunc(e.onTrial, func(id wire.ID) bool { return id == p.ID })
	}
}

// OnTrial returns the records whose trial may be announced in Redis without its
// end. To the next owner they look as if they had killed this process.
func (e *Engine[S]) OnTrial() []wire.ID {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.Clone(e.onTrial)
}

// awaitCommit returns when all that has happened so far is committed.
func (e *Engine[S]) awaitCommit() {
	e.ripen()
	for cut := e.cuts + 1; e.commits < cut && e.steps+int(e.cuts-e.commits) > 0 && !e.closed; {
		e.changed.Wait()
	}
}

// convict makes p dead. If it is held, it is tried again only on request.
func (e *Engine[S]) convict(p *parked[S]) {
	if p.Reason != ErrFatalRecord.Error() {
		p.Fail(ErrFatalRecord)
		p.Trials = maxTrials
		e.touch(p)
	}
	if e.Skip {
		e.skip(p)
	} else {
		e.hold(p)
	}
}
