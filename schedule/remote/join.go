package remote

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/schedule"
)

const (
	// helloTimeout is how long a machine waits for the coordinator's answer.
	helloTimeout = 2 * time.Second
	// stopTimeout is how long Join waits for chunks that it has cancelled.
	stopTimeout = 3 * time.Second
)

// ErrRefused is wrapped by the error of a [Join] that can never succeed: the secret
// is wrong, or the coordinator is another version of the program.
var ErrRefused = errors.New("remote: refused")

var errConnecting = errors.New("still connecting")

// Machine is what a program offers to a coordinator. It needs Run, Workers or both.
type Machine struct {
	// Kinds lists the kinds of job that it is sent. With none it is sent every kind,
	// and declines one by returning an error that wraps [errors.ErrUnsupported].
	Kinds []string
	// Run runs chunks on each device that [hybrid.Open] would use with the options in Devices.
	Run     schedule.DeviceFunc
	Devices []hybrid.Option
	// Workers are further workers, of any sort.
	Workers []schedule.Worker

	// Name and a slash come before each worker's own name, and speeds are stored under
	// the whole. The default is the host's name. If it is taken, "#2" or the like is added.
	Name string
	// Version, if set, is all that the coordinator's [Options.Version] is compared with.
	Version string
	// Logger hears when the coordinator is found and lost. The default is [slog.Default].
	Logger *slog.Logger
	// NATS adds to the options for connecting to an existing server, such as its credentials.
	NATS []nats.Option
}

// Join works for the coordinator at url until ctx ends. Then it hands its chunks back,
// and returns nil. While the coordinator is absent, at first or later, it waits for it.
//
// url may also be the name of a file that holds the URL. If it is empty, the environment
// variable TROIKA_JOIN gives either.
func Join(ctx context.Context, url string, m Machine) error {
	inv, err := findInvitation(url)
	if err != nil {
		return fmt.Errorf("%w: %w", schedule.ErrInvalid, err)
	}
	if slices.Contains(m.Workers, nil) {
		return fmt.Errorf("%w: one of the machine's Workers is nil", schedule.ErrInvalid)
	}
	devices := &schedule.Devices{}
	if m.Run != nil {
		devices, err = schedule.OpenDevices(ctx, m.Run, m.Devices...)
		if err != nil && ctx.Err() != nil {
			return nil
		} else if err != nil {
			return err
		}
	}
	host, _ := os.Hostname()
	j := &joiner{
		invitation: inv, log: cmp.Or(m.Logger, slog.Default()), crew: newCrew(slices.Concat(devices.Workers, m.Workers)),
		offer: offer{Name: cmp.Or(m.Name, host, "worker"), Process: rand.Text(), Build: thisBuild(m.Version), Kinds: m.Kinds},
	}
	for _, w := range j.crew {
		j.offer.Workers = append(j.offer.Workers, w.Name())
	}
	if err = j.offer.validate(); err != nil {
		err = fmt.Errorf("%w: %w", schedule.ErrInvalid, err)
	} else if err = j.connect(m.NATS); err == nil {
		err = j.work(ctx)
		j.conn.Close()
	}
	if running := j.crew.wait(stopTimeout); running != nil { // their devices cannot be closed
		return errors.Join(err, fmt.Errorf("remote: left with workers %q still running; Run should return when its context ends", running))
	}
	return errors.Join(err, devices.Close())
}

// joiner is a call of Join. It makes one link after another.
type joiner struct {
	invitation
	offer offer
	crew  crew
	log   *slog.Logger
	conn  *nats.Conn

	link      atomic.Pointer[link]  // the latest
	dialError atomic.Pointer[error] // likewise
	joined    bool                  // ever
}

func (j *joiner) connect(options []nats.Option) (err error) {
	if _, own := j.embedded(); own {
		options = j.credentials()
	}
	j.conn, err = j.invitation.connect(append([]nats.Option{
		nats.RetryOnFailedConnect(true),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { j.log.Warn("NATS", "err", err) }),
		nats.ReconnectErrHandler(func(_ *nats.Conn, err error) { j.dialError.Store(&err) }),
		nats.DisconnectErrHandler(func(*nats.Conn, error) {
			if l := j.link.Load(); l != nil {
				l.end(errDisconnected)
			}
		}),
	}, options...)...)
	if err != nil {
		return fmt.Errorf("remote: connecting to the NATS server: %w", err)
	}
	return nil
}

// work returns when ctx ends, or if there is no hope of joining.
func (j *joiner) work(ctx context.Context) error {
	var told error // the reason for waiting that was last logged
	for ctx.Err() == nil {
		accepted, err := j.attend(ctx)
		j.joined = j.joined || accepted
		e, _ := errors.AsType[*ending](err)
		switch {
		case ctx.Err() != nil:
			return nil
		case e != nil && e.op == opRefuse:
			return fmt.Errorf("%w: the coordinator does not accept %s: %w", ErrRefused, j.offer.Name, err)
		case errors.Is(err, errOtherServer) && !j.joined: // later on, the right one may yet return
			return fmt.Errorf("%w: %w", ErrRefused, errOtherServer)
		case j.conn.IsClosed():
			return fmt.Errorf("%w: the NATS server closed the connection: %w", ErrRefused, cmp.Or(j.conn.LastError(), err))
		case accepted:
			j.log.Warn("lost the coordinator; chunks are stopped, and waiting for it to return", "reason", err)
			told = err
		case errors.Is(err, errConnecting):
		case told == nil, errors.Is(err, errOtherServer) && !errors.Is(told, errOtherServer):
			j.log.Warn("waiting for the coordinator", "reason", err)
			told = err
		}
		// After a partition TCP may take minutes to try again, and a new connection need not.
		if (errors.Is(err, errSilent) || errors.Is(err, context.DeadlineExceeded)) && j.conn.IsConnected() {
			_ = j.conn.ForceReconnect() // it fails only if it is closed
		}
		select {
		case <-ctx.Done():
		case <-time.After(retryEvery / 2):
		}
	}
	return nil
}

// attend makes a link and works until it ends, and returns why.
func (j *joiner) attend(ctx context.Context) (accepted bool, err error) {
	l, err := j.greet(ctx)
	if err != nil {
		return false, err
	}
	j.link.Store(l)
	defer context.AfterFunc(ctx, func() { l.end(&ending{opLeave, "it was told to stop"}) })()
	accepted = newShift(l, j.crew, j.log).run(j.offer)
	l.close()
	if ctx.Err() != nil {
		_ = j.conn.FlushTimeout(time.Second) // or the coordinator finds out for itself
	}
	return accepted, context.Cause(l.ctx)
}

func (j *joiner) greet(ctx context.Context) (*link, error) {
	if !j.conn.IsConnected() {
		if err := j.dialError.Load(); err != nil {
			return nil, *err
		}
		return nil, errConnecting
	}
	j.dialError.Store(nil)
	hello, shared, err := j.newHello()
	if err != nil {
		return nil, &ending{opRefuse, "the URL's key is damaged: " + err.Error()}
	}
	ctx, cancel := context.WithTimeout(ctx, helloTimeout)
	defer cancel()
	answer, err := j.conn.RequestWithContext(ctx, j.helloSubject(), hello)
	if errors.Is(err, nats.ErrNoResponders) {
		return nil, errors.New("no coordinator with the URL's secret and key is connected to the NATS server")
	} else if err != nil {
		return nil, fmt.Errorf("it does not answer: %w", err)
	}
	return newLink(j.conn, shared, answer.Data, toMachine, toCoordinator)
}
