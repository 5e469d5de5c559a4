package api

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/board"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/overview"
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/admin"
	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/live"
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

func (s *Service) status(r *http.Request) (any, error) {
	return overview.Read(r.Context(), s.Admin, s.Topic.Name(), s.Group)
}

func (s *Service) quotes(r *http.Request) (any, error) {
	var busiest int
	if err := param(r, "busiest", &busiest, parseLimit); err != nil {
		return nil, err
	}
	quotes, err := live.Quotes(r.Context(), s.Topic, s.Group, r.URL.Query()["symbol"]...)
	if busiest > 0 {
		quotes = board.Busiest(quotes, busiest)
	}
	return list(quotes), err
}

func (s *Service) quote(r *http.Request) (any, error) {
	symbol := r.PathValue("symbol")
	quotes, err := live.Quotes(r.Context(), s.Topic, s.Group, symbol)
	if len(quotes) == 0 {
		return nil, cmp.Or(err, fmt.Errorf("group %q has %w of %s", s.Group, live.ErrNoTicks, symbol))
	}
	return quotes[0], nil
}

func (s *Service) candles(r *http.Request) (any, error) {
	q := ticker.CandleQuery{Length: ticker.Minute.Length()}
	latest := maxLimit
	if err := cmp.Or(
		param(r, "interval", &q.Length, ticker.ParseLength), param(r, "latest", &latest, parseLimit),
		param(r, "since", &q.Since, parseTime), param(r, "until", &q.Until, parseTime),
	); err != nil {
		return nil, err
	}
	candles, err := live.Candles(r.Context(), s.Topic, s.Group, r.PathValue("symbol"), q)
	return list(candles[max(0, len(candles)-latest):]), err
}

// A deadLetter leaves out the content, which may be large.
type deadLetter struct {
	ID       shard.ID  `json:"id"`
	Shard    int       `json:"shard"`
	Key      string    `json:"key"`
	Held     bool      `json:"held"`
	Attempts int       `json:"attempts"`
	Failed   time.Time `json:"failed"`
	Reason   string    `json:"reason"`
}

var errEnough = errors.New("the list is full")

func (s *Service) deadLetters(r *http.Request) (any, error) {
	letters, limit := []deadLetter{}, pageSize
	if err := param(r, "limit", &limit, parseLimit); err != nil {
		return nil, err
	}
	err := s.Admin.Dead(r.Context(), s.Group, func(d admin.DeadLetter) error {
		letters = append(letters, deadLetter{d.ID, d.Shard, d.Key, d.Held, d.Attempts, d.Failed.UTC(), d.Reason})
		if len(letters) == limit {
			return errEnough
		}
		return nil
	})
	if errors.Is(err, errEnough) {
		err = nil
	}
	return letters, err
}
