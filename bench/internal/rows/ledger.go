package rows

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"sync/atomic"

	"github.com/ticklane/ticklane/bench/internal/harness"
	"github.com/ticklane/ticklane/bench/internal/seam"
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/live"
)

// A ledger follows an ordered group's commits. It knows a tick by its number within its shard, after the rules there.
type ledger struct {
	fleet
	places [][]harness.Place
	// These are offsets, by shard: that of the last rule, and that of the last commit.
	rules, done []atomic.Uint64
	// loading is set from when the rules are sent until they are committed.
	loading atomic.Bool
}

func newLedger(f fleet) *ledger {
	l := &ledger{fleet: f, places: make([][]harness.Place, f.Shards), rules: make([]atomic.Uint64, f.Shards), done: make([]atomic.Uint64, f.Shards)}
	if f.Paced() {
		for tick := range f.Tape.First(f.Ticks()) {
			i := f.topic.ShardOf(f.Tape.Symbol(tick))
			l.places[i] = slices.AppendSeq(l.places[i], tick.Places())
		}
	}
	return l
}

func (l *ledger) option() shard.Option {
	return shard.OnCommit(func(c shard.Commit) {
		var newly iter.Seq[harness.Place]
		if l.loading.Load() {
			l.rules[c.Shard].Store(seam.Offset(c))
			return
		} else if l.Paced() {
			to := min(seam.Offset(c)-l.rules[c.Shard].Load(), uint64(len(l.places[c.Shard])))
			newly = slices.Values(l.places[c.Shard][min(l.done[c.Shard].Swap(to), to):to])
		}
		l.Committed(c.Handled, newly)
	})
}

// ready gives a group that is balanced its rules, and reports whether it has committed them.
func (l *ledger) ready(ctx context.Context) (bool, error) {
	if !l.loading.Load() {
		if balanced, err := l.balanced(ctx); err != nil || !balanced || !l.Paced() {
			return balanced, err
		}
		l.loading.Store(true)
		return false, l.putRules(ctx)
	}
	handled, idle, err := l.admin.Handled(ctx, group)
	for i := range l.rules {
		handled -= int64(l.rules[i].Load())
	}
	l.loading.Store(!idle || handled != 0)
	return !l.loading.Load(), err
}

func (l *ledger) putRules(ctx context.Context) error {
	var rules []ticker.Rule
	for symbol, price := range l.Levels {
		rules = append(rules, ticker.NewRule(symbol, ticker.Above, ticker.Int(price)))
		rules[len(rules)-1].ID = strconv.Itoa(len(rules))
	}
	editor := live.NewEditor(l.topic, group)
	_, err := editor.Put(ctx, rules)
	return errors.Join(err, editor.Close(ctx))
}

// Quotes also checks that every rule has fired.
func (l *ledger) Quotes(ctx context.Context) ([]ticker.Quote, error) {
	if left, err := seam.FirstRules(ctx, l.topic, group); err != nil {
		return nil, err
	} else if len(left) > 0 {
		return nil, fmt.Errorf("%w: the rule %s of %s has not fired", harness.ErrWrong, left[0].ID, left[0].Symbol)
	}
	return l.fleet.Quotes(ctx)
}
