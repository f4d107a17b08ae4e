package cluster

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync"

	"github.com/troika/troika/internal/runtime/comm"
	"github.com/troika/troika/internal/runtime/sched/wire"
	"github.com/troika/troika/schedule"
)

// link carries values to and from one other rank.
type link struct {
	network comm.Network
	peer    int
	sending sync.Mutex // a value is two messages
}

func (l *link) send(value any) error {
	data, err := wire.Marshal(value, math.MaxInt)
	if err != nil {
		return err
	}
	length := comm.Bytes([]uint64{uint64(len(data))})
	l.sending.Lock()
	defer l.sending.Unlock()
	return l.network.Exchange([]comm.Message{{Peer: l.peer, Data: length}, {Peer: l.peer, Data: data}}, nil)()
}

func (l *link) receive(value any) error {
	length := make([]uint64, 1)
	if err := comm.Receive(l.network, l.peer, comm.Bytes(length)); err != nil {
		return err
	}
	data := make([]byte, length[0])
	if err := comm.Receive(l.network, l.peer, data); err != nil {
		return err
	}
	return wire.Unmarshal(data, value)
}

// order is what rank 0 sends. Each chunk gets one reply, and is followed by one
// order to Stop, which cancels it if it is still running.
type order struct {
	Chunk         schedule.Chunk
	Stop, Dismiss bool
}

// reply is what the other ranks send: the outcome of a chunk, or at any time that
// the rank is Interrupted, or at last that it is Leaving.
type reply struct {
	Outcome              wire.Outcome // of which an interruption has the Error
	Interrupted, Leaving bool
}

// remote is another rank, as a worker on rank 0.
type remote struct {
	link
	name    string
	replies chan reply // closed once the rank has left

	mu        sync.Mutex // held while it has a chunk
	dismissed bool
}

func (r *remote) Name() string { return r.name }

func (r *remote) Run(ctx context.Context, c schedule.Chunk) (any, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.dismissed {
		return nil, fmt.Errorf("%s: Schedule has returned: %w", r.name, errors.ErrUnsupported)
	}
	if err := r.send(order{Chunk: c}); err != nil {
		return nil, err
	}
	stop := sync.OnceValue(func() error { return r.send(order{Stop: true}) })
	defer context.AfterFunc(ctx, func() { _ = stop() })()
	answer, ok := <-r.replies
	switch err := stop(); {
	case err != nil:
		return nil, err
	case !ok:
		return nil, fmt.Errorf("%s cannot be reached: %w", r.name, errors.ErrUnsupported)
	}
	return answer.Outcome.Values()
}

// listen receives all that the rank sends, until it leaves or the network fails.
func (r *remote) listen(interrupt context.CancelCauseFunc) {
	defer close(r.replies)
	for {
		var answer reply
		switch err := r.receive(&answer); {
		case errors.Is(err, wire.ErrEncoding):
			r.replies <- reply{Outcome: wire.Failure(err)}
		case err != nil:
			interrupt(fmt.Errorf("%s: %w", r.name, err))
			return
		case answer.Leaving:
			return
		case answer.Interrupted:
			interrupt(fmt.Errorf("%s was stopped: %s", r.name, answer.Outcome.Error))
		default:
			r.replies <- answer
		}
	}
}

func (r *remote) dismiss() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.dismissed = true
	if r.send(order{Dismiss: true}) == nil { // the ranks meet next, and find a failed network there
		<-r.replies
	}
}

// serve runs chunks for rank 0 until it is dismissed.
func serve(ctx context.Context, l *link, name string, run func(context.Context, schedule.Chunk) (any, error)) error {
	if err := l.send(name); err != nil {
		return err
	}
	// Rank 0 hears of an interruption before it hears of a chunk that failed by it.
	told, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	stop := context.AfterFunc(ctx, func() {
		_ = l.send(reply{Interrupted: true, Outcome: wire.Failure(context.Cause(ctx))}) // the next receive fails too
		cancel()
	})
	err := obey(told, l, name, run)
	if !stop() {
		<-told.Done()
	}
	if err != nil {
		return err
	}
	return l.send(reply{Leaving: true})
}

// obey carries out orders, and refuses chunks once ctx has ended.
func obey(ctx context.Context, l *link, name string, run func(context.Context, schedule.Chunk) (any, error)) error {
	for {
		var o order
		unreadable := l.receive(&o)
		if o.Dismiss || unreadable != nil && !errors.Is(unreadable, wire.ErrEncoding) {
			return unreadable
		}
		chunkCtx, cancel := context.WithCancel(ctx)
		stopped := make(chan error, 1)
		go func() {
			stopped <- l.receive(new(order))
			cancel()
		}()
		outcome := wire.Attempt(func() (any, error) {
			if ctx.Err() != nil {
				return nil, fmt.Errorf("%s has been told to stop: %w", name, errors.ErrUnsupported)
			} else if unreadable != nil {
				return nil, unreadable
			}
			return run(chunkCtx, o.Chunk)
		})
		err := l.send(reply{Outcome: outcome})
		if errors.Is(err, wire.ErrEncoding) {
			err = l.send(reply{Outcome: wire.Failure(err)})
		}
		if err := errors.Join(err, <-stopped); err != nil {
			return err
		}
	}
}
