package rule

import (
	"fmt"

	"github.com/ticklane/ticklane/ticker"
)

// The limits of one symbol's rules. A tick that fires them all then makes less
// than 512 MiB of alerts and changed rows.
const (
	MaxRules = 200_000
	// MaxRuleBytes bounds the sum of their symbols, IDs, owners and metas.
	MaxRuleBytes = 32 << 20
)

// A Load is how much of its limits a symbol has used.
type Load struct{ rules, bytes uint32 }

// Rules returns how many rules there are.
func (l *Load) Rules() int { return int(l.rules) }

// Add counts a valid rule, or refuses it with [ticker.ErrTooManyRules].
func (l *Load) Add(r *ticker.Rule) error {
	switch {
	case l.rules >= MaxRules:
		return fmt.Errorf("%w: %s has %d, which is the limit", ticker.ErrTooManyRules, r.Symbol, l.rules)
	case l.bytes+size(r) > MaxRuleBytes:
		return fmt.Errorf("%w: the ids and meta of those of %s would pass the limit of %d MiB",
			ticker.ErrTooManyRules, r.Symbol, MaxRuleBytes>>20)
	}
	l.rules, l.bytes = l.rules+1, l.bytes+size(r)
	return nil
}

// Remove undoes Add.
func (l *Load) Remove(r *ticker.Rule) { l.rules, l.bytes = l.rules-1, l.bytes-size(r) }

func size(r *ticker.Rule) uint32 {
	return uint32(len(r.Symbol) + len(r.ID) + len(r.Owner) + len(r.Meta))
}

// Load returns the load of the symbol's rules.
func (w *Watch) Load() Load { return w.load }
