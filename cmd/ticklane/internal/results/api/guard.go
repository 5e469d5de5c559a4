package api

import (
	"crypto/subtle"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// policy lets the page load its own files and nothing else.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; frame-ancestors 'none'"

// Private reports whether only this machine can reach an address.
func Private(addr net.Addr) bool {
	tcp, _ := addr.(*net.TCPAddr)
	return tcp != nil && tcp.IP.IsLoopback()
}

// Guard keeps other sites in the user's browser away from a server at addr, but for some origins, of which
// "*" is any. On loopback it refuses any host name but localhost, since a site could point a name of its own there.
func Guard(next http.Handler, addr net.Addr, origins []string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", policy)
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Cache-Control", "no-store")
		if host := (&url.URL{Host: r.Host}).Hostname(); Private(addr) && host != "localhost" && net.ParseIP(host) == nil {
			fail(w, refuse(http.StatusForbidden, "this server is on loopback: ask for localhost or its address, not %q", host))
			return
		}
		if origin := r.Header.Get("Origin"); origin != "" && (slices.Contains(origins, origin) || slices.Contains(origins, "*")) {
			h.Set("Access-Control-Allow-Origin", origin)
			h.Set("Access-Control-Expose-Headers", "Link")
			h.Set("Vary", "Origin")
			if r.Method == http.MethodOptions {
				h.Set("Access-Control-Allow-Methods", "GET, PUT, POST, DELETE")
				h.Set("Access-Control-Allow-Headers", "Authorization, Content-Type, Last-Event-ID, Cache-Control")
				h.Set("Access-Control-Max-Age", "3600")
				w.WriteHeader(http.StatusNoContent)
				return
			}
		}
		next.ServeHTTP(w, r)
	})
}

func (s *Service) authorized(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if err := s.authorize(r); err != nil {
			w.Header().Set("WWW-Authenticate", "Bearer")
			fail(w, err)
			return
		}
		next(w, r)
	}
}

func (s *Service) authorize(r *http.Request) error {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		token = ""
	}
	switch {
	case same(token, s.WriteToken):
	case writes(r) && s.WriteToken == "":
		return refuse(http.StatusForbidden, "writing is off: start serve with TICKLANE_WRITE_TOKEN")
	case writes(r):
		return refuse(http.StatusUnauthorized, "send the write token as Authorization: Bearer TOKEN")
	// A browser's EventSource can send no header.
	case s.ReadToken != "" && !same(token, s.ReadToken) && !same(r.URL.Query().Get("access_token"), s.ReadToken):
		return refuse(http.StatusUnauthorized, "send the read token as Authorization: Bearer TOKEN, or as the parameter access_token")
	}
	return nil
}

func same(given, token string) bool {
	return token != "" && subtle.ConstantTimeCompare([]byte(given), []byte(token)) == 1
}
