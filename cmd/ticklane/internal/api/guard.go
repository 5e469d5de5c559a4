package api

import (
	"net"
	"net/http"
	"net/url"
)

// policy lets the page load its own files and nothing else.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; frame-ancestors 'none'"

// Guard keeps other sites in the user's browser away from a server at addr. On
// loopback it refuses any host name but localhost, since a site could point a
// name of its own there.
func Guard(next http.Handler, addr net.Addr) http.Handler {
	tcp, _ := addr.(*net.TCPAddr)
	private := tcp != nil && tcp.IP.IsLoopback()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", policy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		if host := (&url.URL{Host: r.Host}).Hostname(); private && host != "localhost" && net.ParseIP(host) == nil {
			fail(w, refuse(http.StatusForbidden, "this server is on loopback: ask for localhost or its address, not %q", host))
			return
		}
		next.ServeHTTP(w, r)
	})
}
