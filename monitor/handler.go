package monitor

import (
	"context"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/troika/troika/hybrid"
)

// patience is how long a client may take to send a request, or to read a reply.
const patience = 30 * time.Second

// Handler returns the monitor, to be mounted at any path that ends in a slash.
// Call it once: it keeps a history in the background until rt is closed.
//
// It has no token. Whoever can reach it can steer the program, so put it behind
// the server's own authentication. It refuses changes sent by another site's
// page. Against DNS rebinding, it answers only requests addressed to localhost,
// to an IP address or to one of hosts.
func Handler(rt *hybrid.Runtime, hosts ...string) http.Handler {
	if rt == nil {
		return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			refuse(w, http.StatusInternalServerError, errNoRuntime.Error())
		})
	}
	return guarded(withHosts(hosts, newSite(context.Background(), rt)))
}

func withHosts(hosts []string, next http.Handler) http.Handler {
	// No attacker can own these. The second is what package httptest sends.
	allowed := []string{"localhost", "example.com"}
	for _, host := range hosts {
		allowed = append(allowed, hostname(host))
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name := hostname(r.Host)
		if _, err := netip.ParseAddr(name); err != nil && !slices.Contains(allowed, name) {
			refuse(w, http.StatusForbidden, fmt.Sprintf("the host %q is not allowed; if it is this server's name, pass it to monitor.Handler", name))
			return
		}
		next.ServeHTTP(w, r)
	})
}

func hostname(host string) string {
	return strings.TrimSuffix(strings.ToLower((&url.URL{Host: host}).Hostname()), ".")
}

// guarded keeps other sites' pages from sending changes, and from framing or
// loading what is served. It also lets go of clients that stall.
func guarded(next http.Handler) http.Handler {
	crossOrigin := http.NewCrossOriginProtection()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'")
		h.Set("Cross-Origin-Resource-Policy", "same-origin")
		h.Set("Referrer-Policy", "same-origin")
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Cache-Control", "no-store")
		// A writer that has no deadlines is left to its server's.
		conn, deadline := http.NewResponseController(w), time.Now().Add(patience)
		_, _ = conn.SetReadDeadline(deadline), conn.SetWriteDeadline(deadline)
		if err := crossOrigin.Check(r); err != nil {
			refuse(w, http.StatusForbidden, err.Error())
			return
		}
		next.ServeHTTP(w, r)
	})
}
