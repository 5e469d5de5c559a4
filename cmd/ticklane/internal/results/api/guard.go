package api

import (
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// policy lets the page load its own files and nothing else.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; frame-ancestors 'none'"

// ParseOrigin returns one as a browser sends it, or "*".
func ParseOrigin(text string) (string, error) {
	origin := strings.ToLower(strings.TrimSuffix(text, "/"))
	u, err := url.Parse(origin)
	switch {
	case text == "*":
	case err != nil || u.Host == "" || u.Scheme+"://"+u.Host != origin:
		return "", fmt.Errorf("%q is not * or an origin such as https://app.example.com", text)
	case u.Scheme == "https" && u.Port() == "443", u.Scheme == "http" && u.Port() == "80":
		origin = strings.TrimSuffix(origin, ":"+u.Port())
	}
	return origin, nil
}

// ParseHost returns the name in a Host header.
func ParseHost(text string) (string, error) {
	if u, err := url.Parse("//" + text); err != nil || u.Host != text || u.Hostname() == "" || strings.Contains(text, "*") {
		return "", fmt.Errorf("%q is not a host's name, such as ticks.example.com", text)
	}
	return hostName(text), nil
}

func hostName(host string) string {
	return strings.ToLower(strings.TrimSuffix((&url.URL{Host: host}).Hostname(), "."))
}

// guard keeps other sites in the user's browser away, but for the Origins.
func (a *Access) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", policy)
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Cache-Control", "no-store")
		if host := hostName(r.Host); !a.answersTo(host) {
			fail(w, refuse(http.StatusForbidden, "this server does not answer to %q: ask for localhost or its address, or start serve with --proxy-host", host))
			return
		}
		if origin := r.Header.Get("Origin"); origin != "" && (slices.Contains(a.Origins, origin) || slices.Contains(a.Origins, "*")) {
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

// answersTo takes no unknown name on loopback, since a site could point one of its own there.
func (a *Access) answersTo(host string) bool {
	return host == "localhost" || net.ParseIP(host) != nil || slices.Contains(a.ProxyHosts, host) || !a.Loopback && len(a.ProxyHosts) == 0
}
