package api

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/admin"
	"github.com/ticklane/ticklane/shard/control"
)

// A deadLetter leaves out the content, which may be large.
type deadLetter struct {
	ID    shard.ID `json:"id"`
	Shard int      `json:"shard"`
	Key   string   `json:"key"`
	// Symbol is the key, or else the field of that name in a plain entry.
	Symbol   string    `json:"symbol,omitempty"`
	Held     bool      `json:"held"`
	Attempts int       `json:"attempts"`
	Created  time.Time `json:"created,omitzero"`
	Failed   time.Time `json:"failed"`
	Reason   string    `json:"reason"`
}

var errEnough = errors.New("the list is full")

func (s *Service) deadLetters(r *http.Request) (any, error) {
	letters, limit, latest := []deadLetter{}, pageSize, 0
	if err := cmp.Or(param(r, "limit", &limit, parseLimit), param(r, "latest", &latest, parseLimit)); err != nil {
		return nil, err
	}
	keepLatest := func() {
		slices.SortStableFunc(letters, func(a, b deadLetter) int { return cmp.Or(b.Failed.Compare(a.Failed), b.ID.Compare(a.ID)) })
		letters = letters[:min(latest, len(letters))]
	}
	err := s.Source().Admin.Dead(r.Context(), s.Group, func(d admin.DeadLetter) error {
		symbol := cmp.Or(d.Key, d.Fields["symbol"])
		letters = append(letters, deadLetter{d.ID, d.Shard, d.Key, symbol, d.Held, d.Attempts, d.Created.UTC(), d.Failed.UTC(), d.Reason})
		if latest == 0 && len(letters) == limit {
			return errEnough
		} else if latest > 0 && len(letters) > 2*latest+pageSize {
			keepLatest()
		}
		return nil
	})
	if latest > 0 {
		keepLatest()
	}
	if errors.Is(err, errEnough) {
		err = nil
	}
	return letters, err
}

// remedy returns the endpoint that retries or drops a dead letter.
func (s *Service) remedy(apply func(*control.Admin, context.Context, string, ...shard.ID) (int, error)) endpoint {
	return func(r *http.Request) (any, error) {
		id, err := shard.ParseID(r.PathValue("id"))
		if err != nil {
			return nil, refusal{err, http.StatusBadRequest}
		}
		_, err = apply(s.Source().Admin, r.Context(), s.Group, id)
		return map[string]shard.ID{"id": id}, err
	}
}
