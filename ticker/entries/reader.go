package entries

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"go.uber.org/zap"

	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/internal/poll"
	"github.com/ticklane/ticklane/ticker/mapping"
	"github.com/ticklane/ticklane/ticker/records"
	"github.com/ticklane/ticklane/ticker/tickfile"
)

const (
	// manyFiltered is after how many entries a filter that has kept none is warned of.
	manyFiltered = 100
	// A member gives at most maxWarnings about a mapping, and none that starts like an earlier one.
	maxWarnings, warningStart = 32, 64
)

// Option makes a member store or check m, and read plain entries of a kind by the topic's present mapping.
// Its warnings go to log, or if that is nil to the member's.
func Option(kind Kind, m Mapping, log *zap.Logger) shard.Option {
	return shard.WithDecoderSource(func(ctx context.Context, topic *shard.Topic, members *zap.Logger) (shard.MultiDecoder, func(), error) {
		r := &reader{topic: topic, kind: kind, log: cmp.Or(log, members)}
		stop, err := r.start(ctx, m)
		return r.decode, stop, err
	})
}

func (r *reader) start(ctx context.Context, m Mapping) (stop func(), err error) {
	if err = m.Check(ctx, r.topic, r.kind); err == nil {
		err = m.agree(ctx, r.topic)
	}
	if err == nil {
		err = r.refresh(ctx)
	}
	if err != nil {
		return nil, err
	}
	stopPolling := poll.Settings(ctx, r.log, "cannot follow a new mapping; the last one stays in use", func(ctx context.Context) error {
		r.checkFilter(manyFiltered)
		return r.refresh(ctx)
	})
	return func() {
		stopPolling()
		r.checkFilter(1)
	}, nil
}

// A reader turns plain entries into records by the topic's present mapping.
type reader struct {
	topic   *shard.Topic
	kind    Kind
	log     *zap.Logger
	present atomic.Pointer[usedMapping]
}

// A usedMapping is one with what has come of it so far.
type usedMapping struct {
	text     string
	spec     mapping.Spec
	kept     atomic.Bool
	filtered atomic.Int64
	// sinks are those that are not in use.
	sinks sync.Pool

	mu     sync.Mutex
	warned map[string]bool
}

func (r *reader) refresh(ctx context.Context) error {
	text, found, err := r.topic.Settings("").Get(ctx, Setting)
	if err != nil {
		return err
	}
	if !found {
		return fmt.Errorf("the mapping of topic %q is gone: %w", r.topic.Name(), shard.ErrLost)
	}
	if m := r.present.Load(); m != nil && m.text == text {
		return nil
	}
	spec, err := decode(text)
	if err == nil {
		err = checkKind(&spec, r.kind)
	}
	if err == nil {
		r.present.Store(&usedMapping{text: text, spec: spec, warned: map[string]bool{}})
	}
	return err
}

func (r *reader) checkFilter(least int64) {
	if m := r.present.Load(); !m.kept.Load() && m.filtered.Load() >= least && m.spec.Where() != "" {
		r.warn(m, fmt.Sprintf("no plain entry so far has matched --where %q", m.spec.Where()))
	}
}

func (r *reader) warn(m *usedMapping, text string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if start := text[:min(len(text), warningStart)]; !m.warned[start] && len(m.warned) < maxWarnings {
		m.warned[start] = true
		r.log.Warn("the mapping may be wrong", zap.String("reason", text))
	}
}

func (r *reader) decode(entry shard.Entry, out *shard.Decoded) error {
	m := r.present.Load()
	to, ok := m.sinks.Get().(*entrySink)
	if !ok {
		to = &entrySink{reader: r, mapping: m, entries: tickfile.NewEntryReader(&m.spec)}
	}
	to.out, to.fields = out, to.fields[:0]
	for name, value := range entry.Fields() {
		to.fields = append(to.fields, name, value)
	}
	err := to.read(mapping.Entry{Fields: to.fields, Stored: entry.Time()})
	m.sinks.Put(to)
	if !m.kept.Load() && err == nil {
		m.filtered.Add(1)
	}
	return err
}

// An entrySink makes the records of one entry at a time.
type entrySink struct {
	reader  *reader
	mapping *usedMapping
	entries *tickfile.EntryReader
	fields  []string
	out     *shard.Decoded
	value   [48]byte
}

func (s *entrySink) read(e mapping.Entry) error {
	if s.reader.kind == Ticks {
		return s.entries.Read(e, s)
	}
	return s.readKeyed(e)
}

func (s *entrySink) readKeyed(e mapping.Entry) error {
	k, ok, err := s.mapping.spec.ReadKey(&e)
	if ok {
		s.keep()
		s.out.AddWhole(k.Key, k.EventID)
	}
	return err
}

func (s *entrySink) keep() {
	if !s.mapping.kept.Load() {
		s.mapping.kept.Store(true)
	}
}

func (s *entrySink) Tick(t *ticker.Tick) {
	s.keep()
	s.out.Add(t.Symbol, t.AppendValue(s.value[:0]), records.TickOptions(t)...)
}

func (s *entrySink) BadRow(cause error, fields ...string) { s.out.Reject(cause, fields...) }
func (s *entrySink) Warn(text string)                     { s.reader.warn(s.mapping, text) }
