package shard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/ticklane/ticklane/shard/internal/store"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

// maxEntries bounds how long one append to the plain stream holds Redis up.
const maxEntries = 1000

// spare holds sent packets, for their memory.
var spare = sync.Pool{New: func() any { return new(packet) }}

// sender is the half of a Publisher that talks to Redis. One goroutine runs
// while there is something to send, with at most one packet a lane in flight.
type sender struct {
	buffered int
	sending  bool
	changed  chan struct{} // closed after each round, if anyone waits
	trouble  trouble
}

// A lane is the publisher's queue for one shard, or for the plain stream.
type lane struct {
	shard int
	queue []*packet
	// stored is the publisher's mark, as Redis acknowledged it at storedAt.
	stored   wire.ID
	storedAt time.Time

	// While appends fail, the lane rests between them.
	resting  bool
	failures int
	failing  time.Time
	err      error
}

// A packet is the records of one append. Once sent it never changes.
type packet struct {
	frame       wire.Builder
	places      []wire.ID // the positions of the frame's records
	entries     [][]string
	first, last wire.ID
	count, size int
	sent        bool
}

// holds reports whether a record up to this position is yet to be stored.
func (l *lane) holds(at wire.ID) bool { return len(l.queue) > 0 && l.queue[0].first.Compare(at) <= 0 }

func (p *Publisher) openLanes(t *store.Topic, marks store.Marks) {
	p.store, p.marks, p.lanes = t, marks, make([]*lane, t.Shards(), t.Shards()+1)
	for i := range p.lanes {
		p.lanes[i] = &lane{shard: i, stored: marks.Open[i]}
	}
	p.lanes = append(p.lanes, &lane{shard: store.Plain, stored: marks.Open[store.Plain]})
}

func (p *Publisher) entryLane() *lane { return p.lanes[len(p.lanes)-1] }

// put queues a record at the position p.at, unless it is stored already.
func (p *Publisher) put(r *record, fields []string) {
	if p.frames {
		p.putInFrame(r)
	}
	if p.entries {
		if k := p.openPacket(p.entryLane()); k != nil {
			k.entries = append(k.entries, fields)
			size := 0
			for _, text := range fields {
				size += len(text) + 16
			}
			p.grow(k, size)
		}
	}
	p.wake()
}

func (p *Publisher) putInFrame(r *record) {
	if len(p.marks.Sealed) > 0 && p.marks.SealedPast(r.key, p.at) {
		p.counts.Skipped++
	} else if k := p.openPacket(p.lanes[p.store.ShardOf(r.key)]); k != nil {
		k.places = append(k.places, p.at)
		p.grow(k, k.frame.Add(r.key, r.value, r.ext))
	}
}

func (p *Publisher) grow(k *packet, size int) {
	k.last, k.count, k.size = p.at, k.count+1, k.size+size
	p.buffered += size
}

// tally returns n records of a lane as Counts has them, so one in both forms once.
func (p *Publisher) tally(l *lane, n int) int64 {
	if p.frames && l.shard == store.Plain {
		return 0
	}
	return int64(n)
}

// openPacket returns the packet for the record at p.at, or nil if l has stored it.
func (p *Publisher) openPacket(l *lane) *packet {
	if p.at.Compare(l.stored) <= 0 {
		p.counts.Skipped += p.tally(l, 1)
		return nil
	}
	if n := len(l.queue); n > 0 {
		if k := l.queue[n-1]; !k.sent && k.size < wire.FrameSize && len(k.entries) < maxEntries {
			return k
		}
	}
	k, _ := spare.Get().(*packet)
	k.first, l.queue = p.at, append(l.queue, k)
	return k
}

func (p *Publisher) wake() {
	if !p.sending && p.buffered > 0 && !p.source.unverified() {
		p.sending = true
		go p.send()
	}
}

func (p *Publisher) send() {
	p.mu.Lock()
	defer p.mu.Unlock()
	var appends []store.Append
	for p.failure == nil {
		if appends = p.collect(appends[:0]); len(appends) == 0 {
			break
		}
		t := p.store
		p.mu.Unlock()
		next := p.transmit(t, appends)
		p.mu.Lock()
		now := time.Now()
		for _, a := range appends {
			l := p.entryLane()
			if a.Shard != store.Plain {
				l = p.lanes[a.Shard]
			}
			if next == nil || !outlived(a) {
				p.settle(l, a.Err, now)
			}
		}
		if next != nil {
			p.moveTo(next, now)
		}
		p.announce()
	}
	p.sending = false
}

func (p *Publisher) collect(appends []store.Append) []store.Append {
	for _, l := range p.lanes {
		if len(l.queue) == 0 || l.resting {
			continue
		}
		k := l.queue[0]
		a := store.Append{
			Shard: l.shard, Entries: k.entries, Addressee: p.group,
			Move: store.Move{Producer: p.producer, From: l.stored, To: k.last, Keep: p.keep},
		}
		if k.sent = true; k.entries == nil {
			a.Frame = k.frame.Seal()
		}
		appends = append(appends, a)
	}
	return appends
}

// transmit makes the appends. It returns a successor if t's shards are sealed.
func (p *Publisher) transmit(t *store.Topic, appends []store.Append) *successor {
	ctx, cancel := context.WithTimeout(context.Background(), max(p.patience, time.Second))
	defer cancel()
	t.Append(ctx, appends)
	next := p.findSuccessor(ctx, t, appends)
	if slices.ContainsFunc(appends, func(a store.Append) bool { return store.OutOfMemory(a.Err) }) {
		// What is kept only for replay must give way, or the server stays full.
		_ = t.Trim(ctx, true) // the append is retried, and reports
	}
	return next
}

// settle enters the outcome of sending a lane's first packet.
func (p *Publisher) settle(l *lane, err error, now time.Time) {
	if err == nil {
		p.stored(l, now)
		return
	}
	if l.failures++; l.failures == 1 || deliberate(l.err) {
		l.failing = now
	}
	l.err = err
	if moved, ok := errors.AsType[store.MovedError](err); ok {
		if err := p.checkMark(l, moved.Position(), now); err != nil {
			p.fail(err)
		}
		return
	}
	switch {
	case store.Fatal(err):
		p.fail(err)
	case now.Sub(l.failing) >= p.patience && !deliberate(err):
		p.fail(fmt.Errorf("gave up after %v: %w", p.patience, err))
	default:
		p.trouble.report(p.topic.log, "publishing has to wait", err, zap.String("topic", p.topic.Name()))
		l.resting = true
		time.AfterFunc(backoff(l.failures), func() {
			p.mu.Lock()
			defer p.mu.Unlock()
			l.resting = false
			p.wake()
		})
	}
}

// deliberate reports whether err is a wait that has no time limit.
func deliberate(err error) bool {
	return errors.As(err, new(store.FullError)) || errors.Is(err, store.ErrPaused)
}

func (p *Publisher) stored(l *lane, now time.Time) {
	k := l.queue[0]
	l.queue = append(l.queue[:0], l.queue[1:]...)
	l.stored, l.storedAt, l.failures, l.err = k.last, now, 0, nil
	p.buffered -= k.size
	p.counts.Stored += p.tally(l, k.count)
	if k.size < 2*wire.FrameSize {
		k.frame.Reset()
		*k = packet{frame: k.frame, places: k.places[:0]}
		spare.Put(k)
	}
}

// checkMark explains a mark that Redis has at another position than l does.
func (p *Publisher) checkMark(l *lane, mark wire.ID, now time.Time) error {
	switch {
	case mark.Compare(l.stored) > 0:
		return fmt.Errorf("another process is publishing the same source: %w", store.MovedError{Mark: mark.String()})
	case mark == wire.ID{} && p.keep > 0 && now.Sub(l.storedAt) > p.keep-time.Hour:
		l.stored = mark // it expired while the lane was idle
		return nil
	}
	where := fmt.Sprintf("shard %d", l.shard)
	if l.shard == store.Plain {
		where = "the plain stream"
	}
	return fmt.Errorf("%w: Redis no longer has records that it acknowledged for %s, as after a failover or a restart: %w",
		ErrLost, where, store.MovedError{Mark: mark.String()})
}

// checkMarks finds a loss that no later append has met.
func (p *Publisher) checkMarks(ctx context.Context) error {
	marks, err := p.store.Marks(ctx, p.producer)
	var now *store.Topic
	if err == nil {
		now, err = p.store.Reload(ctx)
	}
	if err == nil && now.Generation() > p.store.Generation() {
		marks, err = now.Marks(ctx, p.producer)
	}
	if err != nil {
		return fmt.Errorf("all was stored, but checking that it still is failed: %w", err)
	}
	for _, l := range p.lanes {
		if mark := marks.Of(p.store.Generation(), l.shard); mark.Compare(l.stored) < 0 {
			if err := p.checkMark(l, mark, time.Now()); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *Publisher) fail(err error) {
	p.failure = cmp.Or(p.failure, err)
	p.announce()
}

func (p *Publisher) announce() {
	if p.changed != nil {
		close(p.changed)
		p.changed = nil
	}
}

// explain adds to the end of a wait what the publisher was waiting for.
func (p *Publisher) explain(err error) error {
	for _, l := range p.lanes {
		if l.err != nil {
			return fmt.Errorf("%w while waiting: %w", err, l.err)
		}
	}
	return err
}
