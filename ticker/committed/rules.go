package committed

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/internal/rule"
	"github.com/ticklane/ticklane/ticker/market"
)

// A RuleCursor is where a page of rules begins. The zero value is the first page.
// Its text form is safe in a URL and in a shell.
type RuleCursor struct{ symbol, id string }

// ParseRuleCursor reads what [RuleCursor.String] returns.
func ParseRuleCursor(text string) (RuleCursor, error) {
	plain, err := base64.RawURLEncoding.DecodeString(text)
	symbol, id, ok := strings.Cut(string(plain), "\x00")
	if err != nil || !ok {
		return RuleCursor{}, errors.New("it is not a cursor that an earlier page gave")
	}
	return RuleCursor{symbol, id}, nil
}

func (c RuleCursor) String() string {
	return base64.RawURLEncoding.EncodeToString([]byte(c.symbol + "\x00" + c.id))
}

// Rules returns a page of up to limit of the rules that a group has committed,
// by symbol and then by ID: all of them, or those of the given symbols. The
// next page's cursor is zero if there is none.
func Rules(ctx context.Context, topic *shard.Topic, group string, from RuleCursor, limit int, symbols ...string) (page []ticker.Rule, next RuleCursor, err error) {
	if limit < 1 {
		return nil, next, fmt.Errorf("a page needs room for a rule, but its limit is %d", limit)
	}
	var watched []string
	err = shard.States(ctx, topic, group, func(symbol string, state *market.State) error {
		if load := state.Rules.Load(); load.Rules() > 0 && symbol >= from.symbol {
			watched = append(watched, symbol)
		}
		return nil
	}, symbols...)
	if err != nil {
		return nil, next, err
	}
	slices.Sort(watched)
	for _, symbol := range slices.Compact(watched) {
		if symbol != from.symbol {
			from.id = ""
		}
		rules, err := Symbol{topic, group, symbol}.Rules(ctx, from.id, limit+1-len(page))
		if err != nil {
			return nil, next, err
		}
		page = append(page, rules...)
		if len(page) > limit {
			return page[:limit], RuleCursor{symbol, page[limit].ID}, nil
		}
	}
	return page, next, nil
}

// OwnedRules is [Rules] for those of one owner. It reads only that owner's. For "" it is Rules.
func OwnedRules(ctx context.Context, topic *shard.Topic, group, owner string, from RuleCursor, limit int, symbols ...string) (page []ticker.Rule, next RuleCursor, err error) {
	if owner == "" || limit < 1 {
		return Rules(ctx, topic, group, from, limit, symbols...)
	}
	listed, err := AllOwned(ctx, topic, group, owner, symbols)
	first, _ := slices.BinarySearchFunc(listed, ticker.Rule{Symbol: from.symbol, ID: from.id}, compareRules)
	for some := range slices.Chunk(listed[first:], limit+1) {
		if err == nil && len(page) <= limit {
			some, err = inEffect(ctx, topic, group, some)
			page = append(page, some...)
		}
	}
	if len(page) > limit {
		return page[:limit], RuleCursor{page[limit].Symbol, page[limit].ID}, err
	}
	return page, next, err
}

// inEffect drops the rules that only the index has, which outlives a state that was deleted.
func inEffect(ctx context.Context, topic *shard.Topic, group string, listed []ticker.Rule) ([]ticker.Rule, error) {
	var asking errgroup.Group
	asking.SetLimit(16)
	for i := range listed {
		asking.Go(func() error {
			r, err := Rule(ctx, topic, group, listed[i].Symbol, listed[i].ID)
			if r.Owner != listed[i].Owner {
				listed[i] = ticker.Rule{}
			}
			if errors.Is(err, shard.ErrNotFound) {
				return nil
			}
			return err
		})
	}
	err := asking.Wait()
	return slices.DeleteFunc(listed, func(r ticker.Rule) bool { return r.ID == "" }), err
}

func compareRules(a, b ticker.Rule) int {
	return cmp.Or(strings.Compare(a.Symbol, b.Symbol), strings.Compare(a.ID, b.ID))
}

// AllOwned returns all rules that the index has of an owner, or those of some symbols, by symbol and then by ID.
func AllOwned(ctx context.Context, topic *shard.Topic, group, owner string, symbols []string) (rules []ticker.Rule, err error) {
	now := time.Now()
	err = shard.Index(ctx, topic, group, rule.OwnedTerm(owner), func(symbol, _ string, value []byte) error {
		r, err := rule.Decode(symbol, value)
		if !r.Expires.Passed(now) && (len(symbols) == 0 || slices.Contains(symbols, symbol)) {
			rules = append(rules, r)
		}
		return err
	})
	slices.SortFunc(rules, compareRules)
	return rules, err
}

// Rule returns the rule that a group has committed under a symbol and an ID. If there is none, the error wraps [shard.ErrNotFound].
func Rule(ctx context.Context, topic *shard.Topic, group, symbol, id string) (ticker.Rule, error) {
	var rules []ticker.Rule
	state, err := Symbol{topic, group, symbol}.State(ctx)
	if load := state.Rules.Load(); load.Rules() > 0 { // or any rows are of a state that was deleted
		rules, err = Symbol{topic, group, symbol}.Rules(ctx, id, 1)
	}
	if len(rules) == 0 || rules[0].ID != id {
		return ticker.Rule{}, cmp.Or(err, fmt.Errorf("rule %q of %s: %w", id, symbol, shard.ErrNotFound))
	}
	return rules[0], nil
}

// Rules returns up to limit rules, from an ID on.
func (c Symbol) Rules(ctx context.Context, from string, limit int) (rules []ticker.Rule, failed error) {
	now := time.Now()
	for r, err := range rule.All(c.Name, from, c.scan(ctx, &failed)) {
		if err != nil {
			return nil, fmt.Errorf("read the rules of %s: %w", c.Name, err)
		}
		if r.Expires.Passed(now) {
			continue
		}
		rules = append(rules, r)
		if len(rules) == limit {
			break
		}
	}
	return rules, failed
}
