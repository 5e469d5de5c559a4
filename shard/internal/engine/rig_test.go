package engine

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ticklane/ticklane/shard/internal/sched"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

// history is a state that lists the records applied to it.
type history struct{ Applied []int }

func (h history) Clone() history { return history{slices.Clone(h.Applied)} }

func numberOf(c *Call) int {
	n, _ := strconv.Atoi(string(c.Value()))
	return n
}

func apply(c *Call, h *history) {
	h.Applied = append(h.Applied, numberOf(c))
	c.Emit("out", c.Value(), nil)
	c.PutRow(string(c.Value()), c.Value())
}

// logged is a record whose value is its number in the log, from 1.
type logged struct{ key, idempotencyKey string }

// A rig is one shard's log and what is committed on it, with an owner that can crash.
type rig struct {
	t   *testing.T
	cfg *Config[history]

	log    [][]logged // by frame
	engine *engine[history]
	crash  func()

	mu         sync.Mutex
	checkpoint wire.Position
	states     map[string]string
	seen       map[string]time.Time
	parked     map[wire.ID]wire.Message
	rows       map[string]int
	outputs    map[string][]int
	dead, held []wire.Message
	last       wire.Changes
	loads      atomic.Int64
}

func newRig(t *testing.T, handler func(context.Context, *Call, *history) error) *rig {
	codec, err := NewCodec[history]()
	if err != nil {
		t.Fatal(err)
	}
	r := &rig{
		t: t, cfg: &Config[history]{Handler: Single(handler), Codec: codec, Policy: DefaultPolicy, Scheduler: sched.Real{}, Alone: &sched.Mutex{}},
		states: map[string]string{}, seen: map[string]time.Time{}, parked: map[wire.ID]wire.Message{},
		rows: map[string]int{}, outputs: map[string][]int{}, crash: func() {},
	}
	t.Cleanup(func() {
		r.crash()
		r.pass(time.Second) // for abandoned calls to return
	})
	return r
}

// ReadRows finds none, since the rig only counts them.
func (*rig) ReadRows(_ context.Context, reads []wire.Read) ([][]wire.Row, error) {
	return make([][]wire.Row, len(reads)), nil
}

// add appends a frame with a record for each key.
func (r *rig) add(keys ...string) {
	var frame []logged
	for _, key := range keys {
		frame = append(frame, logged{key: key})
	}
	r.log = append(r.log, frame)
}

// hostOf returns a Host, and a channel that tells when a commit is due.
func hostOf(store Store, at wire.Position) (Host, <-chan struct{}) {
	due := make(chan struct{}, 1)
	return Host{Store: store, Checkpoint: at, OnRoom: func() {}, OnStatus: func(bool) {
		select {
		case due <- struct{}{}:
		default:
		}
	}}, due
}

// takeOver ends the present owner without a last commit, and starts another.
func (r *rig) takeOver(deaths int) {
	r.crash()
	ctx, cancel := context.WithCancel(context.Background())
	host, due := hostOf(r, r.checkpoint)
	e := r.cfg.start(ctx, host)
	var tasks sync.WaitGroup
	r.engine, r.crash = e, func() { cancel(); e.Close(context.Canceled); tasks.Wait() }
	chunks := r.chunksAfter(r.checkpoint.Count)
	backlog := &Backlog{Budget: r.cfg.Policy.ParkedBytes, Deaths: deaths}
	for _, m := range r.parkedInOrder() {
		backlog.Park(m)
	}
	for _, b := range chunks {
		backlog.Unread += b.Count
	}
	e.Restore(backlog)
	e.Push(chunks...)
	tasks.Go(func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-due:
			}
			changes, ok, err := e.Cut()
			if err != nil {
				r.t.Error(err)
			}
			if ok && ctx.Err() == nil {
				r.commit(changes)
				e.Committed()
			}
		}
	})
	synctest.Wait()
}

func (r *rig) chunksAfter(done uint64) (chunks []Chunk) {
	var n uint64
	for _, frame := range r.log {
		b := Chunk{First: wire.ID{Major: 1, Minor: max(n, done) + 1}, Appended: time.UnixMilli(1)}
		for _, in := range frame {
			n++
			if n > done {
				b.Records = b.Records.Append(in.key, strconv.AppendUint(nil, n, 10), wire.Ext{}.WithIdempotencyKey(in.idempotencyKey))
				b.Count++
			}
		}
		b.End = wire.Position{Bytes: n, Count: n}
		if b.Count > 0 {
			chunks = append(chunks, b)
		}
	}
	return chunks
}

func (r *rig) commit(c wire.Changes) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.checkpoint, r.last = c.Checkpoint, c
	for _, s := range c.States {
		r.states[s.Key] = string(s.Value)
	}
	for _, s := range c.Seen {
		r.seen[s.Member] = s.At
	}
	for _, row := range c.Rows {
		r.rows[row.Key]++
	}
	for _, ref := range c.Unpark {
		delete(r.parked, ref.ID)
	}
	for _, l := range c.Park {
		r.parked[l.ID], _ = wire.DecodeMessage(string(l.Encode()))
	}
	out := c.Outputs[wire.Output{Name: "out"}]
	for rec := (wire.Record{}); out.Next(&rec); {
		n, _ := strconv.Atoi(string(rec.Value))
		r.outputs[string(rec.Key)] = append(r.outputs[string(rec.Key)], n)
	}
	r.dead, r.held = append(r.dead, c.Dead...), append(r.held, c.Held...)
}

func (r *rig) Load(_ context.Context, keys []string, _, _ bool, _ int) (states, timers []string, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.loads.Add(int64(len(keys)))
	states = make([]string, len(keys))
	for i, key := range keys {
		states[i] = r.states[key]
	}
	return states, make([]string, len(keys)), nil
}

func (r *rig) parkedInOrder() []wire.Message {
	return slices.SortedFunc(maps.Values(r.parked), func(a, b wire.Message) int { return a.ID.Compare(b.ID) })
}

func (r *rig) LoadParked(_ context.Context, spans []wire.ParkedSpan) (found [][]wire.Message, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, span := range spans {
		found = append(found, slices.DeleteFunc(r.parkedInOrder(), func(m wire.Message) bool { return !span.Has(&m) }))
	}
	return found, nil
}

func (r *rig) Seen(_ context.Context, members []string) ([]time.Time, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	times := make([]time.Time, len(members))
	for i, member := range members {
		times[i] = r.seen[member]
	}
	return times, nil
}

// pass lets so much of the bubble's time go by.
func (r *rig) pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// want checks a key's committed state, rows and outputs.
func (r *rig) want(key string, applied ...int) {
	r.t.Helper()
	var h history
	if stored := r.states[key]; stored != "" {
		if err := r.cfg.Codec.Decode(stored, &h); err != nil {
			r.t.Fatal(err)
		}
	}
	if !slices.Equal(h.Applied, applied) || !slices.Equal(r.outputs[key], applied) || r.rows[key] != len(applied) {
		r.t.Fatalf("key %s has the state %v, the outputs %v and %d rows; want %v", key, h.Applied, r.outputs[key], r.rows[key], applied)
	}
}
