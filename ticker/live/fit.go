package live

import (
	"fmt"

	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/ticker"
)

// RoundedWarning is for whoever has had a price rounded by [Fit].
const RoundedWarning = "prices are rounded to 12 places, since the topic is stored in format 1; after ticklane upgrade they keep 12 digits"

// Fit makes t a tick that a topic can store. One of format 1 has no running totals and
// only 12 places, and Fit reports whether it has rounded a price. One that would become 0 is an error.
func Fit(topic *shard.Topic, t *ticker.Tick) (rounded bool, err error) {
	if t.Size.Fine() {
		t.Size = t.Size.Coarse()
	}
	if !needsFormat2(t) || topic != nil && topic.Format() > 1 {
		return false, nil
	}
	if t.SizeIsTotal {
		return false, fmt.Errorf("a tick of %.64q has the day's total volume, but %w", t.Symbol, shard.ErrOldFormat)
	}
	if t.Price, err = coarse(t.Price); err == nil {
		t.PrevClose, err = coarse(t.PrevClose)
	}
	return true, err
}

func needsFormat2(t *ticker.Tick) bool { return t.Price.Fine() || t.PrevClose.Fine() || t.SizeIsTotal }

func coarse(d ticker.Decimal) (ticker.Decimal, error) {
	if rounded := d.Coarse(); rounded.Sign() == d.Sign() {
		return rounded, nil
	}
	return d, fmt.Errorf("%v would become 0: %w", d, shard.ErrOldFormat)
}
