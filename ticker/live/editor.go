package live

import (
	"context"
	"crypto/rand"
	"errors"

	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/ticker"
)

// madeUpID is the length of the ID of a rule that came without one: 80 random bits.
const madeUpID = 16

// An Editor changes a group's rules. A change travels with its symbol's ticks,
// and takes effect when the group has handled those before it, plain entries too; the group need
// not exist yet. An Editor is for one goroutine and one job, and must be closed.
type Editor struct {
	topic *shard.Topic
	group string
	pub   *shard.Publisher
	// loads has what each symbol's rules will come to, at most.
	loads map[string]*ticker.RuleLoad
	rules *ticker.Market
}

// NewEditor returns an Editor of a group's rules.
func NewEditor(topic *shard.Topic, group string) *Editor {
	return &Editor{topic, group, topic.NewPublisher(shard.ToGroup(group)), map[string]*ticker.RuleLoad{}, nil}
}

// Put sends rules, each in place of any that its symbol has with the same ID,
// and gives an ID to each that has none. They fire on no tick that was stored
// before the call. It returns how many of them, from the first on, are stored.
//
// It stops at a rule that is not valid, or that is past its symbol's limits as
// far as can be told: the error then wraps [ticker.ErrTooManyRules]. If changes
// that are still under way fill those limits, the group makes a dead letter of it.
func (e *Editor) Put(ctx context.Context, rules []ticker.Rule) (stored int, err error) {
	after, err := e.topic.LastEntry(ctx)
	for stored < len(rules) && err == nil {
		if err = e.put(ctx, &rules[stored], after); err == nil {
			stored++
		}
	}
	if err := e.pub.Flush(ctx); err != nil {
		return 0, err
	}
	return stored, err
}

func (e *Editor) put(ctx context.Context, rule *ticker.Rule, after shard.ID) error {
	if err := rule.Validate(); err != nil {
		return err
	}
	if level := rule.Level(); level.Fine() && e.topic.Format() == 1 {
		level, err := coarse(level)
		if err != nil {
			return err
		}
		leveled := ticker.NewRule(rule.Symbol, rule.When, level)
		rule.Price, rule.Percent = leveled.Price, leveled.Percent
	}
	op := byte(putRule)
	if rule.ID == "" {
		op, rule.ID = addRule, rand.Text()[:madeUpID]
	}
	if err := e.admit(ctx, rule); err != nil {
		return err
	}
	return e.pub.Enqueue(ctx, rule.Symbol, encodePut(op, rule, after), shard.After(after))
}

// admit counts each rule as a new one, and looks closer only at the limit.
func (e *Editor) admit(ctx context.Context, rule *ticker.Rule) error {
	c, load := committed{e.topic, e.group, rule.Symbol}, e.loads[rule.Symbol]
	if load == nil {
		state, err := c.state(ctx)
		if err != nil && !errors.Is(err, shard.ErrNotFound) {
			return err
		}
		load = new(state.RuleLoad())
		e.loads[rule.Symbol] = load
	}
	full := load.Add(rule)
	if full == nil {
		return nil
	}
	found, err := c.rules(ctx, rule.ID, 1)
	if err != nil && !errors.Is(err, shard.ErrNotFound) {
		return err
	}
	if len(found) == 0 || found[0].ID != rule.ID {
		return full
	}
	load.Remove(&found[0])
	return load.Add(rule)
}

// Delete returns once the deletion of a symbol's rules is stored. An ID that
// the symbol does not have by then is passed over.
func (e *Editor) Delete(ctx context.Context, symbol string, ids ...string) error {
	after, err := e.topic.LastEntry(ctx)
	if err != nil {
		return err
	}
	for _, id := range ids {
		if err := e.pub.Enqueue(ctx, symbol, encodeDelete(id), shard.After(after)); err != nil {
			return err
		}
	}
	return e.pub.Flush(ctx)
}

// Close ends the Editor, and checks that Redis still has what it stored.
func (e *Editor) Close(ctx context.Context) error { return e.pub.Close(ctx) }
