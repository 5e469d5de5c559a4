package api

import (
	"cmp"
	"errors"
	"net/http"

	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/committed"
)

func (s *Service) firedAlerts(r *http.Request) (any, error) {
	q := committed.FiredQuery{Owner: r.URL.Query().Get("owner"), Limit: pageSize}
	if err := cmp.Or(
		checkOwner(r), param(r, "limit", &q.Limit, parseLimit), param(r, "since", &q.Since, parseTime), param(r, "cursor", &q.Before, committed.ParseFiredCursor),
	); err != nil {
		return nil, err
	}
	if hub := s.present.Load().hub; hub != nil && q == (committed.FiredQuery{Limit: q.Limit}) {
		if recent := hub.Latest.List(); len(recent) > q.Limit {
			return page[ticker.Alert]{recent[:q.Limit], committed.FiredBefore(recent[q.Limit-1]).String()}, nil
		}
	}
	alerts, next, err := committed.FiredPage(r.Context(), s.topic(), s.Group, q)
	if next != (committed.FiredCursor{}) {
		return page[ticker.Alert]{alerts, next.String()}, nil
	}
	if errors.Is(err, shard.ErrNotFound) {
		err = nil // the group has yet to start
	}
	return list(alerts), err
}
