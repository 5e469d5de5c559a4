package api

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/flags"
	"github.com/ticklane/ticklane/cmd/ticklane/internal/results/events"
)

const (
	// A list has pageSize items unless asked, and at most maxLimit.
	pageSize = 100
	maxLimit = 100_000
	// maxName bounds that of an owner, a topic or a group.
	maxName = 256
)

// A request is one that was admitted.
type request struct {
	*http.Request
	w     http.ResponseWriter
	ctx   context.Context
	query url.Values
	caller
	// account is nil unless the caller is a user.
	account *account
	name    Name
	// These are set once the group has been opened. The hub is nil unless it is followed just now.
	Source
	hub *events.Hub
}

// admit reads who asks, and for which group.
func (s *Service) admit(w http.ResponseWriter, plain *http.Request, who audience) (r *request, err error) {
	r = &request{Request: plain, w: w, ctx: plain.Context()}
	if r.query, err = url.ParseQuery(plain.URL.RawQuery); err != nil { // URL.Query drops what it cannot read
		return nil, refuse(http.StatusBadRequest, "the query is not percent-encoded: %w", err)
	}
	// A client that has failed to fill in its user must not reach everybody's rules, nor one without its group the wrong group.
	for _, name := range []string{"owner", "topic", "group"} {
		if given := r.query[name]; len(given) > 1 || len(given) == 1 && (given[0] == "" || len(given[0]) > maxName) {
			return nil, refuse(http.StatusBadRequest, "%s: give one of 1 to %d bytes, or leave the parameter out", name, maxName)
		}
	}
	r.name = Name{cmp.Or(r.query.Get("topic"), s.Home.Topic), cmp.Or(r.query.Get("group"), s.Home.Group)}
	if r.caller, err = s.identify(r); err != nil {
		return nil, err
	}
	return r, cmp.Or(s.authorize(r, who), r.checkWrite())
}

func (r *request) writes() bool { return r.Method != http.MethodGet && r.Method != http.MethodHead }

// segment returns a value of the path. A browser cannot send "." or ".." there, so "-" stands for the parameter of that name.
func (r *request) segment(name string) string {
	if r.defers(name) {
		return r.query.Get(name)
	}
	return r.PathValue(name)
}

func (r *request) defers(name string) bool {
	return r.PathValue(name) == "-" && r.query.Get(name) != ""
}

// checkWrite keeps a misspelt parameter from sending a change to everybody's rules, or to the wrong group.
func (r *request) checkWrite() error {
	names := []string{"topic", "group", "owner", "skip_unchanged"}
	for name := range r.query {
		if r.writes() && !slices.Contains(names, name) && !r.defers(name) {
			return refuse(http.StatusBadRequest, "%.64q is no parameter of a change, which has only %s", name, strings.Join(names, ", "))
		}
	}
	return nil
}

// param reads a parameter of the query into dst, if it is given.
func param[T any](r *request, name string, dst *T, parse func(string) (T, error)) (err error) {
	if text := r.query.Get(name); text != "" {
		if *dst, err = parse(text); err != nil {
			return refuse(http.StatusBadRequest, "%s: %w", name, err)
		}
	}
	return nil
}

var parseLimit = flags.Between(1, maxLimit)

func parseBool(text string) (bool, error) {
	if text != "true" && text != "false" {
		return false, errors.New("give true or false")
	}
	return text == "true", nil
}

func parseTime(text string) (time.Time, error) {
	t, err := time.Parse(time.RFC3339, text)
	if err != nil {
		return t, errors.New("give a time such as 2025-02-21T02:00:00Z, with any + as %2B")
	}
	return t, nil
}

// spellCursor returns what parseCursor reads.
func spellCursor(cursor any) string {
	text, _ := json.Marshal(cursor) // the cursors always encode
	return base64.RawURLEncoding.EncodeToString(text)
}

func parseCursor[T any](text string) (cursor T, err error) {
	plain, err := base64.RawURLEncoding.DecodeString(text)
	if err != nil || json.Unmarshal(plain, &cursor) != nil {
		return cursor, errors.New("it is not a cursor that an earlier page gave")
	}
	return cursor, nil
}
