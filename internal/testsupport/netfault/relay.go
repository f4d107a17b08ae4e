// Package netfault makes slow and broken networks on this machine. A [Relay] stands between one
// TCP client and its server. A LAN joins whole hosts, for programs that choose their own ports.
package netfault

import (
	"context"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// Relay passes connections on to one server.
type Relay struct {
	listener net.Listener
	server   string
	delay    time.Duration
	cut      atomic.Bool
	ctx      context.Context
	cancel   context.CancelFunc
	running  sync.WaitGroup
}

// NewRelay listens on a free loopback port, and delays what passes in each direction.
func NewRelay(server string, delay time.Duration) (*Relay, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	r := &Relay{listener: listener, server: server, delay: delay}
	r.ctx, r.cancel = context.WithCancel(context.Background())
	r.running.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			r.running.Go(func() { r.serve(client) })
		}
	})
	return r, nil
}

// Address returns the host and port for clients.
func (r *Relay) Address() string { return r.listener.Addr().String() }

// Cut silences for good each connection that carries anything before Mend. Neither end is told.
func (r *Relay) Cut() { r.cut.Store(true) }

// Mend lets new connections through.
func (r *Relay) Mend() { r.cut.Store(false) }

// Close closes every connection.
func (r *Relay) Close() {
	r.cancel()
	r.listener.Close()
	r.running.Wait()
}

func (r *Relay) serve(client net.Conn) {
	defer client.Close()
	server, err := net.Dial("tcp", r.server)
	if err != nil {
		return
	}
	defer server.Close()
	ended := make(chan struct{}, 2)
	var silenced atomic.Bool
	r.running.Go(func() { r.pass(client, server, &silenced, ended) })
	r.running.Go(func() { r.pass(server, client, &silenced, ended) })
	select {
	case <-ended:
	case <-r.ctx.Done():
	}
}

// pass copies one direction, and reports its end unless the connection has been silenced.
func (r *Relay) pass(from, to net.Conn, silenced *atomic.Bool, ended chan<- struct{}) {
	type packet struct {
		data []byte
		due  time.Time
	}
	packets := make(chan packet, 1024)
	r.running.Go(func() {
		defer close(packets)
		buffer := make([]byte, 64<<10)
		for {
			n, err := from.Read(buffer)
			if r.cut.Load() {
				silenced.Store(true)
			}
			if err != nil {
				return
			} else if !silenced.Load() {
				packets <- packet{append([]byte(nil), buffer[:n]...), time.Now().Add(r.delay)}
			}
		}
	})
	for p := range packets {
		time.Sleep(time.Until(p.due))
		_, _ = to.Write(p.data) // the other direction sees the end
	}
	if !silenced.Load() {
		ended <- struct{}{}
	}
}
