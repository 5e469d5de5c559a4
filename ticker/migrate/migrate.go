// Package migrate converts what the evaluators of an earlier release have stored. It is the only reader of
// ticker's older formats. It serves ticklane upgrade, and is not for users.
package migrate

import (
	"cmp"
	"errors"
	"fmt"
	"maps"

	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/migrate"
	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/entries"
	"github.com/ticklane/ticklane/ticker/market"
	"github.com/ticklane/ticklane/ticker/settings"
)

// Market is the [migrate.App] of evaluating groups.
type Market struct {
	// Time has the rules of time for the groups that have none, as in format 1. Those
	// go on applying late ticks, unless it says otherwise.
	Time settings.TimeRules
}

// Topic converts the mapping.
func (Market) Topic(stored map[string]string) (map[string]string, error) {
	flags, isOld := oldMapping(stored[entries.Setting])
	if !isOld {
		return nil, nil
	}
	text, err := entries.Encode(flags)
	if err != nil {
		return nil, fmt.Errorf("convert the mapping: %w", err)
	}
	return map[string]string{entries.Setting: text}, nil
}

// Group gives an evaluating group its rules of time, and each of its symbols the candles that those ask for.
func (a Market) Group(stored map[string]string, ordered bool) (changed map[string]string, states *migrate.States, err error) {
	m, err := settings.Decode(stored)
	if errors.Is(err, shard.ErrOldFormat) {
		changed, m, err = a.addRules(stored)
	}
	if errors.Is(err, settings.ErrNoMarket) {
		return nil, nil, nil
	}
	if err != nil {
		return nil, nil, err
	}
	return changed, &migrate.States{
		IsOld: func(state []byte) bool {
			return errors.Is(new(market.State).UnmarshalBinary(state), market.ErrOldState)
		},
		RowsFrom: string(pageRows), RowsTo: string(pageRows + 1),
		Convert: func(state []byte, rows []migrate.Row) (migrate.Key, error) { return convert(m, ordered, state, rows) },
	}, nil
}

func (a Market) addRules(stored map[string]string) (changed map[string]string, m *market.Market, err error) {
	a.Time.Late = cmp.Or(a.Time.Late, new(ticker.ApplyLate))
	name, text, err := settings.First(a.Time)
	if err != nil {
		return nil, nil, err
	}
	stored = maps.Clone(stored)
	stored[name] = text
	m, err = settings.Decode(stored)
	return map[string]string{name: text}, m, err
}
