package api

import (
	"cmp"
	"errors"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/committed"
	"github.com/ticklane/ticklane/ticker/live"
	"github.com/ticklane/ticklane/ticker/settings"

	"github.com/xhit/go-str2duration/v2"
)

type rulePage struct {
	Rules []ticker.Rule `json:"rules"`
	Next  string        `json:"next,omitempty"`
}

func (s *Service) rules(r *http.Request) (any, error) {
	var from committed.RuleCursor
	if err := checkOwner(r); err != nil {
		return nil, err
	}
	limit := pageSize
	if err := cmp.Or(param(r, "limit", &limit, parseLimit), param(r, "cursor", &from, committed.ParseRuleCursor)); err != nil {
		return nil, err
	}
	rules, next, err := committed.OwnedRules(r.Context(), s.topic(), s.Group, r.URL.Query().Get("owner"), from, limit, symbolOf(r)...)
	page := rulePage{Rules: list(rules)}
	if next != (committed.RuleCursor{}) {
		page.Next = next.String()
	}
	return page, err
}

// symbolOf returns that of the path, if it has one.
func symbolOf(r *http.Request) []string {
	if symbol := r.PathValue("symbol"); symbol != "" {
		return []string{symbol}
	}
	return nil
}

// checkOwner keeps a client that has failed to fill in its user from reaching everybody's.
func checkOwner(r *http.Request) error {
	query, err := url.ParseQuery(r.URL.RawQuery) // URL.Query drops what it cannot read
	if err != nil {
		return refuse(http.StatusBadRequest, "the query is not percent-encoded: %w", err)
	}
	if query.Has("owner") && (query.Get("owner") == "" || len(query["owner"]) > 1) {
		return refuse(http.StatusBadRequest, "owner: give one, or leave the parameter out")
	}
	return nil
}

// checkNoOwner is for the routes that would ignore an owner, and so reach another's rule or store one without.
func checkNoOwner(r *http.Request) error {
	if r.URL.Query().Has("owner") {
		return refuse(http.StatusBadRequest, "owner: this route has no such parameter; a rule's owner is a field of the rule")
	}
	return checkOwner(r)
}

func (s *Service) rule(r *http.Request) (any, error) {
	if err := checkNoOwner(r); err != nil {
		return nil, err
	}
	return committed.Rule(r.Context(), s.topic(), s.Group, r.PathValue("symbol"), r.PathValue("id"))
}

// edit runs a job of an Editor, as the request's skip_unchanged says.
func (s *Service) edit(r *http.Request, job func(*live.Editor) error) error {
	editor := live.NewEditor(s.topic(), s.Group)
	err := param(r, "skip_unchanged", new(time.Duration), func(text string) (time.Duration, error) {
		within, err := str2duration.ParseDuration(text)
		return within, cmp.Or(err, editor.SkipUnchanged(within))
	})
	if err == nil {
		err = job(editor)
	}
	return cmp.Or(err, editor.Close(r.Context()))
}

// A loaded says how many rules are stored, and why no more are.
type loaded struct {
	Added int    `json:"added"`
	Error string `json:"error,omitempty"`
}

// putRules has no time-out of its own, but ends when the client or Redis stands still.
func (s *Service) putRules(w http.ResponseWriter, r *http.Request) {
	var result loaded
	control := http.NewResponseController(w)
	extend := func() error {
		return errors.Join(control.SetReadDeadline(time.Now().Add(loadPatience)), control.SetWriteDeadline(time.Now().Add(2*loadPatience)))
	}
	err := s.edit(r, func(e *live.Editor) error {
		if err := checkNoOwner(r); err != nil {
			return err
		}
		_ = extend() // as it does after each part
		return e.PutLines(r.Context(), fullReads{http.MaxBytesReader(w, r.Body, maxLoad)}, func(rules []ticker.Rule) error {
			result.Added += len(rules)
			return extend()
		})
	})
	code := http.StatusAccepted
	if err != nil {
		code, result.Error = statusOf(err), err.Error()
	}
	send(w, code, result)
}

// fullReads makes few and large parts of a body that arrives in small pieces.
type fullReads struct{ io.Reader }

func (f fullReads) Read(p []byte) (n int, err error) {
	for more := 0; n < min(len(p), 256<<10) && err == nil; n += more {
		more, err = f.Reader.Read(p[n:])
	}
	return n, err
}

func (s *Service) putRule(r *http.Request) (any, error) {
	body, err := io.ReadAll(r.Body)
	if _, large := errors.AsType[*http.MaxBytesError](err); large {
		return nil, refuse(http.StatusRequestEntityTooLarge, "a body has at most %d bytes", maxBody)
	}
	zone, zoneErr := settings.Zone(r.Context(), s.topic(), s.Group)
	if zoneErr != nil {
		return nil, zoneErr
	}
	var rule ticker.Rule
	if err := cmp.Or(err, checkNoOwner(r), rule.UnmarshalJSONIn(body, zone)); err != nil {
		return nil, refusal{err, http.StatusBadRequest}
	}
	symbol, id := r.PathValue("symbol"), r.PathValue("id")
	if cmp.Or(rule.Symbol, symbol) != symbol || cmp.Or(rule.ID, id) != id {
		return nil, refuse(http.StatusBadRequest, "the body names another symbol or id than the path")
	}
	rule.Symbol, rule.ID = symbol, id
	if err := rule.Validate(); err != nil {
		return nil, refusal{err, http.StatusBadRequest}
	} else if rule.Expires.Passed(time.Now()) {
		return nil, refuse(http.StatusBadRequest, "expires: %v is in the past", rule.Expires)
	}
	return rule, s.edit(r, func(e *live.Editor) error {
		_, err := e.Put(r.Context(), []ticker.Rule{rule})
		return err
	})
}

func (s *Service) deleteRule(r *http.Request) (any, error) {
	if err := checkNoOwner(r); err != nil {
		return nil, err
	}
	symbol, id := r.PathValue("symbol"), r.PathValue("id")
	if len(symbol) > ticker.MaxSymbol || len(id) > ticker.MaxRuleID {
		return nil, refuse(http.StatusBadRequest, "a symbol has at most %d bytes, and an id %d", ticker.MaxSymbol, ticker.MaxRuleID)
	}
	return map[string]string{"symbol": symbol, "id": id}, s.edit(r, func(e *live.Editor) error { return e.Delete(r.Context(), symbol, id) })
}

// A removal is of all of a symbol's rules, or of so many of an owner's.
type removal struct {
	Symbol   string `json:"symbol,omitempty"`
	Owner    string `json:"owner,omitempty"`
	Removed  *int   `json:"removed,omitempty"`
	Complete bool   `json:"complete"`
}

func (s *Service) deleteRules(r *http.Request) (any, error) {
	done := &removal{Symbol: r.PathValue("symbol"), Owner: r.URL.Query().Get("owner"), Complete: true}
	if err := checkOwner(r); err != nil || done.Symbol+done.Owner == "" || len(done.Symbol) > ticker.MaxSymbol {
		return nil, cmp.Or(err, refuse(http.StatusBadRequest, "name an owner, or a symbol of at most %d bytes", ticker.MaxSymbol))
	}
	for name := range r.URL.Query() {
		if name != "owner" { // a misspelt one would remove everybody's rules
			return nil, refuse(http.StatusBadRequest, "%.64q is no parameter of a removal; the only one is owner", name)
		}
	}
	return done, s.edit(r, func(e *live.Editor) (err error) {
		if done.Owner == "" {
			return e.DeleteAll(r.Context(), done.Symbol)
		}
		done.Removed = new(int)
		*done.Removed, done.Complete, err = e.DeleteOwned(r.Context(), done.Owner, symbolOf(r)...)
		return err
	})
}
