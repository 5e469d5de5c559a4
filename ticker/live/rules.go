package live

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/ticker"
)

// A Cursor is where a page of rules begins. The zero value is the first page.
// Its text form is safe in a URL and in a shell.
type Cursor struct{ symbol, id string }

// ParseCursor reads what [Cursor.String] returns.
func ParseCursor(text string) (Cursor, error) {
	plain, err := base64.RawURLEncoding.DecodeString(text)
	symbol, id, ok := strings.Cut(string(plain), "\x00")
	if err != nil || !ok {
		return Cursor{}, errors.New("it is not a cursor that an earlier page gave")
	}
	return Cursor{symbol, id}, nil
}

func (c Cursor) String() string {
	return base64.RawURLEncoding.EncodeToString([]byte(c.symbol + "\x00" + c.id))
}

// Rules returns a page of up to limit of the rules that a group has committed,
// by symbol and then by ID: all of them, or those of the given symbols. The
// next page's cursor is zero if there is none.
func Rules(ctx context.Context, topic *shard.Topic, group string, from Cursor, limit int, symbols ...string) (page []ticker.Rule, next Cursor, err error) {
	if limit < 1 {
		return nil, next, fmt.Errorf("a page needs room for a rule, but its limit is %d", limit)
	}
	var watched []string
	err = shard.States(ctx, topic, group, func(symbol string, state *ticker.State) error {
		if load := state.RuleLoad(); load.Rules() > 0 && symbol >= from.symbol {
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
		rules, err := committed{topic, group, symbol}.rules(ctx, from.id, limit+1-len(page))
		if err != nil {
			return nil, next, err
		}
		if page = append(page, rules...); len(page) > limit {
			return page[:limit], Cursor{symbol, page[limit].ID}, nil
		}
	}
	return page, next, nil
}

// rules returns up to limit rules, from an ID on.
func (c committed) rules(ctx context.Context, from string, limit int) (rules []ticker.Rule, failed error) {
	for rule, err := range ticker.Rules(c.symbol, from, c.scan(ctx, &failed)) {
		if err != nil {
			return nil, fmt.Errorf("read the rules of %s: %w", c.symbol, err)
		}
		if rules = append(rules, rule); len(rules) == limit {
			break
		}
	}
	return rules, failed
}
