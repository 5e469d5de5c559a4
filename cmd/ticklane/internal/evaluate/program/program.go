// Package program makes a handler of a program in any language. For each call it
// writes a line of JSON to the program's stdin, and reads one back from its stdout.
//
// Calls are sent ahead, and each reply counts as soon as it has come. The calls that
// were in flight when a process failed are tried in parts, until one fails alone.
package program

import (
	"cmp"
	"context"
	"errors"
	"hash/maphash"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/paced"
)

// Config says which program to run, and how. All must be set but the switches.
type Config struct {
	Args, Env []string
	Processes int
	// Concurrency is how many calls may be in flight, in all processes together.
	Concurrency int
	// Timeout is how long a reply may take after those to all earlier calls.
	Timeout time.Duration
	// ExitTime is how long a process has to exit once its stdin is closed for good.
	ExitTime time.Duration
	// Market says that the values are ticks.
	Market bool
	// Timeless says that it does not matter where the program's timers fire among the records.
	Timeless bool
	// GiveUp ends Run when the program fails every call, rather than wait for it to be mended.
	GiveUp bool
	Log    *zap.Logger
}

// A pool is the processes of one program.
type pool struct {
	Config
	// A key always goes to the same one of workers, except that it goes to spare while it hangs.
	workers []*worker
	spare   *worker
	seed    maphash.Seed
	hanging hanging
	breaker breaker
	spread  spread
	// answered is set once a call has had its reply, and noSpare once the spare process has failed to start.
	answered, noSpare atomic.Bool
	hint              sync.Once
	// abort ends Run with an error.
	abort context.CancelCauseFunc
}

// Run starts the program, and calls consume with its handler. All processes have ended when Run returns.
func Run(ctx context.Context, c Config, consume func(context.Context, shard.BatchHandler[State]) error) error {
	p := &pool{Config: c, seed: maphash.MakeSeed(), breaker: newBreaker(), spread: spread{off: c.Timeless}}
	aborted, abort := context.WithCancelCause(context.Background())
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	p.abort = func(err error) {
		abort(err)
		cancel()
	}
	working, stop := context.WithCancel(context.Background())
	var workers sync.WaitGroup
	var err error
	for p.spare = p.newWorker(working, 1); len(p.workers) < c.Processes && err == nil; {
		w := p.newWorker(working, (c.Concurrency+len(p.workers))/c.Processes)
		p.workers, err = append(p.workers, w), w.start()
	}
	for _, w := range p.all() {
		workers.Go(w.work)
	}
	if err == nil {
		err = consume(ctx, p.handle)
	}
	stop()
	workers.Wait()
	return cmp.Or(context.Cause(aborted), err)
}

func (p *pool) all() []*worker { return append([]*worker{p.spare}, p.workers...) }

// handle returns only when no process has any of its calls, also after the member has
// given up on them. That bars their keys for so long, so none is in two processes at once.
func (p *pool) handle(_ context.Context, keys []shard.KeyBatch[State]) error {
	b, shares := newBatch(p, len(keys)), map[*worker][]*call{}
	calls := make([]call, len(keys))
	for i, k := range keys {
		w := p.workerOf(k.Key)
		calls[i] = call{KeyBatch: k, batch: b}
		shares[w] = append(shares[w], &calls[i])
	}
	stopping := paced.Begin(keys, b.lingers)
	for w, calls := range shares {
		w.enqueue(calls...)
	}
	select {
	case <-b.ended:
	case <-stopping:
		b.withdraw()
		<-b.ended
	}
	if err := b.failure.Load(); err != nil {
		return *err
	}
	return nil
}

func (p *pool) workerOf(key string) *worker {
	if p.hanging.has(key) && !p.noSpare.Load() {
		return p.spare
	}
	return p.workers[maphash.String(p.seed, key)%uint64(len(p.workers))]
}

var errStopped = errors.New("the program was stopped")
