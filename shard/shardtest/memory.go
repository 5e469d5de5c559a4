package shardtest

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/ticklane/ticklane/shard/internal/topology"
	"github.com/ticklane/ticklane/shard/internal/wire"
)

// memory stands in for Redis. Only its driver writes to it.
type memory struct {
	mu         sync.Mutex
	states     map[string]string
	seen       map[string]time.Time
	rows       map[string]map[string][]byte
	timers     map[string]wire.TimerChange
	timerCount int
	parked     map[wire.ID]wire.Message
	outputs    map[wire.Output][]Record
}

func newMemory() *memory {
	return &memory{
		states: map[string]string{}, seen: map[string]time.Time{}, rows: map[string]map[string][]byte{},
		timers: map[string]wire.TimerChange{}, parked: map[wire.ID]wire.Message{}, outputs: map[wire.Output][]Record{},
	}
}

func (m *memory) Load(_ context.Context, keys []string, _, _ bool, _ int) (states, timers []string, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, key := range keys {
		states, timers = append(states, m.states[key]), append(timers, string(m.timers[key].Timers.Encode()))
	}
	return states, timers, nil
}

// inOrder returns the parked messages by their IDs.
func (m *memory) inOrder() []wire.Message {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.SortedFunc(maps.Values(m.parked), func(a, b wire.Message) int { return a.ID.Compare(b.ID) })
}

func (m *memory) LoadParked(_ context.Context, spans []wire.ParkedSpan) (found [][]wire.Message, err error) {
	for _, span := range spans {
		found = append(found, slices.DeleteFunc(m.inOrder(), func(one wire.Message) bool { return !span.Has(&one) }))
	}
	return found, nil
}

func (m *memory) Seen(_ context.Context, members []string) (times []time.Time, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, member := range members {
		times = append(times, m.seen[member])
	}
	return times, nil
}

func (m *memory) ReadRows(_ context.Context, reads []wire.Read) ([][]wire.Row, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	pages := make([][]wire.Row, len(reads))
	for i, r := range reads {
		names := slices.DeleteFunc(slices.Sorted(maps.Keys(m.rows[r.Key])), func(name string) bool { return !r.Has(name) })
		if r.Backwards {
			slices.Reverse(names)
		}
		for _, name := range names[:min(len(names), r.Limit)] {
			pages[i] = append(pages[i], wire.Row{Key: r.Key, Name: name, Value: m.rows[r.Key][name]})
		}
	}
	return pages, nil
}

// due returns the keys that are to be woken by a time, and when the next one is.
func (m *memory) due(by wire.Micros) (keys []string, next wire.Micros) {
	next = wire.Never
	for key, t := range m.timers {
		if t.Wake <= by {
			keys = append(keys, key)
		} else {
			next = min(next, t.Wake)
		}
	}
	slices.SortFunc(keys, func(a, b string) int {
		return cmp.Or(cmp.Compare(m.timers[a].Wake, m.timers[b].Wake), cmp.Compare(a, b))
	})
	return keys, next
}

func (m *memory) apply(c *wire.Changes) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if err := m.checkOutputs(c.Outputs); err != nil {
		return err
	}
	for _, s := range c.States {
		m.states[s.Key] = string(s.Value)
		if s.Value == nil {
			delete(m.states, s.Key)
		}
	}
	for _, row := range c.Rows {
		if row.Term != "" { // no handler can read the index
			continue
		}
		if m.rows[row.Key] == nil {
			m.rows[row.Key] = map[string][]byte{}
		}
		maps.DeleteFunc(m.rows[row.Key], func(name string, _ []byte) bool { return row.Has(name) })
		if row.Value != nil {
			m.rows[row.Key][row.From] = row.Value
		}
	}
	for _, s := range c.Seen {
		m.seen[s.Member] = s.At
	}
	for _, t := range c.Timers {
		m.timers[t.Key] = t
		if len(t.Timers) == 0 {
			delete(m.timers, t.Key)
		}
	}
	for _, ref := range c.Unpark {
		delete(m.parked, ref.ID)
	}
	for _, p := range c.Park {
		m.parked[p.ID] = p
	}
	for name, records := range c.Outputs {
		if name.Kind == wire.ToOutput {
			name = wire.Output{Name: name.Name}
		}
		for r := (wire.Record{}); records.Next(&r); {
			m.outputs[name] = append(m.outputs[name], recordOf(r))
		}
	}
	m.timerCount = c.TimerCount
	return nil
}

func (m *memory) checkOutputs(written map[wire.Output]wire.Records) error {
	count := len(m.outputs)
	for _, name := range slices.SortedFunc(maps.Keys(written), wire.Output.Compare) {
		if m.outputs[name] == nil {
			count++
		}
		if count > topology.MaxOutputs {
			return topology.TooManyOutputs(name)
		}
	}
	return nil
}
