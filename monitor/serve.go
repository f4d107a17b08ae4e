package monitor

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"github.com/troika/troika/hybrid"
)

// ErrAddress is an address that [Serve] will not listen on.
var ErrAddress = errors.New("bad address")

var errNoRuntime = errors.New("monitor: the Runtime is nil")

// Serve serves the monitor in the background until ctx ends, and returns its
// URL. The URL holds a random token, which every request needs.
//
// If a page is open, closing rt waits up to 0.3 s to send it the final figures.
//
// The address is a port with or without a loopback host, such as "localhost:0",
// ":8080" or "8080". Port 0 picks a free one. Other hosts are refused, since
// the token would cross the network in the clear: use an SSH tunnel.
func Serve(ctx context.Context, rt *hybrid.Runtime, address string) (url string, err error) {
	if rt == nil {
		return "", errNoRuntime
	}
	at, err := loopback(address)
	if err != nil {
		return "", fmt.Errorf("monitor: %w %q: %w", ErrAddress, address, err)
	}
	if err := ctx.Err(); err != nil {
		return "", fmt.Errorf("monitor: %w", err)
	}
	listener, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(at))
	if err != nil {
		return "", fmt.Errorf("monitor: %w; port 0 picks a free one", err)
	}
	token, site := rand.Text(), newSite(ctx, rt)
	server := &http.Server{
		Handler:           guarded(withToken(token, site)),
		ReadHeaderTimeout: patience, IdleTimeout: time.Minute, MaxHeaderBytes: 64 << 10,
	}
	go func() { _ = server.Serve(listener) }() // it ends only when it is closed
	context.AfterFunc(ctx, func() {
		site.cancel(ctx)
		_ = server.Close()
	})
	return fmt.Sprintf("http://%s/%s/", listener.Addr(), token), nil
}

// loopback resolves an address with no help from DNS.
func loopback(address string) (netip.AddrPort, error) {
	if address = strings.TrimSpace(address); address == "" {
		address = ":0"
	} else if !strings.Contains(address, ":") {
		address = ":" + address
	}
	host, digits, _ := net.SplitHostPort(address)
	port, err := strconv.ParseUint(digits, 10, 16)
	if err != nil {
		return netip.AddrPort{}, errors.New("write a port from 0 to 65535, as in localhost:8080")
	}
	if host == "" || strings.EqualFold(host, "localhost") {
		host = "127.0.0.1"
	}
	ip, err := netip.ParseAddr(host)
	if err != nil || !ip.IsLoopback() {
		return netip.AddrPort{}, errors.New("the host must be localhost; reach it from elsewhere through ssh -L, or mount Handler in a server of your own")
	}
	return netip.AddrPortFrom(ip, uint16(port)), nil
}

// withToken admits the paths that begin with the token. A cookie would not do:
// browsers send those to every port of a host.
func withToken(token string, next http.Handler) http.Handler {
	next = http.StripPrefix("/"+token, next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		given, _, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
		if subtle.ConstantTimeCompare([]byte(given), []byte(token)) != 1 {
			refuse(w, http.StatusForbidden, "the token is missing or wrong; use the whole URL that the program printed")
			return
		}
		next.ServeHTTP(w, r)
	})
}
