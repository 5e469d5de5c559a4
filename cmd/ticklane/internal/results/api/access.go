package api

import (
	"cmp"
	"crypto/subtle"
	"net/http"
	"slices"
	"strings"
	"time"
)

// Access says who may ask for what.
type Access struct {
	// WriteToken is what an operator's request that writes must bear. Without one, none may.
	// ReadToken, if set, is what any other must bear, unless it has one of the other tokens.
	WriteToken, ReadToken string
	// TokenSecret is the key with which users' tokens are signed.
	TokenSecret string
	// Origins are those whose pages may call, of which "*" is any. ProxyHosts are the names that a proxy may pass on.
	Origins, ProxyHosts []string
	// AllGroups serves other groups, and states, also beyond this machine.
	AllGroups bool
	// Loopback is set if the server listens there.
	Loopback bool
}

// Private reports whether the server is for this machine alone.
func (a *Access) Private() bool { return a.Loopback && len(a.ProxyHosts) == 0 && a.TokenSecret == "" }

// A role is what a request's token makes of it.
type role int

const (
	stranger role = iota
	user
	reader
	writer
)

// A caller is who has sent a request.
type caller struct {
	role
	// These are a user's.
	owner   string
	expires time.Time
}

// An audience is those whom a route is for. Each includes the next.
type audience int

const (
	anybody audience = iota
	owners
	operators
	// insiders are the operators of a server that shows them all groups.
	insiders
)

func (a *Access) identify(r *request) (caller, error) {
	scheme, borne, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		borne = ""
	}
	inQuery := ""
	if !r.writes() {
		inQuery = r.query.Get("access_token") // a browser's EventSource can send no header
	}
	switch token := cmp.Or(borne, inQuery); {
	case same(borne, a.WriteToken):
		return caller{role: writer}, nil
	case same(borne, a.ReadToken), same(inQuery, a.ReadToken), a.ReadToken == "" && a.Private():
		return caller{role: reader}, nil
	case token != "" && a.TokenSecret != "":
		return verify(token, a.TokenSecret)
	case token != "" && !r.writes():
		return caller{}, refuse(http.StatusUnauthorized, "that is not this server's read token")
	}
	return caller{role: stranger}, nil
}

func same(given, token string) bool {
	return token != "" && subtle.ConstantTimeCompare([]byte(given), []byte(token)) == 1
}

func (s *Service) authorize(r *request, who audience) error {
	if r.name != s.Home {
		who = insiders
	}
	switch {
	case r.role == user && who > owners:
		return refuse(http.StatusForbidden, "a user's token reaches only the market data, rules and alerts of group %q", s.Home.Group)
	case r.role == user && cmp.Or(r.query.Get("owner"), r.owner) != r.owner:
		return errOthers
	case r.role == user:
	case r.writes() && s.WriteToken == "" && (s.TokenSecret == "" || who > owners):
		return refuse(http.StatusForbidden, "writing is off: start serve with TICKLANE_WRITE_TOKEN")
	case r.writes() && r.role != writer:
		return refuse(http.StatusUnauthorized, "send the write token%s as Authorization: Bearer TOKEN", s.orUsers(who))
	case r.role == stranger && s.ReadToken != "":
		return refuse(http.StatusUnauthorized, "send the read token%s as Authorization: Bearer TOKEN, or as the parameter access_token", s.orUsers(who))
	case r.role == stranger && who == owners && s.TokenSecret != "":
		return refuse(http.StatusUnauthorized, "send a user's token as Authorization: Bearer TOKEN, or as the parameter access_token")
	case r.role == stranger && who > anybody:
		return refuse(http.StatusUnauthorized, "others can reach this server, so it gives only quotes and candles without a token: "+
			"start serve with TICKLANE_READ_TOKEN, and send that as Authorization: Bearer TOKEN")
	case who == insiders && !s.showsAll(r):
		return refuse(http.StatusForbidden, "other groups, and states, are served only to this machine: start serve with --all-groups")
	}
	return nil
}

var errOthers = refuse(http.StatusForbidden, "owner: a user's token reaches no other owner than its own")

func (a *Access) orUsers(who audience) string {
	if a.TokenSecret != "" && who <= owners {
		return ", or a user's,"
	}
	return ""
}

// showsAll does not take a request for this machine's if it says that a proxy has passed it on, or may be any site's.
func (a *Access) showsAll(r *request) bool {
	proxied := r.Header.Get("X-Forwarded-For")+r.Header.Get("Forwarded")+r.Header.Get("X-Real-IP") != ""
	anySite := r.Header.Get("Origin") != "" && !r.writes() && slices.Contains(a.Origins, "*")
	return a.AllGroups || a.Private() && !proxied && !anySite
}

// whose returns the owner to whom the request is confined, or "".
func (r *request) whose() string { return cmp.Or(r.owner, r.query.Get("owner")) }
