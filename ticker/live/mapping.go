package live

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/ticker/mapping"
)

// mappingSetting is the topic's setting that says how to read its plain entries.
const mappingSetting = "ticker.mapping"

// A Mapping asks for a way to read a topic's plain entries.
type Mapping struct {
	// These are as in [mapping.Flags]. Each that is nil is inherited from the topic.
	Fields, Where *string
	// Replace makes them the topic's. Without it, they are stored if the topic
	// has no mapping yet, and else must agree with it.
	Replace bool

	Each, PriceScale, SizeScale, Date, TimeFormat, SymbolCase, Zone *string
}

// Validate reports a Mapping that cannot be read.
func (m Mapping) Validate() error {
	_, err := m.over(mapping.Flags{}).Parse()
	return err
}

// over returns f with the parts that m gives in place of its own.
func (m Mapping) over(f mapping.Flags) mapping.Flags {
	for to, given := range map[*string]*string{
		&f.Fields: m.Fields, &f.Where: m.Where, &f.Each: m.Each, &f.PriceScale: m.PriceScale, &f.SizeScale: m.SizeScale,
		&f.Date: m.Date, &f.TimeFormat: m.TimeFormat, &f.SymbolCase: m.SymbolCase, &f.Zone: m.Zone,
	} {
		if given != nil {
			*to = *given
		}
	}
	return f
}

// storedMapping is the value of mappingSetting, with all parts canonical. In format 2 it
// has Flags, and its Fields are a sentence that a build which knows only format 1 refuses.
type storedMapping struct {
	Fields string         `json:"fields"`
	Where  string         `json:"where"`
	Flags  *mapping.Flags `json:"flags,omitempty"`
}

func encodeMapping(flags mapping.Flags, format int) (string, error) {
	spec, err := flags.Parse()
	stored := storedMapping{Fields: "this mapping needs a newer ticklane", Flags: new(spec.Flags())}
	if old, fits := spec.Format1(); format == 1 && fits {
		stored = storedMapping{Fields: old.Fields(), Where: old.Where()}
	} else if format == 1 && err == nil {
		err = fmt.Errorf("store the mapping %v: %w", flags, shard.ErrOldFormat)
	}
	text, _ := json.Marshal(stored) // strings always encode
	return string(text), err
}

func decodeMapping(text string) (s storedMapping, spec mapping.Spec, err error) {
	if err = json.Unmarshal([]byte(text), &s); err == nil {
		spec, err = s.parse(s.flags())
	}
	if err != nil {
		return storedMapping{}, spec, fmt.Errorf("read the topic's stored mapping: %w", err)
	}
	return s, spec, nil
}

func (s storedMapping) flags() mapping.Flags {
	if s.Flags != nil {
		return *s.Flags
	}
	return mapping.Flags{Fields: s.Fields, Where: s.Where}
}

// parse reads flags with the meaning of s's format.
func (s storedMapping) parse(f mapping.Flags) (mapping.Spec, error) {
	if s.Flags == nil && f == (mapping.Flags{Fields: f.Fields, Where: f.Where}) {
		return mapping.ParseFormat1(f.Fields, f.Where)
	}
	return f.Parse()
}

// satisfies reports whether m asks for nothing else than s. A pair such as size=size does not count.
func (s storedMapping) satisfies(m Mapping) bool {
	canonical := func(f mapping.Flags) (mapping.Flags, error) {
		spec, err := s.parse(f)
		f = spec.Flags()
		f.Fields = spec.Fields()
		return f, err
	}
	has, _ := canonical(s.flags())
	wanted, err := canonical(m.over(s.flags()))
	return err == nil && wanted == has
}

// agree stores m, or checks it against what is stored.
func (m Mapping) agree(ctx context.Context, topic *shard.Topic) error {
	settings := topic.Settings("")
	text, found, err := settings.Get(ctx, mappingSetting)
	if err == nil && !found {
		if text, err = encodeMapping(m.over(mapping.Flags{}), topic.Format()); err == nil {
			text, err = settings.Init(ctx, mappingSetting, text)
		}
	}
	if err != nil {
		return err
	}
	stored, _, err := decodeMapping(text)
	if !m.Replace {
		if err != nil || stored.satisfies(m) {
			return err
		}
		return fmt.Errorf("topic %q reads its entries with %v, not %v: leave these flags out, or add --remap to change them for every group",
			topic.Name(), stored.flags(), m.over(stored.flags()))
	}
	wanted, err := encodeMapping(m.over(stored.flags()), topic.Format())
	if err != nil || wanted == text {
		return err
	}
	if err := settings.Set(ctx, mappingSetting, wanted); err != nil {
		return err
	}
	// Running members catch up first, so that a dead letter retried next meets the new mapping.
	return sleep(ctx, 2*followEvery)
}

// Spec returns how a topic's plain entries would be read if m replaced its
// mapping, and stores nothing. The topic is nil if it does not exist yet.
func (m Mapping) Spec(ctx context.Context, topic *shard.Topic) (spec mapping.Spec, err error) {
	var stored storedMapping
	if topic != nil {
		text, found, err := topic.Settings("").Get(ctx, mappingSetting)
		if found {
			stored, spec, err = decodeMapping(text)
		}
		if err != nil || found && m == (Mapping{}) {
			return spec, err
		}
	}
	return m.over(stored.flags()).Parse()
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
