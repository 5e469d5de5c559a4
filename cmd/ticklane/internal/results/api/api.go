// Package api serves a group as JSON, and the page that shows it. openapi.yaml
// describes the routes.
package api

import (
	"context"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/control"
	"github.com/ticklane/ticklane/ticker"
	"github.com/ticklane/ticklane/ticker/live"
)

const (
	// answerTimeout is how long a request may wait for Redis.
	answerTimeout = 10 * time.Second
	maxInFlight   = 256
	maxBody       = 64 << 10
	// A load of rules has at most maxLoad bytes, and may stand still for loadPatience.
	maxLoad      = 1 << 30
	loadPatience = 30 * time.Second
)

//go:embed openapi.yaml page
var files embed.FS

// Config describes a Service.
type Config struct {
	Group string
	// WriteToken is what a request that writes must bear. Without one, none may.
	// ReadToken, if set, is what any other must bear, unless it has the WriteToken.
	WriteToken, ReadToken string
	// Reopen returns the topic that has the name now.
	Reopen func(context.Context) (Source, error)
	Logger *zap.Logger
}

// A Service answers for one group.
type Service struct {
	Config
	present   atomic.Pointer[following]
	listeners atomic.Int64
}

// An endpoint returns the body of its answer. It is whatever encodes as JSON.
type endpoint func(*http.Request) (any, error)

func (s *Service) endpoints() map[string]endpoint {
	return map[string]endpoint{
		"GET /status":                  s.status,
		"GET /quotes":                  s.quotes,
		"GET /quotes/{symbol}":         s.quote,
		"GET /candles/{symbol}":        s.candles,
		"GET /alerts":                  s.rules,
		"DELETE /alerts":               s.deleteRules,
		"GET /alerts/{symbol}":         s.rules,
		"DELETE /alerts/{symbol}":      s.deleteRules,
		"GET /alerts/{symbol}/{id}":    s.rule,
		"PUT /alerts/{symbol}/{id}":    s.putRule,
		"DELETE /alerts/{symbol}/{id}": s.deleteRule,
		"GET /fired":                   s.firedAlerts,
		"GET /dead":                    s.deadLetters,
		"POST /dead/{id}/retry":        s.remedy((*control.Admin).RetryDead),
		"DELETE /dead/{id}":            s.remedy((*control.Admin).DropDead),
	}
}

// Route adds the API and the page.
func (s *Service) Route(mux *http.ServeMux) {
	slots := make(chan struct{}, maxInFlight)
	handle := func(pattern string, h http.HandlerFunc) {
		mux.HandleFunc(pattern, s.authorized(func(w http.ResponseWriter, r *http.Request) {
			select {
			case slots <- struct{}{}:
				defer func() { <-slots }()
				h(w, r)
			default:
				fail(w, refuse(http.StatusServiceUnavailable, "there are %d requests in flight already", maxInFlight))
			}
		}))
	}
	for pattern, e := range s.endpoints() {
		handle(pattern, e.answer)
	}
	handle("POST /alerts", s.putRules)
	mux.HandleFunc("GET /events", s.authorized(s.events))
	static := map[string]string{"/{$}": "page/index.html", "/page.css": "page/page.css", "/page.js": "page/page.js", "/openapi.yaml": "openapi.yaml"}
	imported, _ := fs.Glob(files, "page/*/*") // only the pattern can be wrong
	for _, file := range imported {
		static[strings.TrimPrefix(file, "page")] = file
	}
	for path, file := range static {
		mux.HandleFunc("GET "+path, func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, files, file) })
	}
}

func writes(r *http.Request) bool { return r.Method != http.MethodGet && r.Method != http.MethodHead }

// A page is a list whose answer links to the next.
type page[T any] struct {
	items []T
	next  string
}

func (p page[T]) MarshalJSON() ([]byte, error) { return json.Marshal(list(p.items)) }

func (p page[T]) link(r *http.Request, h http.Header) {
	query := r.URL.Query()
	if p.next != "" {
		query.Set("cursor", p.next)
		h.Set("Link", fmt.Sprintf(`<?%s>; rel="next"`, query.Encode()))
	}
}

func (e endpoint) answer(w http.ResponseWriter, r *http.Request) {
	code := http.StatusOK
	if writes(r) {
		code = http.StatusAccepted // a member applies it in its turn
	}
	ctx, cancel := context.WithTimeout(r.Context(), answerTimeout)
	defer cancel()
	r.Body = http.MaxBytesReader(w, r.Body, maxBody)
	body, err := e(r.WithContext(ctx))
	if err != nil {
		fail(w, err)
		return
	}
	if p, ok := body.(interface {
		link(*http.Request, http.Header)
	}); ok {
		p.link(r, w.Header())
	}
	send(w, code, body)
}

// A refusal is an error with its HTTP status.
type refusal struct {
	error
	code int
}

func refuse(code int, format string, args ...any) error {
	return refusal{fmt.Errorf(format, args...), code}
}

func fail(w http.ResponseWriter, err error) {
	send(w, statusOf(err), map[string]string{"error": err.Error()})
}

func statusOf(err error) int {
	switch r, refused := errors.AsType[refusal](err); {
	case refused:
		return r.code
	case errors.Is(err, shard.ErrNotFound), errors.Is(err, live.ErrNoTicks):
		return http.StatusNotFound
	case errors.Is(err, ticker.ErrTooManyRules), errors.Is(err, shard.ErrOldFormat):
		return http.StatusConflict
	case errors.Is(err, ticker.ErrIntervalNotStored), errors.Is(err, ticker.ErrSymbolCase), errors.As(err, new(live.LineError)):
		return http.StatusBadRequest
	case errors.As(err, new(*http.MaxBytesError)):
		return http.StatusRequestEntityTooLarge
	}
	return http.StatusServiceUnavailable // what is not the request's fault is Redis's
}

func send(w http.ResponseWriter, code int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(body) // it fails only when the client has gone
}
