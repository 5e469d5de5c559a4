package api

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/board"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/flags"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/report"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/results/events"
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/committed"
	"github.com/ticklane/ticklane/ticker/live"
	"github.com/ticklane/ticklane/ticker/settings"
)

// quotes asks Redis only for symbols that are named.
func (s *Service) quotes(r *request) (any, error) {
	q := board.Query{Prefix: r.query.Get("prefix"), Contains: r.query.Get("contains")}
	if r.query.Get("busiest") != "" {
		q.Order = board.ByTicks
	}
	if err := cmp.Or(
		param(r, "busiest", &q.Limit, parseLimit), param(r, "limit", &q.Limit, parseLimit),
		param(r, "sort", &q.Order, flags.OneOf(board.Orders...)), param(r, "cursor", &q.After, board.ParsePlace),
	); err != nil {
		return nil, err
	}
	if symbols := r.query["symbol"]; len(symbols) > 0 {
		quotes, err := live.Quotes(r.ctx, r.Topic, r.name.Group, symbols...)
		quotes, next := q.Of(quotes)
		return pageOf(quotes, next.String()), err
	}
	follower, release, err := s.followers.hold(r.name)
	if err != nil {
		return nil, err
	}
	defer release()
	hub, err := follower.hub(r.ctx)
	if err != nil {
		return nil, err
	}
	quotes, next, err := hub.Quotes(r.ctx, q)
	return pageOf(report.Rows(quotes, func(q *events.Quote) json.RawMessage { return q.JSON() }), next.String()), err
}

func quote(r *request) (any, error) {
	symbol := r.segment("symbol")
	quotes, err := live.Quotes(r.ctx, r.Topic, r.name.Group, symbol)
	if len(quotes) == 0 {
		return nil, cmp.Or(err, fmt.Errorf("group %q has %w of %s", r.name.Group, live.ErrNoTicks, symbol))
	}
	return quotes[0], nil
}

var usualIntervals = []ticker.Interval{ticker.Minute, 5 * ticker.Minute, 15 * ticker.Minute, ticker.Hour, 4 * ticker.Hour, ticker.Day, 7 * ticker.Day, ticker.Month}

// intervalsOf returns those that are stored, and the usual ones that can be made of them.
func intervalsOf(keeps ticker.Keeps) (all []ticker.Interval) {
	for _, k := range keeps {
		all = append(all, k.Interval)
		for _, usual := range usualIntervals {
			if usual >= ticker.Day || usual%k.Interval == 0 {
				all = append(all, usual)
			}
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

func candles(r *request) (any, error) {
	q := ticker.CandleQuery{Interval: ticker.Minute}
	latest := maxLimit
	if err := cmp.Or(
		param(r, "interval", &q.Interval, ticker.ParseInterval), param(r, "latest", &latest, parseLimit),
		param(r, "since", &q.Since, parseTime), param(r, "until", &q.Until, parseTime),
	); err != nil {
		return nil, err
	}
	candles, err := live.Candles(r.ctx, r.Topic, r.name.Group, r.segment("symbol"), q)
	return list(candles[max(0, len(candles)-latest):]), err
}

func zone(r *request) (any, error) {
	days, err := settings.Calendar(r.ctx, r.Topic, r.name.Group)
	if err != nil {
		return nil, err
	}
	symbol := r.segment("symbol")
	return map[string]string{"symbol": symbol, "zone": days.ZoneOf(symbol).String()}, nil
}

func firedAlerts(r *request) (any, error) {
	q := committed.FiredQuery{Owner: r.whose(), Limit: pageSize}
	if err := cmp.Or(param(r, "limit", &q.Limit, parseLimit), param(r, "since", &q.Since, parseTime), param(r, "cursor", &q.Before, committed.ParseFiredCursor)); err != nil {
		return nil, err
	}
	if r.hub != nil && q == (committed.FiredQuery{Limit: q.Limit}) {
		if recent := r.hub.Latest.List(); len(recent) > q.Limit {
			return pageOf(recent[:q.Limit], committed.FiredBefore(recent[q.Limit-1]).String()), nil
		}
	}
	alerts, next, err := committed.FiredPage(r.ctx, r.Topic, r.name.Group, q)
	if next != (committed.FiredCursor{}) {
		return pageOf(alerts, next.String()), nil
	}
	if errors.Is(err, shard.ErrNotFound) {
		err = nil // the group has yet to start
	}
	return list(alerts), err
}
