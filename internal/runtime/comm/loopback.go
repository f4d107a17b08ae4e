package comm

import (
	"errors"
	"fmt"
	"sync"
)

// Loopback returns the ends of a network within one process. As with MPI's large
// messages, a send is finished only once it has been received. Closing one end
// makes any wait for it fail.
func Loopback(ranks int) []Network {
	all := make([]*end, ranks)
	networks := make([]Network, ranks)
	for rank := range all {
		e := &end{rank: rank, all: all, closed: make(chan struct{})}
		for range ranks {
			e.inbox = append(e.inbox, make(chan letter, 8))
		}
		all[rank], networks[rank] = e, e
	}
	return networks
}

type end struct {
	rank    int
	all     []*end
	inbox   []chan letter // by sender
	closed  chan struct{}
	closing sync.Once
}

type letter struct {
	data []byte
	read chan struct{}
}

func (e *end) Rank() int { return e.rank }
func (e *end) Size() int { return len(e.all) }

func (e *end) Close() error {
	e.closing.Do(func() { close(e.closed) })
	return nil
}

func (e *end) Exchange(out, in []Message) func() error {
	sent := make([]letter, len(out))
	for i, m := range out {
		sent[i] = letter{m.Data, make(chan struct{})}
		e.all[m.Peer].inbox[e.rank] <- sent[i]
	}
	return func() (err error) {
		for _, m := range in {
			l, gone := await(e.inbox[m.Peer], e.all[m.Peer])
			if gone != nil {
				return gone
			}
			if copy(m.Data, l.data); len(l.data) != len(m.Data) {
				err = fmt.Errorf("rank %d sent %d bytes where %d were due", m.Peer, len(l.data), len(m.Data))
			}
			close(l.read)
		}
		for i, l := range sent {
			_, gone := await(l.read, e.all[out[i].Peer])
			err = errors.Join(err, gone)
		}
		return err
	}
}

// await receives from c, unless peer closes without having sent on it.
func await[T any](c chan T, peer *end) (v T, err error) {
	select {
	case v = <-c:
	case <-peer.closed:
		select {
		case v = <-c:
		default:
			err = fmt.Errorf("rank %d has gone", peer.rank)
		}
	}
	return v, err
}
