package api

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/results/events"
	"github.com/ticklane/ticklane/shard"
)

func parseRequest(r *http.Request) (req events.Request, err error) {
	query := r.URL.Query()
	req.Owner, req.Symbols = query.Get("owner"), map[string]bool{}
	for _, symbol := range query["symbol"] {
		req.Symbols[symbol] = true
	}
	if len(req.Symbols) > events.MaxSymbols || req.Symbols[""] {
		return req, refuse(http.StatusBadRequest, "symbol: give up to %d that are not empty, or none for all", events.MaxSymbols)
	}
	for name := range strings.SplitSeq(cmp.Or(strings.Join(query["of"], ","), "quotes,candles,alerts"), ",") {
		kind, known := events.Kinds[strings.TrimSpace(name)]
		if !known {
			return req, refuse(http.StatusBadRequest, "of: choose from quotes, candles and alerts, not %q", name)
		}
		req.Of[kind] = true
	}
	if last := cmp.Or(r.Header.Get("Last-Event-ID"), query.Get("last_event_id")); last != "" {
		id, err := events.ParseID(last)
		if err != nil {
			return req, refuse(http.StatusBadRequest, "Last-Event-ID: %w", err)
		}
		req.After = &id
	}
	return req, checkOwner(r)
}

// events keeps a client waiting while there is no group to follow, since a browser would not come back after an error.
func (s *Service) events(w http.ResponseWriter, r *http.Request) {
	req, err := parseRequest(r)
	if err != nil {
		fail(w, err)
		return
	}
	defer s.listeners.Add(-1)
	if s.listeners.Add(1) > events.MaxClients {
		fail(w, events.ErrFull)
		return
	}
	out := events.NewWriter(w)
	if r.Method == http.MethodHead {
		return
	}
	hub := s.awaitHub(r.Context(), out, &req)
	if hub == nil {
		return
	}
	client, err := hub.Subscribe(req)
	if err != nil {
		fail(w, err)
		return
	}
	defer client.Close()
	_ = client.Serve(r.Context(), out) // whatever has ended it, the client resumes
}

// awaitHub returns nil if the client leaves first. One that has come before its group gets all of that's events.
func (s *Service) awaitHub(ctx context.Context, out *events.Writer, req *events.Request) *events.Hub {
	for said := (time.Time{}); ; {
		attempt, cancel := context.WithTimeout(ctx, time.Second)
		hub, err := s.hub(attempt)
		cancel()
		if err == nil || ctx.Err() != nil {
			return hub
		}
		if req.After == nil && errors.Is(err, shard.ErrNotFound) {
			req.After = new(events.ID)
		}
		if time.Since(said) > 5*time.Second {
			said = time.Now()
			out.Comment("waiting for the group")
			if out.Flush() != nil {
				return nil
			}
		}
	}
}
