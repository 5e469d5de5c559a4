package notify

import (
	"context"
	"errors"
	"sync"
	"time"
)

const (
	// A closed gate stays so for firstRefusal, or firstLimit, and twice as long each time that it closes again.
	firstRefusal, firstLimit = 250 * time.Millisecond, 2 * time.Second
	maxRefusal               = 30 * time.Second
)

// A gate holds all of a member's requests back after an answer that is about the endpoint. Such an answer
// may yet be one owner's alone. So the gate opens again soon, for one request at first, and a record that has failed before cannot close it.
type gate struct {
	mu    sync.Mutex
	until time.Time
	// closings counts them all, and inARow those since a request got through.
	closings, inARow int
	// While window is not 0, so many requests may be under way. Each that gets through adds one.
	window, underWay int
	// accepted counts the requests that have succeeded.
	accepted int
	changed  chan struct{}
}

// A pass is what a request has got at the gate.
type pass struct {
	closings int
	counted  bool
}

func (g *gate) nextChange() <-chan struct{} {
	if g.changed == nil {
		g.changed = make(chan struct{})
	}
	return g.changed
}

func (g *gate) enter(ctx context.Context) (pass, error) {
	for {
		g.mu.Lock()
		closed, changed := time.Until(g.until), g.nextChange()
		if closed <= 0 && (g.window == 0 || g.underWay < g.window) {
			defer g.mu.Unlock()
			if g.window > 0 {
				g.underWay++
			}
			return pass{g.closings, g.window > 0}, nil
		}
		g.mu.Unlock()
		if closed <= 0 {
			closed = maxPause
		}
		if err := sleep(ctx, closed, changed); err != nil {
			return pass{}, err
		}
	}
}

// leave enters a request's outcome. First says that its record has not failed before.
func (g *gate) leave(p pass, first bool, err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if p.counted {
		g.underWay--
	}
	if err == nil {
		g.accepted++
	}
	later, _ := errors.AsType[Later](err)
	switch _, refused := errors.AsType[Refusal](err); {
	case p.closings != g.closings: // it was under way when the gate closed
	case refused && first:
		g.close(min(firstRefusal<<min(g.inARow, 10), maxRefusal))
	case later.ForAll && first:
		g.close(min(firstLimit<<min(g.inARow, 12), later.Pause, maxPause))
	case !refused && !later.ForAll && g.window > 0:
		g.inARow, g.window = 0, (g.window+1)%(2*Calls)
	}
	if g.changed != nil {
		close(g.changed)
		g.changed = nil
	}
}

func (g *gate) close(pause time.Duration) {
	g.until, g.window, g.closings, g.inARow = time.Now().Add(pause), 1, g.closings+1, g.inARow+1
}

// successes returns how many requests have succeeded, and a channel that is closed when that may have changed.
func (g *gate) successes() (int, <-chan struct{}) {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.accepted, g.nextChange()
}

// awaitSuccess reports whether more than so many requests have succeeded, as soon as they have or else after a pause.
func (g *gate) awaitSuccess(ctx context.Context, before int, pause time.Duration) (bool, error) {
	for until := time.Now().Add(pause); ; {
		n, changed := g.successes()
		if n > before || time.Until(until) <= 0 {
			return n > before, nil
		}
		if err := sleep(ctx, time.Until(until), changed); err != nil {
			return false, err
		}
	}
}

func sleep(ctx context.Context, pause time.Duration, early <-chan struct{}) error {
	select {
	case <-time.After(pause):
	case <-early:
	case <-ctx.Done():
	}
	return ctx.Err()
}
