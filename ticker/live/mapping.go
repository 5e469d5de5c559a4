package live

import (
	"context"
	"encoding/json"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/mapping"
)

const (
	// mappingSetting is the topic's setting that says how to read its plain entries.
	mappingSetting = "ticker.mapping"
	// followEvery is how often a member looks for a new mapping.
	followEvery = 250 * time.Millisecond
	// followTimeout bounds one look, which cancelling alone would not end.
	followTimeout = time.Second
)

// A Mapping asks for a way to read a topic's plain entries.
type Mapping struct {
	// Fields and Where are as [mapping.Parse] reads them. Each that is nil is
	// inherited from the topic.
	Fields, Where *string
	// Replace makes them the topic's. Without it, they are stored if the topic
	// has no mapping yet, and else must agree with it.
	Replace bool
}

// Validate reports a Mapping that cannot be read.
func (m Mapping) Validate() error {
	_, err := m.over(storedMapping{})
	return err
}

// storedMapping is the value of mappingSetting, with both parts canonical.
type storedMapping struct {
	Fields string `json:"fields"`
	Where  string `json:"where"`
}

func (s storedMapping) encode() string {
	text, _ := json.Marshal(s) // strings always encode
	return string(text)
}

func (s storedMapping) String() string {
	return fmt.Sprintf("--fields %q --where %q", s.Fields, s.Where)
}

func decodeMapping(text string) (s storedMapping, spec mapping.Spec, err error) {
	if err = json.Unmarshal([]byte(text), &s); err == nil {
		spec, err = mapping.Parse(s.Fields, s.Where)
	}
	if err != nil {
		err = fmt.Errorf("read the topic's stored mapping: %w", err)
	}
	return s, spec, err
}

// over returns base with the parts that m gives in place of its own.
func (m Mapping) over(base storedMapping) (storedMapping, error) {
	if m.Fields != nil {
		base.Fields = *m.Fields
	}
	if m.Where != nil {
		base.Where = *m.Where
	}
	spec, err := mapping.Parse(base.Fields, base.Where)
	return storedMapping{spec.Fields(), spec.Where()}, err
}

// agree stores m, or checks it against what is stored.
func (m Mapping) agree(ctx context.Context, topic *shard.Topic) error {
	first, err := m.over(storedMapping{})
	if err != nil {
		return err
	}
	text, err := topic.Settings("").Init(ctx, mappingSetting, first.encode())
	if err != nil {
		return err
	}
	stored, _, err := decodeMapping(text)
	if err != nil && !m.Replace {
		return err
	}
	wanted, err := m.over(stored)
	switch {
	case err != nil || wanted == stored:
		return err
	case !m.Replace:
		return fmt.Errorf("topic %q reads its entries with %v, not %v: leave these flags out, or add --remap to change them for every group",
			topic.Name(), stored, wanted)
	}
	if err := topic.Settings("").Set(ctx, mappingSetting, wanted.encode()); err != nil {
		return err
	}
	// Running members catch up first, so that a dead letter retried next meets the new mapping.
	return sleep(ctx, 2*followEvery)
}

// An entryReader turns plain entries into records by the topic's present mapping.
type entryReader struct {
	topic *shard.Topic
	spec  atomic.Pointer[mapping.Spec]
}

func (r *entryReader) refresh(ctx context.Context) error {
	text, found, err := r.topic.Settings("").Get(ctx, mappingSetting)
	if err != nil {
		return err
	}
	if !found {
		return fmt.Errorf("the mapping of topic %q is gone: %w", r.topic.Name(), shard.ErrLost)
	}
	_, spec, err := decodeMapping(text)
	if err == nil {
		r.spec.Store(&spec)
	}
	return err
}

// follow keeps the mapping fresh until ctx ends. Through a failure the last
// one stays in use; only the first failure of a run is reported.
func (r *entryReader) follow(ctx context.Context, failed func(error)) {
	var last error
	for sleep(ctx, followEvery) == nil {
		look, cancel := context.WithTimeout(ctx, followTimeout)
		err := r.refresh(look)
		cancel()
		if err != nil && last == nil && ctx.Err() == nil {
			failed(err)
		}
		last = err
	}
}

func (r *entryReader) decode(entry shard.Entry) (key string, value []byte, err error) {
	var t ticker.Tick
	switch ok, err := r.spec.Load().Entry(entry.Lookup, &t); {
	case err != nil:
		return "", nil, err
	case !ok:
		return "", nil, shard.ErrFiltered
	}
	return t.Symbol, t.AppendValue(nil), nil
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
