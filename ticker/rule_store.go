package ticker

import (
	"errors"
	"fmt"
	"iter"
	"time"
)

// The limits of one symbol's rules. A tick that fires them all then makes less
// than 512 MiB of alerts and changed rows.
const (
	MaxRules = 200_000
	// MaxRuleBytes bounds the sum of their symbols, IDs, owners and metas.
	MaxRuleBytes = 32 << 20
)

// ErrTooManyRules is wrapped by the error for a rule that is past a symbol's limits.
var ErrTooManyRules = errors.New("too many rules")

// A RuleLoad is how much of its limits a symbol has used.
type RuleLoad struct{ rules, bytes uint32 }

// Rules returns how many rules there are.
func (l *RuleLoad) Rules() int { return int(l.rules) }

// Add counts a valid rule, or refuses it with [ErrTooManyRules].
func (l *RuleLoad) Add(r *Rule) error {
	switch {
	case l.rules >= MaxRules:
		return fmt.Errorf("%w: %s has %d, which is the limit", ErrTooManyRules, r.Symbol, l.rules)
	case l.bytes+r.size() > MaxRuleBytes:
		return fmt.Errorf("%w: the ids and meta of those of %s would pass the limit of %d MiB", ErrTooManyRules, r.Symbol, MaxRuleBytes>>20)
	}
	l.rules, l.bytes = l.rules+1, l.bytes+r.size()
	return nil
}

// Remove undoes Add.
func (l *RuleLoad) Remove(r *Rule) { l.rules, l.bytes = l.rules-1, l.bytes-r.size() }

func (r *Rule) size() uint32 { return uint32(len(r.Symbol) + len(r.ID) + len(r.Owner) + len(r.Meta)) }

// RuleLoad returns the load of the symbol's rules.
func (s *State) RuleLoad() RuleLoad { return s.watch.load }

func ruleName(id string) string { return string(ruleRows) + id }

// AddRule makes a rule fire on the ticks that are applied from now on, except
// on those that were plain entries up to after. It reads no row, so if the
// symbol may have a rule of that ID, call [State.DeleteRule] first.
func (s *State) AddRule(rule Rule, after Seq, rows Rows) error {
	if err := rule.Validate(); err != nil {
		return err
	}
	if rule.ID == "" {
		return errors.New("a rule needs an id")
	}
	if rule.Expires == EndOfDay {
		return errors.New("only a Market knows the end of the day")
	}
	if err := s.watch.add(&rule, &s.stats); err != nil {
		return err
	}
	if s.watch.load.rules == 1 { // any rows are of a state that was deleted, and would upset the count
		deleteRuleRows(rows)
	}
	value, add := rule.AppendValue(make([]byte, 0, 64)), rows.PutRow
	if ledger, ok := rows.(Ledger); ok {
		add = ledger.AddRow
		if rule.Owner != "" {
			ledger.AddIndex(RulesTerm(rule.Owner), rule.ID, value)
		}
	}
	add(ruleName(rule.ID), value)
	s.watch.wake(rule.Expires)
	if rule.Expires != 0 {
		add(rule.expiryName(), value)
	}
	(&rung{Rule: rule, after: after, firedOn: never}).put(add)
	return nil
}

// A Put adds a rule, in place of any that its symbol has with the same ID.
type Put struct {
	Rule Rule
	// After is as for [State.AddRule], and Stored is when the Put was.
	After  Seq
	Stored time.Time
	// Handled is the present, if that is later: a group that is behind files its firings under it.
	Handled time.Time
	// New promises that there is no such rule, so that none is looked for.
	New bool
	// SkipUnchanged passes the rule over if it is in effect just so, or has fired within FiredWithin.
	SkipUnchanged bool
	FiredWithin   time.Duration
}

// Reads returns the names of the rows that the Put may read.
func (p *Put) Reads() []string {
	if p.New {
		return nil
	}
	return append(p.firedRowNames(), ruleName(p.Rule.ID))
}

// PutRule carries out a Put. The Market may be nil, unless the rule expires with the day.
func (s *State) PutRule(p *Put, m *Market, rows Rows) (err error) {
	rule, old := p.Rule, (*Rule)(nil)
	if rule.Expires == EndOfDay && m != nil {
		rule.Expires = m.calendar().endOfDay(p.Stored)
	}
	if !p.New {
		old, err = s.rule(rule.Symbol, rule.ID, rows)
	}
	skip := p.SkipUnchanged && old != nil && old.same(rule)
	if p.SkipUnchanged && old == nil && err == nil {
		skip, err = p.hasFired(rows)
	}
	if skip || err != nil {
		return err
	}
	if old != nil {
		s.watch.remove(old, rows)
	}
	if rule.Expires.Passed(p.Stored) {
		return nil
	}
	return s.AddRule(rule, p.After, rows)
}

// rule returns nil if there is none with the ID.
func (s *State) rule(symbol, id string, rows Rows) (*Rule, error) {
	if s.watch.load.rules == 0 {
		return nil, nil
	}
	value, found := rows.Row(ruleName(id))
	if !found {
		return nil, nil
	}
	rule := &Rule{Symbol: symbol}
	return rule, rule.DecodeValue(value)
}

// DeleteRule deletes the rule with an ID, if the symbol has one.
func (s *State) DeleteRule(symbol, id string, rows Rows) error {
	return s.DeleteRuleOf("", symbol, id, rows)
}

// DeleteRuleOf is DeleteRule, but passes over a rule of another owner, unless owner is "".
func (s *State) DeleteRuleOf(owner, symbol, id string, rows Rows) error {
	rule, err := s.rule(symbol, id, rows)
	if rule != nil && err == nil && (owner == "" || owner == rule.Owner) {
		s.watch.remove(rule, rows)
	} else if ledger, ok := rows.(Ledger); ok && owner != "" { // the index outlives a state that was deleted
		ledger.DeleteIndex(RulesTerm(owner), id, id+"\x00")
	}
	return err
}

// DeleteRules deletes all of the symbol's rules.
func (s *State) DeleteRules(symbol string, rows Rows) error {
	if ledger, ok := rows.(Ledger); ok {
		for rule, err := range Rules(symbol, "", rows.Rows) {
			if err != nil {
				return err
			} else if rule.Owner != "" {
				ledger.DeleteIndex(RulesTerm(rule.Owner), "", "")
			}
		}
	}
	deleteRuleRows(rows)
	s.watch.load = RuleLoad{}
	s.watch.restIfEmpty()
	return nil
}

func deleteRuleRows(rows Rows) {
	rows.DeleteRows(string(ladderRows), (ladders - 1).end())
	rows.DeleteRows(string(ruleRows), string(ruleRows+1))
	rows.DeleteRows(string(expiryRows), string(expiryRows+1))
}

func (w *watch) remove(rule *Rule, rows Rows) {
	for _, l := range laddersOf[rule.When] {
		rows.DeleteRow(l.rowName(l.height(rule.Level()), rule.ID))
	}
	w.unlist(rule, rows)
	w.restIfEmpty()
}

// unlist removes a rule from all but its ladders.
func (w *watch) unlist(rule *Rule, rows Rows) {
	w.load.Remove(rule)
	rows.DeleteRow(ruleName(rule.ID))
	if rule.Expires != 0 {
		rows.DeleteRow(rule.expiryName())
	}
	if ledger, ok := rows.(Ledger); ok && rule.Owner != "" {
		ledger.DeleteIndex(RulesTerm(rule.Owner), rule.ID, rule.ID+"\x00")
	}
}

// Rules yields a symbol's rules in the order of their IDs' bytes, from one ID
// on. An error is the last that it yields.
func Rules(symbol, from string, scan Scan) iter.Seq2[Rule, error] {
	return func(yield func(Rule, error) bool) {
		for _, value := range scan(ruleName(from), string(ruleRows+1)) {
			rule := Rule{Symbol: symbol}
			if err := rule.DecodeValue(value); !yield(rule, err) || err != nil {
				return
			}
		}
	}
}
