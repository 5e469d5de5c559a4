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

// subscription reads what a client asks for. Without a choice of kinds, it is all that the client may have.
func subscription(r *request) (req events.Request, err error) {
	req.Owner, req.Symbols = r.whose(), map[string]bool{}
	for _, symbol := range r.query["symbol"] {
		req.Symbols[symbol] = true
	}
	if len(req.Symbols) > events.MaxSymbols || req.Symbols[""] {
		return req, refuse(http.StatusBadRequest, "symbol: give up to %d that are not empty, or none for all", events.MaxSymbols)
	}
	all := "quotes,candles,alerts"
	if r.role == stranger && req.Owner == "" {
		all = "quotes,candles"
	}
	for name := range strings.SplitSeq(cmp.Or(strings.Join(r.query["of"], ","), all), ",") {
		kind, known := events.Kinds[strings.TrimSpace(name)]
		if !known {
			return req, refuse(http.StatusBadRequest, "of: choose from quotes, candles and alerts, not %q", name)
		}
		req.Of[kind] = true
	}
	if last := cmp.Or(r.Header.Get("Last-Event-ID"), r.query.Get("last_event_id")); last != "" {
		id, err := events.ParseID(last)
		if err != nil {
			return req, refuse(http.StatusBadRequest, "Last-Event-ID: %w", err)
		}
		req.After = &id
	}
	return req, nil
}

func (s *Service) events(w http.ResponseWriter, plain *http.Request) {
	r, err := s.admit(w, plain, anybody)
	if err == nil {
		err = s.stream(r)
	}
	if err != nil {
		fail(w, err)
	}
}

// stream returns an error only if it has sent nothing.
func (s *Service) stream(r *request) error {
	req, err := subscription(r)
	if err == nil && req.Of[events.Alerts] {
		err = s.authorize(r, owners)
	}
	if err == nil && r.name != s.Home {
		err = s.openGroup(r, true)
	}
	if err != nil {
		return err
	}
	leave, err := s.accounts.enter(r, streams)
	if err != nil {
		return err
	}
	defer leave()
	defer s.listeners.Add(-1)
	if s.listeners.Add(1) > events.MaxClients {
		return events.ErrFull
	}
	follower, release, err := s.followers.hold(r.name)
	if err != nil {
		return err
	}
	defer release()
	return listen(r, follower, req)
}

func listen(r *request, f *follower, req events.Request) error {
	ctx, out := r.ctx, events.NewWriter(r.w)
	if r.Method == http.MethodHead {
		return nil
	}
	if r.role == user {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, r.expires)
		defer cancel()
	}
	hub, err := awaitHub(ctx, f, out, &req)
	var client *events.Client
	if err == nil {
		client, err = hub.Subscribe(req)
	}
	if err == nil {
		defer client.Close()
		err = client.Serve(ctx, out)
	}
	if out.Begun() {
		return nil // whatever has ended it, the client resumes
	}
	return err
}

// awaitHub keeps a client waiting while there is no group to follow, since a browser would not come back after an error.
// One that has come before its group gets all of that's events.
func awaitHub(ctx context.Context, f *follower, out *events.Writer, req *events.Request) (*events.Hub, error) {
	for said := (time.Time{}); ; {
		attempt, cancel := context.WithTimeout(ctx, time.Second)
		hub, err := f.hub(attempt)
		cancel()
		if err == nil || ctx.Err() != nil || errors.Is(err, errNoMarket) {
			return hub, err
		}
		if req.After == nil && errors.Is(err, shard.ErrNotFound) {
			req.After, said = new(events.ID), time.Time{}
			out.Position(req.After)
		}
		if time.Since(said) > 5*time.Second {
			said = time.Now()
			out.Comment("waiting for the group")
			if err := out.Flush(); err != nil {
				return nil, err
			}
		}
	}
}
