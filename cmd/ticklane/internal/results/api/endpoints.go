package api

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/board"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/overview"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/report"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/results/events"
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/live"
	"github.com/ticklane/ticklane/ticker/settings"
)

const (
	// A list of rules or dead letters has pageSize unless asked, and at most maxLimit.
	pageSize = 100
	maxLimit = 100_000
)

// param reads a parameter of the query into dst, if it is given.
func param[T any](r *http.Request, name string, dst *T, parse func(string) (T, error)) (err error) {
	if text := r.URL.Query().Get(name); text != "" {
		if *dst, err = parse(text); err != nil {
			return refuse(http.StatusBadRequest, "%s: %w", name, err)
		}
	}
	return nil
}

func parseLimit(text string) (int, error) {
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 || n > maxLimit {
		return 0, fmt.Errorf("give a whole number from 1 to %d", maxLimit)
	}
	return n, nil
}

func parseTime(text string) (time.Time, error) {
	t, err := time.Parse(time.RFC3339, text)
	if err != nil {
		return t, errors.New("give a time such as 2025-02-21T02:00:00Z, with any + as %2B")
	}
	return t, nil
}

// list makes JSON's [] of no items.
func list[T any](items []T) []T { return append([]T{}, items...) }

// A groupStatus adds what a page needs to show it.
type groupStatus struct {
	overview.Overview
	Zone string `json:"zone"`
	// Writable is set if the routes that write are on.
	Writable bool `json:"writable"`
}

func (s *Service) status(r *http.Request) (any, error) {
	source := s.Source()
	o, err := overview.Read(r.Context(), source.Admin, source.Topic.Name(), s.Group)
	if errors.Is(err, shard.ErrLost) {
		return nil, refuse(http.StatusNotFound, "topic %q is gone from Redis", source.Topic.Name())
	} else if err != nil {
		return nil, err
	}
	zone, err := settings.Zone(r.Context(), source.Topic, s.Group)
	return groupStatus{o, zone.String(), s.WriteToken != ""}, err
}

func parseOrder(text string) (board.Order, error) {
	if !slices.Contains(board.Orders, board.Order(text)) {
		return "", fmt.Errorf("choose one of %v", board.Orders)
	}
	return board.Order(text), nil
}

// quotes asks Redis only for symbols that are named.
func (s *Service) quotes(r *http.Request) (any, error) {
	q := board.Query{Prefix: r.URL.Query().Get("prefix"), Contains: r.URL.Query().Get("contains")}
	if r.URL.Query().Get("busiest") != "" {
		q.Order = board.ByTicks
	}
	if err := cmp.Or(
		param(r, "busiest", &q.Limit, parseLimit), param(r, "limit", &q.Limit, parseLimit),
		param(r, "sort", &q.Order, parseOrder), param(r, "cursor", &q.After, board.ParsePlace),
	); err != nil {
		return nil, err
	}
	if symbols := r.URL.Query()["symbol"]; len(symbols) > 0 {
		quotes, err := live.Quotes(r.Context(), s.topic(), s.Group, symbols...)
		quotes, next := q.Of(quotes)
		return page[ticker.Quote]{quotes, next.String()}, err
	}
	hub, err := s.hub(r.Context())
	if err != nil {
		return nil, err
	}
	quotes, next, err := hub.Quotes(r.Context(), q)
	return page[json.RawMessage]{report.Rows(quotes, func(q *events.Quote) json.RawMessage { return q.JSON() }), next.String()}, err
}

func (s *Service) quote(r *http.Request) (any, error) {
	symbol := r.PathValue("symbol")
	quotes, err := live.Quotes(r.Context(), s.topic(), s.Group, symbol)
	if len(quotes) == 0 {
		return nil, cmp.Or(err, fmt.Errorf("group %q has %w of %s", s.Group, live.ErrNoTicks, symbol))
	}
	return quotes[0], nil
}

func (s *Service) candles(r *http.Request) (any, error) {
	q := ticker.CandleQuery{Interval: ticker.Minute}
	latest := maxLimit
	if err := cmp.Or(
		param(r, "interval", &q.Interval, ticker.ParseInterval), param(r, "latest", &latest, parseLimit),
		param(r, "since", &q.Since, parseTime), param(r, "until", &q.Until, parseTime),
	); err != nil {
		return nil, err
	}
	candles, err := live.Candles(r.Context(), s.topic(), s.Group, r.PathValue("symbol"), q)
	return list(candles[max(0, len(candles)-latest):]), err
}
