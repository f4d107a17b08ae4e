package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/troika/troika/internal/runtime/sched/wire"
	"github.com/troika/troika/schedule"
)

// Options adjusts a coordinator. The zero value admits workers from this host only.
type Options struct {
	// Address is a host and port at which to start a NATS server, such as ":4222" for
	// all interfaces, or the URL of an existing server. The default is "localhost:0",
	// where 0 picks a free port.
	Address string
	// KeyFile keeps the secret and the private key, so that a coordinator which restarts
	// at the same Address has the same URL. It is made if it is absent, and only its owner
	// may have access to it. By default both are new each time.
	KeyFile string
	// Version, if set, is all that a machine's [Machine.Version] is compared with.
	// By default the two programs' builds are compared.
	Version string
	// Logger hears of machines that join, go or are refused. The default is silent.
	Logger *slog.Logger
	// NATS adds to the options for connecting to an existing server, such as its credentials.
	NATS []nats.Option
}

// Coordinator adds to a scheduler the workers that join, and removes those that go.
type Coordinator struct {
	scheduler *schedule.Scheduler
	log       *slog.Logger
	identity  identity
	build     build
	url       string
	server    *server.Server // nil with an existing one
	conn      *nats.Conn
	close     func()

	ctx      context.Context // ends when it starts to close
	closed   chan struct{}   // once its workers have been removed
	sessions sync.WaitGroup

	mu       sync.Mutex
	machines map[string]*session // by name
	jobs     map[*schedule.Ticket]*outgoingJob
	lastJob  uint64
}

// Listen lets machines [Join] s, until ctx ends or the coordinator is closed. Meanwhile
// a job that none of the present workers runs waits for one that does.
func Listen(ctx context.Context, s *schedule.Scheduler, opt Options) (*Coordinator, error) {
	if s == nil {
		return nil, fmt.Errorf("%w: Listen needs a scheduler", schedule.ErrInvalid)
	} else if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	c := &Coordinator{
		scheduler: s, log: cmp.Or(opt.Logger, slog.New(slog.DiscardHandler)), build: thisBuild(opt.Version),
		closed: make(chan struct{}), machines: map[string]*session{}, jobs: map[*schedule.Ticket]*outgoingJob{},
	}
	var cancel context.CancelFunc
	c.ctx, cancel = context.WithCancel(ctx)
	stopExpecting := s.ExpectWorkers()
	c.close = sync.OnceFunc(func() {
		c.mu.Lock() // so that no session starts later
		cancel()
		c.mu.Unlock()
		c.sessions.Wait()
		close(c.closed)
		stopExpecting()
		c.disconnect()
	})
	if err := c.connect(opt); err != nil {
		c.close()
		return nil, fmt.Errorf("remote: %w", err)
	}
	context.AfterFunc(c.ctx, c.close)
	return c, nil
}

// URL returns what a machine needs in order to join. It holds the secret.
func (c *Coordinator) URL() string { return c.url }

// Close removes the remote workers, whose machines stop their chunks and wait for a
// coordinator to return. The scheduler and its jobs go on. It may be called again.
func (c *Coordinator) Close() { c.close() }

func (c *Coordinator) connect(opt Options) (err error) {
	if c.identity, err = loadIdentity(opt.KeyFile); err != nil {
		return err
	}
	inv := invitation{secret: c.identity.secret, key: c.identity.key.PublicKey().Bytes()}
	options := []nats.Option{nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { c.log.Warn("NATS", "err", err) })}
	address := cmp.Or(strings.TrimSpace(opt.Address), "localhost:0")
	switch _, _, hasKeys := parseKeys(path.Base(address)); {
	case hasKeys || strings.HasPrefix(address, embeddedScheme):
		return errors.New("the address is a URL to join; give a host and a port to listen on, or the URL of a NATS server")
	case strings.Contains(address, "://"):
		inv.server = strings.TrimRight(strings.ReplaceAll(address, " ", ""), "/")
		options = slices.Concat(options, c.watchServer(), opt.NATS)
	default:
		if c.server, inv.server, err = startServer(address, inv, c.log); err != nil {
			return err
		}
		// The first connection is tried only once, and a busy host may be slow over it.
		options = append(options, nats.InProcessServer(c.server), nats.Token(inv.token()), nats.Timeout(time.Minute))
	}
	c.url = inv.url()
	if c.conn, err = inv.connect(options...); err != nil {
		return fmt.Errorf("connecting to the NATS server: %w", err)
	}
	if _, err = c.conn.Subscribe(inv.helloSubject(), c.greet); err != nil {
		return err
	}
	return cmp.Or(c.conn.Flush(), c.conn.LastError()) // the server may forbid the subject
}

// watchServer returns the options that notice and report the loss of an existing server.
func (c *Coordinator) watchServer() []nats.Option {
	return []nats.Option{
		nats.PingInterval(2 * time.Second), // by default, a partition goes unnoticed for six minutes
		nats.DisconnectErrHandler(func(_ *nats.Conn, err error) {
			if err != nil {
				c.log.Warn("lost the NATS server, and waiting for it to return", "reason", err)
			}
		}),
		nats.ClosedHandler(func(conn *nats.Conn) {
			if c.ctx.Err() == nil {
				c.log.Error("the NATS server closed the connection for good, so no machine can join", "reason", conn.LastError())
			}
		}),
	}
}

func (c *Coordinator) disconnect() {
	if c.conn != nil {
		_ = c.conn.FlushTimeout(time.Second) // machines that miss the farewell find out for themselves
		c.conn.Close()
	}
	if c.server != nil {
		stopServer(c.server)
	}
}

// greet answers a hello, and starts a session.
func (c *Coordinator) greet(msg *nats.Msg) {
	shared, err := c.identity.openHello(msg.Data)
	if err != nil {
		c.log.Warn("a malformed request to join was ignored", "err", err)
		return
	}
	salt := randomBytes(saltSize)
	l, err := newLink(c.conn, shared, salt, toCoordinator, toMachine)
	if err != nil {
		c.log.Warn("a request to join failed", "err", err)
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ctx.Err() == nil {
		c.sessions.Go(func() { newSession(c, l).run(func() error { return msg.Respond(salt) }) })
	}
}

// register gives a session the name that its machine asks for, or that with a number if
// another machine has it.
func (c *Coordinator) register(s *session) {
	c.evict(s)
	c.mu.Lock()
	defer c.mu.Unlock()
	s.name = s.offer.Name
	for n := 2; c.machines[s.name] != nil; n++ {
		s.name = fmt.Sprintf("%s#%d", s.offer.Name, n)
	}
	c.machines[s.name] = s
}

// evict frees the name of a machine that has come back before it was missed, since its
// speeds are stored under that.
func (c *Coordinator) evict(s *session) {
	c.mu.Lock()
	old := c.machines[s.offer.Name]
	for _, other := range c.machines {
		if other.offer.Process == s.offer.Process {
			old = other
		}
	}
	c.mu.Unlock()
	switch {
	case old == nil:
		return
	case old.offer.Process == s.offer.Process:
		old.end(errors.New("it has connected anew"))
	default:
		old.post(header{Op: opBeat}, nil) // if it was killed, the server says so
	}
	select {
	case <-old.ctx.Done():
		<-old.removed
	case <-time.After(retryEvery):
	}
}

func (c *Coordinator) unregister(s *session) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.machines, s.name)
}

// outgoingJob is a job that is encoded once for all machines.
type outgoingJob struct {
	id      uint64
	ended   context.Context
	encoded func() ([]byte, error)
}

func (c *Coordinator) outgoing(t *schedule.Ticket, chunk schedule.Chunk) *outgoingJob {
	c.mu.Lock()
	defer c.mu.Unlock()
	if j := c.jobs[t]; j != nil {
		return j
	}
	c.lastJob++
	ended, end := context.WithCancel(context.Background())
	j := &outgoingJob{c.lastJob, ended, sync.OnceValues(func() ([]byte, error) {
		return wire.Marshal(job{chunk.Kind, chunk.Input}, MaxSize)
	})}
	c.jobs[t] = j
	go func() {
		defer end()
		select {
		case <-t.Done():
		case <-c.closed:
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.jobs, t)
	}()
	return j
}
