package live

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/mapping"
	"github.com/ticklane/ticklane/ticker/tickfile"
)

const (
	// followEvery is how often a member looks for a new mapping, and for who asks for quotes.
	followEvery = 250 * time.Millisecond
	// followTimeout bounds one look, which cancelling alone would not end.
	followTimeout = time.Second
	// manyFiltered is after how many entries a filter that has kept none is warned of.
	manyFiltered = 100
	// A member gives at most maxWarnings about a mapping, and none that starts like an earlier one.
	maxWarnings, warningStart = 32, 64
)

// An entryReader turns plain entries into records by the topic's present mapping.
type entryReader struct {
	topic   *shard.Topic
	log     *zap.Logger
	present atomic.Pointer[usedMapping]
}

// A usedMapping is one with what has come of it so far.
type usedMapping struct {
	text     string
	spec     mapping.Spec
	kept     atomic.Bool
	filtered atomic.Int64

	mu     sync.Mutex
	warned map[string]bool
}

func (r *entryReader) refresh(ctx context.Context) error {
	text, found, err := r.topic.Settings("").Get(ctx, mappingSetting)
	if err != nil {
		return err
	}
	if !found {
		return fmt.Errorf("the mapping of topic %q is gone: %w", r.topic.Name(), shard.ErrLost)
	}
	if m := r.present.Load(); m != nil && m.text == text {
		return nil
	}
	_, spec, err := decodeMapping(text)
	if err == nil {
		r.present.Store(&usedMapping{text: text, spec: spec, warned: map[string]bool{}})
	}
	return err
}

// withEntries runs a member, with the option that reads plain entries by the topic's present mapping.
// Also, if set, is called whenever that is looked for.
func withEntries(ctx context.Context, topic *shard.Topic, m Mapping, log *zap.Logger, also func(context.Context) error, run func(decoder shard.Option) error) error {
	if err := m.agree(ctx, topic); err != nil {
		return err
	}
	r := &entryReader{topic: topic, log: log}
	refresh := func(ctx context.Context) error {
		if err := r.refresh(ctx); err != nil || also == nil {
			return err
		}
		return also(ctx)
	}
	if err := refresh(ctx); err != nil {
		return err
	}
	following, stop := context.WithCancel(ctx)
	var follower sync.WaitGroup
	defer follower.Wait()
	defer stop()
	follower.Go(func() { r.follow(following, refresh) })
	return run(shard.WithMultiDecoder(r.decode))
}

// follow calls refresh until ctx ends. Through a failure the last mapping
// stays in use; only the first failure of a run is reported.
func (r *entryReader) follow(ctx context.Context, refresh func(context.Context) error) {
	defer r.checkFilter(1)
	var last error
	for sleep(ctx, followEvery) == nil {
		r.checkFilter(manyFiltered)
		look, cancel := context.WithTimeout(ctx, followTimeout)
		err := refresh(look)
		cancel()
		if err != nil && last == nil && ctx.Err() == nil {
			r.log.Warn("cannot look for a new mapping; the last one stays in use", zap.Error(err))
		}
		last = err
	}
}

func (r *entryReader) checkFilter(least int64) {
	if m := r.present.Load(); !m.kept.Load() && m.filtered.Load() >= least && m.spec.Where() != "" {
		r.warn(m, fmt.Sprintf("no plain entry so far has matched --where %q", m.spec.Where()))
	}
}

func (r *entryReader) warn(m *usedMapping, text string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if start := text[:min(len(text), warningStart)]; !m.warned[start] && len(m.warned) < maxWarnings {
		m.warned[start] = true
		r.log.Warn("the mapping may be wrong", zap.String("reason", text))
	}
}

func (r *entryReader) decode(entry shard.Entry, out *shard.Decoded) error {
	to := &entrySink{reader: r, mapping: r.present.Load(), out: out}
	err := tickfile.ReadEntry(&to.mapping.spec, entry, to)
	if m := to.mapping; !m.kept.Load() && err == nil {
		m.filtered.Add(1)
	}
	return err
}

// An entrySink makes records of one entry's ticks.
type entrySink struct {
	reader  *entryReader
	mapping *usedMapping
	out     *shard.Decoded
	value   [48]byte
}

func (s *entrySink) Tick(t *ticker.Tick) error {
	if rounded, err := Fit(s.reader.topic, t); err != nil {
		return err
	} else if rounded {
		s.Warn(RoundedWarning)
	}
	if !s.mapping.kept.Load() {
		s.mapping.kept.Store(true)
	}
	s.out.Add(t.Symbol, t.AppendValue(s.value[:0]), eventID(t)...)
	return nil
}

func (s *entrySink) BadRow(cause error, fields ...string) { s.out.Reject(cause, fields...) }
func (s *entrySink) Warn(text string)                     { s.reader.warn(s.mapping, text) }

func eventID(t *ticker.Tick) []shard.RecordOption {
	if t.EventID == "" {
		return nil
	}
	return []shard.RecordOption{shard.WithIdempotencyKey(t.EventID)}
}
