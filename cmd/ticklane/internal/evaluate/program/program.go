// Package program makes a handler of a program in any language. For each call it
// writes a line of JSON to the program's stdin, and reads one back from its stdout.
//
// A process gets its calls in rounds: those that wait, of any shard, are written at once.
// No reply counts until the round has had exactly one for each call, so a line too many or too few
// undoes the round. A round that fails is tried in parts, until a call fails alone.
package program

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/ticklane/ticklane/shard"
)

// Config says which program to run, and how. All must be set but the switches.
type Config struct {
	Args, Env []string
	Processes int
	// Timeout is how long a reply may take after the one before.
	Timeout time.Duration
	// ExitTime is how long a process has to exit once its stdin is closed for good.
	ExitTime time.Duration
	// Market says that the values are ticks.
	Market bool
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
	// answered is set once a round has succeeded, and noSpare once the spare process has failed to start.
	answered, noSpare atomic.Bool
	keylessWarning    sync.Once
	// abort ends Run with an error.
	abort context.CancelCauseFunc
}

// Run starts the program, and calls consume with its handler. That keeps its own time, so the
// member should have no time-out. All processes have ended when Run returns.
func Run(ctx context.Context, c Config, consume func(context.Context, shard.BatchHandler[State]) error) error {
	p := &pool{Config: c, seed: maphash.MakeSeed(), breaker: newBreaker()}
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
	for p.spare = p.newWorker(working); len(p.workers) < c.Processes && err == nil; {
		w := p.newWorker(working)
		p.workers, err = append(p.workers, w), w.start()
	}
	for _, w := range append([]*worker{p.spare}, p.workers...) {
		workers.Go(w.work)
	}
	if err == nil {
		err = consume(ctx, p.handle)
	}
	stop()
	workers.Wait()
	return cmp.Or(context.Cause(aborted), err)
}

// A call is one key's part of a batch, on its way through a process.
type call struct {
	shard.KeyBatch[State]
	batch *batch
	line  []byte
	reply reply
	// err is why there is no reply. It fails the key if the call is blamed, and else the whole batch.
	err    error
	blamed bool
}

// A batch has the calls of one call of the handler. Its memory is used again.
type batch struct {
	ctx     context.Context
	calls   []call
	encoder encoder
	open    sync.WaitGroup
	// replied is the size of the replies so far.
	replied atomic.Int64
}

// maxReplies bounds the replies to a batch of several calls. Past it the batch fails, and the member makes smaller ones.
const maxReplies = 8 << 20

var errTooLarge = shard.RetryAfter(fmt.Errorf("its replies have more than %d MiB, so the next ones are smaller", maxReplies>>20), time.Millisecond)

// err returns why the batch needs no more replies, if that is so.
func (b *batch) err() error {
	if len(b.calls) > 1 && b.replied.Load() > maxReplies {
		return errTooLarge
	}
	return b.ctx.Err()
}

var batches = sync.Pool{New: func() any { return new(batch) }}

func (c *call) finish(err error) {
	c.err = err
	c.batch.open.Done()
}

// handle returns only when no process has any of its calls, also after ctx has
// ended. The member bars their keys for so long, so none is in two processes at once.
func (p *pool) handle(ctx context.Context, keys []shard.KeyBatch[State]) error {
	b := batches.Get().(*batch)
	defer func() {
		clear(b.calls)
		batches.Put(b)
	}()
	b.ctx, b.calls, b.encoder.buf, b.encoder.market = ctx, b.calls[:0], b.encoder.buf[:0], p.Market
	b.replied.Store(0)
	for _, k := range keys {
		b.calls = append(b.calls, call{KeyBatch: k, batch: b, line: b.encoder.line(k)})
	}
	shares := map[*worker][]*call{}
	for i := range b.calls {
		w := p.workerOf(b.calls[i].Key)
		shares[w] = append(shares[w], &b.calls[i])
	}
	b.open.Add(len(b.calls))
	for w, calls := range shares {
		w.enqueue(calls...)
	}
	b.open.Wait()
	if err := b.err(); errors.Is(err, errTooLarge) {
		return err
	}
	for i := range b.calls {
		switch c := &b.calls[i]; {
		case c.err == nil:
			c.reply.apply(c.KeyBatch)
		case c.blamed:
			c.Fail(c.err)
		default:
			return c.err
		}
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
