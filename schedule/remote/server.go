package remote

import (
	"cmp"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"strconv"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"golang.org/x/time/rate"
)

// The embedded server admits only those who have the URL, and they talk to no other
// server: its token and its TLS key both derive from the URL.

// These quote no address, since it may hold a password.
var (
	errOtherServer = errors.New("the URL's secret or key is not that of the coordinator at its address; use the URL that it printed, which changes on a restart unless it has a key file")
	errBadAddress  = errors.New("bad address: write a host and a port, as in localhost:0 or :4222, or the URL of a NATS server, as in nats://host:4222")
	errBadURL      = errors.New("its URL is malformed; in a password, write characters such as / and % as %2F and %25")
)

func (inv invitation) token() string { return keyText.EncodeToString(inv.derive("token")) }

func (inv invitation) tlsKey() ed25519.PrivateKey { return ed25519.NewKeyFromSeed(inv.derive("tls")) }

func isPort(digits string) bool {
	_, err := strconv.ParseUint(digits, 10, 16)
	return err == nil
}

// startServer starts a NATS server, and returns it with the start of its join URL.
func startServer(address string, inv invitation, log *slog.Logger) (*server.Server, string, error) {
	host, digits, err := net.SplitHostPort(address)
	if err != nil || !isPort(digits) {
		return nil, "", errBadAddress
	}
	port, _ := strconv.Atoi(digits)
	key, template := inv.tlsKey(), &x509.Certificate{NotAfter: time.Now().AddDate(100, 0, 0)}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, "", err
	}
	s, err := server.NewServer(&server.Options{
		Host: host, Port: cmp.Or(port, server.RANDOM_PORT), NoSigs: true, NoSystemAccount: true,
		Authorization:     inv.token(),
		TLSConfig:         &tls.Config{MinVersion: tls.VersionTLS13, Certificates: []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: key}}},
		TLSHandshakeFirst: true,
		TLSTimeout:        10, AuthTimeout: 10, // seconds, for hundreds of machines that come at once
		WriteDeadline: time.Minute, // a slow network is no fault, and links notice a dead one
		MaxPending:    1 << 30,     // every machine may have a window on its way to the coordinator
	})
	if err != nil {
		return nil, "", err
	}
	logger := &serverLog{log: log, fatal: make(chan error, 1), seldom: rate.Sometimes{Interval: 10 * time.Second}}
	s.SetLogger(logger, false, false)
	s.Start() // it returns once it is listening, or has failed to
	bound, ok := s.Addr().(*net.TCPAddr)
	if !ok {
		s.Shutdown()
		logger.Fatalf("the server did not start") // if it gave no reason
		return nil, "", <-logger.fatal
	}
	if bound.IP.IsUnspecified() {
		host = outwardHost()
	}
	return s, embeddedScheme + net.JoinHostPort(host, strconv.Itoa(bound.Port)), nil
}

// stopServer returns once the server's port is free. Shutdown also waits for each write
// in progress, and one to a frozen machine lasts until the WriteDeadline.
func stopServer(s *server.Server) {
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		s.Shutdown()
	}()
	for {
		select {
		case <-stopped:
			return
		case <-time.After(time.Second):
			if s.Addr() == nil {
				return
			}
		}
	}
}

// outwardHost guesses the address by which other machines know this one.
func outwardHost() string {
	var v6 string
	interfaces, _ := net.Interfaces()
	for _, i := range interfaces {
		addresses, _ := i.Addrs()
		for _, address := range addresses {
			switch n, ok := address.(*net.IPNet); {
			case !ok || i.Flags&net.FlagRunning == 0 || !n.IP.IsGlobalUnicast():
			case n.IP.To4() != nil:
				return n.IP.String()
			default:
				v6 = cmp.Or(v6, n.IP.String())
			}
		}
	}
	return cmp.Or(v6, "localhost")
}

// connect connects to the invitation's server, and keeps reconnecting if that is lost.
func (inv invitation) connect(options ...nats.Option) (*nats.Conn, error) {
	conn, err := nats.Connect(inv.natsURL(), append([]nats.Option{
		nats.MaxReconnects(-1), nats.ReconnectWait(retryEvery), nats.ReconnectJitter(retryEvery, retryEvery),
		nats.ReconnectBufSize(-1), // what cannot be sent ends its link, so there is no use in keeping it
		nats.FlusherTimeout(silentTicks * tick), nats.ReconnectOnFlusherError(),
	}, options...)...)
	if bad, ok := errors.AsType[*url.Error](err); ok && bad.Op == "parse" {
		return nil, errBadURL
	}
	return conn, err
}

func (inv invitation) natsURL() string {
	if address, own := inv.embedded(); own {
		return "nats://" + address
	}
	return inv.server
}

// credentials are a machine's options for the embedded server.
func (inv invitation) credentials() []nats.Option {
	key := inv.tlsKey().Public().(ed25519.PublicKey)
	return []nats.Option{nats.Token(inv.token()), nats.TLSHandshakeFirst(), nats.Secure(&tls.Config{
		MinVersion:         tls.VersionTLS13,
		InsecureSkipVerify: true, // the key is checked in place of a name and a chain
		VerifyConnection: func(state tls.ConnectionState) error {
			if !key.Equal(state.PeerCertificates[0].PublicKey) {
				return errOtherServer
			}
			return nil
		},
	})}
}

// serverLog passes the server's complaints to a logger, and keeps the first fatal one.
type serverLog struct {
	log    *slog.Logger
	fatal  chan error
	seldom rate.Sometimes // a machine with an old URL knocks several times a second
}

func (l *serverLog) Fatalf(format string, v ...any) {
	select {
	case l.fatal <- fmt.Errorf(format, v...):
	default:
	}
}

func (l *serverLog) Errorf(format string, v ...any) {
	l.seldom.Do(func() { l.log.Warn("NATS server", "err", fmt.Sprintf(format, v...)) })
}

func (*serverLog) Warnf(string, ...any)   {}
func (*serverLog) Noticef(string, ...any) {}
func (*serverLog) Debugf(string, ...any)  {}
func (*serverLog) Tracef(string, ...any)  {}
