package entries

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/ticker/internal/poll"
	"github.com/ticklane/ticklane/ticker/mapping"
)

// Setting is the topic's setting that says how to read its plain entries.
const Setting = "ticker.mapping"

// A Mapping asks for a way to read a topic's plain entries.
type Mapping struct {
	// These are as the flags --fields and --where. Each part that is nil is inherited from the topic.
	Fields, Where *string
	// Replace makes them the topic's. Without it, they are stored if the topic
	// has no mapping yet, and else must agree with it.
	Replace bool

	// These are as the flags of their names, and Zone is --input-tz.
	Each, PriceScale, SizeScale, Date, TimeFormat, SymbolCase, Zone, Assume *string
}

// over returns f with the parts that m gives in place of its own.
func (m Mapping) over(f mapping.Flags) mapping.Flags {
	for to, given := range map[*string]*string{
		&f.Fields: m.Fields, &f.Where: m.Where, &f.Each: m.Each, &f.PriceScale: m.PriceScale, &f.SizeScale: m.SizeScale,
		&f.Date: m.Date, &f.TimeFormat: m.TimeFormat, &f.SymbolCase: m.SymbolCase, &f.Zone: m.Zone, &f.Assume: m.Assume,
	} {
		if given != nil {
			*to = *given
		}
	}
	return f
}

// Validate reports a Mapping that cannot be read.
func (m Mapping) Validate() error {
	_, err := m.over(mapping.Flags{}).ParseAny()
	return err
}

// storedMapping is the value of [Setting], with all parts canonical.
type storedMapping struct {
	Flags *mapping.Flags `json:"flags"`
}

// Encode returns the value of [Setting] for some flags.
func Encode(flags mapping.Flags) (string, error) {
	spec, err := flags.ParseAny()
	if err != nil {
		return "", err
	}
	text, err := json.Marshal(storedMapping{new(spec.Flags())})
	return string(text), err
}

func decode(text string) (spec mapping.Spec, err error) {
	var stored storedMapping
	err = json.Unmarshal([]byte(text), &stored)
	if err == nil && stored.Flags == nil {
		err = shard.ErrOldFormat
	}
	if err == nil {
		spec, err = stored.Flags.ParseAny()
	}
	if err != nil {
		return spec, fmt.Errorf("read the topic's stored mapping: %w", err)
	}
	return spec, nil
}

// asksFor reports whether m asks for nothing else than a stored mapping.
func (m Mapping) asksFor(stored mapping.Spec) bool {
	wanted, err := m.over(stored.Flags()).ParseAny()
	return err == nil && wanted.Like(stored)
}

// agree stores m, or checks it against what is stored.
func (m Mapping) agree(ctx context.Context, topic *shard.Topic) error {
	text, err := m.first(ctx, topic)
	if err != nil {
		return err
	}
	stored, err := decode(text)
	switch {
	case m.Replace && !errors.Is(err, shard.ErrOldFormat): // one that cannot be read can still be replaced
		return m.replace(ctx, topic, stored.Flags())
	case err != nil || m.asksFor(stored):
		return err
	}
	return fmt.Errorf("topic %q reads its entries with %v, not %v: leave these flags out, or add --remap to change them for every group",
		topic.Name(), stored.Flags(), m.over(stored.Flags()))
}

// first stores m unless the topic has a mapping, and returns the setting.
func (m Mapping) first(ctx context.Context, topic *shard.Topic) (string, error) {
	text, found, err := topic.Settings("").Get(ctx, Setting)
	if err != nil || found {
		return text, err
	}
	text, err = Encode(m.over(mapping.Flags{}))
	if err != nil {
		return "", err
	}
	return topic.Settings("").Init(ctx, Setting, text)
}

func (m Mapping) replace(ctx context.Context, topic *shard.Topic, stored mapping.Flags) error {
	wanted, err := Encode(m.over(stored))
	if err != nil {
		return err
	}
	text, _, err := topic.Settings("").Get(ctx, Setting)
	if err != nil || text == wanted {
		return err
	}
	if err := topic.Settings("").Set(ctx, Setting, wanted); err != nil {
		return err
	}
	// Running members catch up first, so that a dead letter retried next meets the new mapping.
	return poll.Sleep(ctx, 2*poll.SettingsEvery)
}

// Spec returns how a topic's plain entries would be read if m replaced its mapping, and whether
// either says anything. It stores nothing. The topic is nil if it does not exist yet.
func (m Mapping) Spec(ctx context.Context, topic *shard.Topic) (spec mapping.Spec, mapped bool, err error) {
	if topic != nil {
		var text string
		if text, mapped, err = topic.Settings("").Get(ctx, Setting); mapped {
			spec, err = decode(text)
		}
	}
	if err == nil {
		spec, err = m.over(spec.Flags()).ParseAny()
	}
	return spec, mapped || m != Mapping{}, err
}

// A Kind is what a topic's plain entries are read as.
type Kind int

const (
	// Unmapped entries have the field key, unless a member brings a decoder.
	Unmapped Kind = iota
	// Ticks are those of a market.
	Ticks
	// Keyed entries have their key where key= says.
	Keyed
)

func kindOf(spec *mapping.Spec) Kind {
	if spec.Keyed() {
		return Keyed
	}
	return Ticks
}

// Kind returns what the entries would be if m replaced the topic's mapping. The topic is nil if it does not exist yet.
func (m Mapping) Kind(ctx context.Context, topic *shard.Topic) (Kind, error) {
	spec, mapped, err := m.Spec(ctx, topic)
	if !mapped {
		return Unmapped, err
	}
	return kindOf(&spec), err
}

// Check refuses m for a member that needs entries of another kind.
func (m Mapping) Check(ctx context.Context, topic *shard.Topic, needed Kind) error {
	spec, mapped, err := m.Spec(ctx, topic)
	switch {
	case err != nil && m.Replace: // a mapping that cannot be read can still be replaced
		return m.Validate()
	case err != nil || !mapped && needed == Ticks:
		return err
	}
	return checkKind(&spec, needed)
}

func checkKind(spec *mapping.Spec, needed Kind) error {
	switch {
	case kindOf(spec) == needed:
		return nil
	case needed == Ticks:
		return fmt.Errorf("the topic is not a market's, since its entries are read with --fields %q; give them to ticklane run", spec.Flags().Fields)
	}
	return errors.New("the mapping has no key=, such as key=order_id")
}
