package shardtest

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/internal/engine"
	"github.com/ticklane/ticklane/shard/internal/fault"
	"github.com/ticklane/ticklane/shard/internal/member"
	"github.com/ticklane/ticklane/shard/internal/sched"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

// These are what [shard.Record.Emitter] says of the handler's group.
const topicName, groupName = "topic", "group"

// A Driver is a member with one shard, which lies in memory. Its clock starts at the real time
// and stands still until it is moved, but a call that hangs times out in real time.
//
// Each method returns when all is committed that can be by then. An error is what
// would halt a real shard, or end a member. It is not safe for concurrent use.
type Driver[S any] struct {
	ctx     context.Context
	member  member.Config
	codec   *engine.Codec[S]
	engine  engine.Engine
	changed chan struct{}

	now    time.Time
	clock  *clock
	stored *memory
	// log has the records after the checkpoint, of all that were sent.
	log  []engine.Chunk
	sent uint64
}

// A Timer is one that waits.
type Timer struct {
	Name  string
	At    time.Time
	Value []byte
}

// New returns a driver of a handler, with the options of [shard.Consume]. It has to be closed.
func New[S any](ctx context.Context, handler shard.Handler[S], opts ...shard.Option) (*Driver[S], error) {
	single := engine.Single(func(ctx context.Context, c *engine.Call, s *S) error { return handler(ctx, (*shard.Record)(c), s) })
	return newDriver(ctx, single, false, opts)
}

// NewBatches is New for a handler of [shard.ConsumeBatches].
func NewBatches[S any](ctx context.Context, handler shard.BatchHandler[S], opts ...shard.Option) (*Driver[S], error) {
	record := func(c *engine.Call) *shard.Record { return (*shard.Record)(c) }
	part := func(key string, s *S, records []*shard.Record) shard.KeyBatch[S] {
		return shard.KeyBatch[S]{Key: key, State: s, Records: records}
	}
	return newDriver(ctx, func(ctx context.Context, b *engine.Batch[S]) error {
		return handler(ctx, engine.ByKey(b, record, part))
	}, true, opts)
}

// memberOf reaches the type that options work on, which package shard does not export.
func memberOf[C interface {
	Member([]O, *zap.Logger) (member.Config, error)
}, O ~func(*C)](opts []O) (member.Config, error) {
	return (*new(C)).Member(opts, zap.NewNop())
}

func newDriver[S any](ctx context.Context, handler engine.Handler[S], batched bool, opts []shard.Option) (*Driver[S], error) {
	m, optionErr := memberOf(opts)
	codec, codecErr := engine.NewCodec[S]()
	if err := errors.Join(optionErr, codecErr); err != nil {
		return nil, err
	}
	now := time.Now().Truncate(time.Microsecond)
	d := &Driver[S]{ctx: ctx, member: m, codec: codec, changed: make(chan struct{}, 1), now: now, clock: &clock{now: now}, stored: newMemory()}
	d.member.Engines = &engine.Config[S]{
		Topic: topicName, Group: groupName, Handler: handler, Batched: batched,
		Codec: codec, Policy: m.Policy, Scheduler: d.clock, Alone: &sched.Mutex{},
	}
	return d, d.Restart()
}

// Close ends the member.
func (d *Driver[S]) Close() {
	if d.engine != nil {
		d.engine.Close(context.Canceled)
	}
}

// Restart gives the shard a new owner, who knows only what is stored.
func (d *Driver[S]) Restart() error {
	d.Close()
	tell := func(bool) {
		select {
		case d.changed <- struct{}{}:
		default:
		}
	}
	d.engine = d.member.Engines.New(d.ctx, engine.Host{Store: d.stored, Checkpoint: wire.Position{Count: d.sent - uint64(len(d.log))}, OnStatus: tell, OnRoom: func() {}})
	backlog := &engine.Backlog{Budget: math.MaxInt, Timers: d.stored.timerCount, Now: d.now}
	for _, m := range d.stored.inOrder() {
		backlog.Park(m)
	}
	d.engine.Restore(backlog)
	d.engine.Push(d.log...)
	return d.settle()
}

// Now returns the time on the clock.
func (d *Driver[S]) Now() time.Time { return d.now }

// Send stores some records together. One with a later Time first moves the clock there.
func (d *Driver[S]) Send(records ...Record) error {
	var chunks []engine.Chunk
	for _, r := range records {
		if r.Time.After(d.now) {
			if err := cmp.Or(d.push(chunks), d.Advance(r.Time.Sub(d.now))); err != nil {
				return err
			}
			chunks = nil
		}
		chunk, err := r.chunk(d.sent+uint64(len(chunks))+1, cmp.Or(r.Time, d.now))
		if err != nil {
			return err
		}
		chunks = append(chunks, chunk)
	}
	return d.push(chunks)
}

func (d *Driver[S]) push(chunks []engine.Chunk) error {
	d.log, d.sent = append(d.log, chunks...), d.sent+uint64(len(chunks))
	d.engine.Push(chunks...)
	return d.settle()
}

// Advance moves the clock on. Timers fire, and pauses and lingers end, each at its own time.
func (d *Driver[S]) Advance(by time.Duration) error {
	for end := d.now.Add(by); d.now.Before(end); {
		_, next := d.stored.due(wire.MicrosOf(d.now))
		step := min(end.Sub(d.now), next.Time().Sub(d.now), d.clock.untilNext())
		d.now = d.now.Add(step)
		d.clock.pass(step)
		if err := d.settle(); err != nil {
			return err
		}
	}
	return nil
}

// settle does an owner's work until the engine is idle.
func (d *Driver[S]) settle() error {
	const pulse = 50 * time.Millisecond
	now := wire.MicrosOf(d.now)
	d.engine.SetWatermark(wire.Watermark{Through: wire.MaxID, Clear: now, Count: d.sent}, d.now)
	for d.ctx.Err() == nil {
		status := d.engine.Status()
		if !status.Idle && !status.CommitDue {
			select {
			case <-d.changed:
			case <-time.After(pulse):
				d.clock.pass(pulse)
			}
			continue
		}
		committed, err := d.commit()
		if err != nil {
			return err
		} else if committed || !status.Idle {
			continue
		}
		keys, _ := d.stored.due(min(now, status.Horizon))
		if len(keys) == 0 || status.Waking || status.Err != nil {
			return status.Err
		}
		d.engine.Wake(keys, false)
	}
	return d.ctx.Err()
}

func (d *Driver[S]) commit() (bool, error) {
	changes, changed, err := d.engine.Cut()
	if err != nil || !changed {
		return false, err
	}
	if d.member.Competing && len(changes.Timers) > 0 {
		return false, fault.ErrNoTimers
	}
	if err := d.stored.apply(&changes); err != nil {
		return false, err
	}
	d.log = d.log[len(d.log)-int(d.sent-changes.Checkpoint.Count):]
	d.engine.Committed()
	d.member.Report(changes.Report(0, d.now))
	return true, nil
}

// SetState is [shard.SetState].
func (d *Driver[S]) SetState(key string, state S) error {
	stored, err := d.codec.Encode(&state)
	if err != nil {
		return wire.StateError{Key: key, Err: err}
	}
	return d.replace(key, stored)
}

// SetStored gives a key the state that an earlier program stored: its StateVersion, and its JSON or binary form.
func (d *Driver[S]) SetStored(key string, version uint, data []byte) error {
	return d.replace(key, wire.EncodeState(version, data))
}

func (d *Driver[S]) replace(key string, stored []byte) error {
	d.stored.mu.Lock()
	d.stored.states[key] = string(stored)
	d.stored.mu.Unlock()
	return d.Restart()
}

// States returns the committed states by key, as [shard.States] reads them.
func (d *Driver[S]) States() (map[string]S, error) {
	states := map[string]S{}
	for key, stored := range d.stored.states {
		var state S
		if err := d.codec.Decode(stored, &state); err != nil {
			return nil, wire.StateError{Key: key, Err: err}
		}
		states[key] = state
	}
	return states, nil
}

// Rows returns a key's rows by name.
func (d *Driver[S]) Rows(key string) map[string][]byte { return maps.Clone(d.stored.rows[key]) }

// Output returns all that was emitted to an output.
func (d *Driver[S]) Output(name string) []Record {
	return slices.Clone(d.stored.outputs[wire.Output{Name: name}])
}

// EmittedTo returns all that was emitted to a topic. Another driver can be sent that.
func (d *Driver[S]) EmittedTo(topic string) []Record {
	return slices.Clone(d.stored.outputs[wire.Output{Name: topic, Kind: wire.ToTopic}])
}

// Timers returns those of a key that wait, the earliest first.
func (d *Driver[S]) Timers(key string) (timers []Timer) {
	for _, t := range d.stored.timers[key].Timers.Without(wire.Expiry) {
		timers = append(timers, Timer{t.Name, t.At.Time(), t.Value})
	}
	return timers
}
