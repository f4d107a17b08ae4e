package cluster

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"sync"

	"github.com/troika/troika/hybrid"
	"github.com/troika/troika/internal/comm"
	"github.com/troika/troika/schedule"
)

// Schedule makes a worker of each rank, for package schedule. Every rank calls it.
// Rank 0 calls lead, which adds the workers to a scheduler, submits jobs, and closes
// the scheduler. Meanwhile every rank runs the chunks that it is sent, with run, on
// a runtime that has its own devices and no cluster. lead's error is returned on all.
//
// A job's Input and a chunk's result cross the network with each chunk, by
// encoding/gob, so types other than the basic ones and slices of them must be given
// to [gob.Register]. A rank whose ctx ends takes no more work, and others do its part.
func Schedule(ctx context.Context, rt *hybrid.Runtime, run schedule.DeviceFunc, lead func(workers []schedule.Worker) error) error {
	if rt == nil || run == nil || lead == nil {
		return fmt.Errorf("cluster: %w: Schedule needs a runtime and two functions", hybrid.ErrInvalid)
	}
	return rt.Detach(func(local *hybrid.Runtime, n hybrid.Network) error {
		here := func(ctx context.Context, c schedule.Chunk) (any, error) { return run(ctx, local, c) }
		host, _ := os.Hostname() // it only tells stored speeds apart
		name := fmt.Sprintf("rank %d on %s", rt.Rank(), host)
		if rt.Rank() > 0 {
			return serve(ctx, link{n, 0}, name, here)
		}
		workers, remotes := []schedule.Worker{schedule.Func(name, here)}, []*remote{}
		var err error
		for rank := 1; rank < rt.Ranks(); rank++ {
			r := &remote{link: link{n, rank}}
			err = errors.Join(err, r.receive(&r.name))
			workers, remotes = append(workers, r), append(remotes, r)
		}
		defer func() { // also if lead panics
			for _, r := range remotes {
				r.dismiss()
			}
		}()
		if err != nil {
			return err
		}
		return lead(workers)
	})
}

// link carries values to and from one other rank.
type link struct {
	network comm.Network
	peer    int
}

// errEncoding is a value that could not cross a link, which is still sound.
var errEncoding = errors.New("a value cannot cross between ranks; give its type to gob.Register")

func (l link) send(value any) error {
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(value); err != nil {
		return fmt.Errorf("%w: %w", errEncoding, err)
	}
	length := comm.Bytes([]uint64{uint64(data.Len())})
	return l.network.Exchange([]comm.Message{{Peer: l.peer, Data: length}, {Peer: l.peer, Data: data.Bytes()}}, nil)()
}

func (l link) receive(value any) error {
	length := make([]uint64, 1)
	if err := comm.Receive(l.network, l.peer, comm.Bytes(length)); err != nil {
		return err
	}
	data := make([]byte, length[0])
	if err := comm.Receive(l.network, l.peer, data); err != nil {
		return err
	}
	if err := gob.NewDecoder(bytes.NewReader(data)).Decode(value); err != nil {
		return fmt.Errorf("%w: %w", errEncoding, err)
	}
	return nil
}

// order is what rank 0 sends. Each chunk gets one reply, and is followed by one
// order to Stop, which cancels it if it is still running.
type order struct {
	Chunk         schedule.Chunk
	Stop, Dismiss bool
}

type reply struct {
	Result              any
	Error               string
	Failed, Unsupported bool
}

// remote is another rank, as a worker on rank 0.
type remote struct {
	link
	name string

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
	var answer reply
	switch err := errors.Join(r.receive(&answer), stop()); {
	case err != nil:
		return nil, err
	case answer.Unsupported:
		return nil, fmt.Errorf("%s: %w", answer.Error, errors.ErrUnsupported)
	case answer.Failed:
		return nil, errors.New(answer.Error)
	}
	return answer.Result, nil
}

func (r *remote) dismiss() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.dismissed = true
	_ = r.send(order{Dismiss: true}) // the ranks meet next, and find a failed network there
}

// serve runs chunks for rank 0 until it is dismissed.
func serve(ctx context.Context, l link, name string, run func(context.Context, schedule.Chunk) (any, error)) error {
	if err := l.send(name); err != nil {
		return err
	}
	for {
		var o order
		unreadable := l.receive(&o)
		if o.Dismiss || unreadable != nil && !errors.Is(unreadable, errEncoding) {
			return unreadable
		}
		chunkCtx, cancel := context.WithCancel(ctx)
		stopped := make(chan error, 1)
		go func() {
			stopped <- l.receive(new(order))
			cancel()
		}()
		answer := attempt(func() (any, error) {
			if ctx.Err() != nil {
				return nil, fmt.Errorf("%s has been told to stop: %w", name, errors.ErrUnsupported)
			} else if unreadable != nil {
				return nil, unreadable
			}
			return run(chunkCtx, o.Chunk)
		})
		err := l.send(answer)
		if errors.Is(err, errEncoding) {
			err = l.send(reply{Failed: true, Error: err.Error()})
		}
		if err := errors.Join(err, <-stopped); err != nil {
			return err
		}
	}
}

// attempt turns f's outcome, a panic included, into a reply.
func attempt(f func() (any, error)) reply {
	outcome := make(chan reply)
	go func() { // of its own, in case f exits it
		var answer reply
		returned := false
		defer func() {
			if !returned {
				answer = reply{Failed: true, Error: fmt.Sprintf("panic: %v\n%s", recover(), debug.Stack())}
			}
			outcome <- answer
		}()
		result, err := f()
		if answer, returned = (reply{Result: result}), true; err != nil {
			answer = reply{Failed: true, Error: err.Error(), Unsupported: errors.Is(err, errors.ErrUnsupported)}
		}
	}()
	return <-outcome
}
