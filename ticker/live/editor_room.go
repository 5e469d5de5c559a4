package live

import (
	"context"
	"errors"

	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/ticker"
)

// A room has what a symbol's rules will come to, at most. Each rule counts as a new one, until the limit is reached.
type room struct {
	ticker.RuleLoad
	// committed has the rules that were in effect then, by ID.
	committed map[string]*ticker.Rule
}

// measureRooms reads the loads of the symbols that are new to the Editor.
func (e *Editor) measureRooms(ctx context.Context, rules []ticker.Rule) error {
	var symbols []string
	for i := range rules {
		if symbol := rules[i].Symbol; e.rooms[symbol] == nil {
			symbols, e.rooms[symbol] = append(symbols, symbol), new(room)
		}
	}
	if len(symbols) == 0 {
		return nil
	}
	err := shard.States(ctx, e.topic, e.group, func(symbol string, state *ticker.State) error {
		e.rooms[symbol].RuleLoad = state.RuleLoad()
		return nil
	}, symbols...)
	if errors.Is(err, shard.ErrNotFound) {
		return nil
	}
	return err
}

func (e *Editor) admit(ctx context.Context, rule *ticker.Rule) error {
	r := e.rooms[rule.Symbol]
	full := r.Add(rule)
	if full == nil {
		return nil
	}
	if r.committed == nil {
		rules, err := committed{e.topic, e.group, rule.Symbol}.rules(ctx, "", ticker.MaxRules)
		if err != nil && !errors.Is(err, shard.ErrNotFound) {
			return err
		}
		r.committed = make(map[string]*ticker.Rule, len(rules))
		for i := range rules {
			r.committed[rules[i].ID] = &rules[i]
		}
	}
	old := r.committed[rule.ID]
	if old == nil {
		return full
	}
	r.Remove(old)
	r.committed[rule.ID] = new(*rule)
	return r.Add(rule)
}
