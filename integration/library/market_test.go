//go:build unix

package library_test

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/ticklane/ticklane/ticker/committed"

	"github.com/redis/go-redis/v9"

	"github.com/ticklane/ticklane/integration/localredis/redistest"
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/control"
	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/live"
)

// evaluators is a group that keeps quotes and fires alerts.
const evaluators = "evaluators"

// An exchange is a topic of ticks, which come as plain entries, and the rules of its evaluators.
type exchange struct {
	*testing.T
	mode  mode
	rdb   *redis.Client
	topic *shard.Topic
	admin *control.Admin
}

func newExchange(t *testing.T, m mode) *exchange {
	t.Helper()
	k := &exchange{T: t, mode: m, rdb: redistest.Client(t, redistest.RealAddr(t))}
	var err error
	k.topic, err = shard.Open(t.Context(), k.rdb, "ticks", shard.WithShards(2))
	k.must(err)
	k.admin, err = control.Open(t.Context(), k.rdb, k.topic.Name())
	k.must(err)
	return k
}

func (k *exchange) must(err error) {
	k.Helper()
	if err != nil {
		k.Fatal(err)
	}
}

// An event is a tick or a change of rules, and is stored when it returns.
type event func(k *exchange, symbol string) error

// ruleID is that of each symbol's one rule.
const ruleID = "x"

func tick(price int) event {
	return func(k *exchange, symbol string) error {
		return k.rdb.XAdd(k.Context(), &redis.XAddArgs{Stream: k.topic.Name(), Values: []string{"symbol", symbol, "price", strconv.Itoa(price)}}).Err()
	}
}

// below adds or replaces the rule.
func below(level int64) event {
	return func(k *exchange, symbol string) error {
		rule := ticker.NewRule(symbol, ticker.Below, ticker.Int(level))
		rule.ID = ruleID
		editor := live.NewEditor(k.topic, evaluators)
		_, err := editor.Put(k.Context(), []ticker.Rule{rule})
		return errors.Join(err, editor.Close(k.Context()))
	}
}

func removal(k *exchange, symbol string) error {
	editor := live.NewEditor(k.topic, evaluators)
	return errors.Join(editor.Delete(k.Context(), symbol, ruleID), editor.Close(k.Context()))
}

func (k *exchange) play(symbol string, events ...event) {
	k.Helper()
	for _, happen := range events {
		k.must(happen(k, symbol))
	}
}

// evaluate runs a member of a group until that has caught up.
func (k *exchange) evaluate(group string, opts ...shard.Option) {
	k.Helper()
	ctx, cancel := context.WithTimeout(k.Context(), redistest.Patience)
	defer cancel()
	k.must(live.Evaluate(ctx, k.topic, group, live.Config{}, slices.Concat(k.mode.consuming, opts, []shard.Option{shard.Drain()})...))
	k.must(ctx.Err())
}

// wantFired checks at which prices the evaluators have fired a symbol's alerts.
func (k *exchange) wantFired(symbol string, want ...string) {
	k.Helper()
	var got []string
	k.must(committed.Fired(k.Context(), k.topic, evaluators, time.Time{}, false, func(a ticker.Alert) error {
		if a.Symbol == symbol {
			got = append(got, a.Price.String())
		}
		return nil
	}))
	if !slices.Equal(got, want) {
		k.Errorf("%s fired at the prices %q, want %q", symbol, got, want)
	}
}
