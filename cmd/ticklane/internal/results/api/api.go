// Package api serves the groups of a Redis as JSON, and the page that shows them. openapi.yaml
// describes the routes.
package api

import (
	"context"
	"embed"
	"io/fs"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/redis/go-redis/v9"
	"go.uber.org/zap"

	"github.com/ticklane/ticklane/cmd/ticklane/internal/cli"
	"github.com/ticklane/ticklane/shard"
	"github.com/ticklane/ticklane/shard/control"
)

const maxInFlight = 256

//go:embed openapi.yaml page
var files embed.FS

// Config describes a Service.
type Config struct {
	// Home is the group of a request that names none.
	Home Name
	Access
	Redis redis.UniversalClient
	// Open returns the topic that has a name now.
	Open   func(ctx context.Context, topic string) (Source, error)
	Logger *zap.Logger
}

// A Name is that of a topic's group.
type Name struct{ Topic, Group string }

// A Source is a topic as it was opened. One that is deleted and made anew is another.
type Source struct {
	Topic *shard.Topic
	Admin *control.Admin
}

// A Service answers requests.
type Service struct {
	Config
	followers followers
	accounts  accounts
	// opened has a recent Source of some topics, by name.
	opened sync.Map
	// inFlight holds a token for each request but those for events, which are the listeners.
	inFlight  chan struct{}
	listeners atomic.Int64
}

// NewService returns one that must be run.
func NewService(c Config) *Service {
	s := &Service{Config: c, inFlight: make(chan struct{}, maxInFlight), accounts: accounts{all: map[string]*account{}}}
	s.followers.start(&s.Config)
	return s
}

// Run follows groups until ctx ends.
func (s *Service) Run(ctx context.Context) error {
	defer s.followers.stop()
	for cli.Sleep(ctx, sweepEvery) {
		s.sweepAccounts(ctx)
	}
	return nil
}

// A route says whom it is for, and what it needs.
type route struct {
	audience
	// market is set if the group must be an evaluator's.
	market bool
	answer endpoint
}

func (s *Service) routes() map[string]route {
	return map[string]route{
		"GET /quotes":            {anybody, true, s.quotes},
		"GET /quotes/{symbol}":   {anybody, true, quote},
		"GET /candles/{symbol}":  {anybody, true, candles},
		"GET /calendar/{symbol}": {anybody, true, zone},

		"GET /splits":                  {anybody, true, listSplits},
		"GET /splits/{symbol}":         {anybody, true, listSplits},
		"POST /splits":                 {operators, true, putSplits},
		"DELETE /splits/{symbol}/{at}": {operators, true, deleteSplit},

		"GET /alerts":                  {owners, true, listRules},
		"POST /alerts":                 {owners, true, putRules},
		"DELETE /alerts":               {owners, true, deleteRules},
		"GET /alerts/{symbol}":         {owners, true, listRules},
		"DELETE /alerts/{symbol}":      {owners, true, deleteRules},
		"GET /alerts/{symbol}/{id}":    {owners, true, getRule},
		"PUT /alerts/{symbol}/{id}":    {owners, true, putRule},
		"DELETE /alerts/{symbol}/{id}": {owners, true, deleteRule},
		"GET /fired":                   {owners, true, firedAlerts},

		"GET /status":           {operators, false, s.status},
		"POST /pause":           {operators, false, pause(true)},
		"POST /resume":          {operators, false, pause(false)},
		"GET /dead":             {operators, false, listDead},
		"GET /dead/{id}":        {operators, false, getDead},
		"POST /dead/{id}/retry": {operators, false, remedy((*control.Admin).RetryDead)},
		"DELETE /dead/{id}":     {operators, false, remedy((*control.Admin).DropDead)},

		"GET /state":   {insiders, false, getState},
		"GET /states":  {insiders, false, listStates},
		"GET /inspect": {insiders, false, inspect},
	}
}

// Handler adds the API and the page to what a mux has.
func (s *Service) Handler(mux *http.ServeMux) http.Handler {
	for pattern, route := range s.routes() {
		mux.Handle(pattern, s.answer(route.audience, func(r *request) (any, error) {
			if err := s.openGroup(r, route.market); err != nil {
				return nil, err
			}
			return route.answer(r)
		}))
	}
	mux.Handle("GET /groups", s.answer(insiders, s.groups))
	mux.HandleFunc("GET /events", s.events)

	static := map[string]string{"/{$}": "page/index.html", "/page.css": "page/page.css", "/page.js": "page/page.js", "/openapi.yaml": "openapi.yaml"}
	imported, _ := fs.Glob(files, "page/*/*") // only the pattern can be wrong
	for _, file := range imported {
		static[strings.TrimPrefix(file, "page")] = file
	}
	for path, file := range static {
		mux.HandleFunc("GET "+path, func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, files, file) })
	}
	return s.guard(mux)
}
