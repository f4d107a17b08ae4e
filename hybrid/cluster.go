package hybrid

import (
	"github.com/troika/troika/internal/runtime/comm"
	"github.com/troika/troika/internal/runtime/engine"
)

type (
	// Network joins the ranks of a cluster. [Runtime.Detach] lends it.
	Network = comm.Network
	// Message is what a [Network] carries.
	Message = comm.Message
)

// ClusterReport is the section "cluster" of a rank's [Report].
type ClusterReport struct {
	Rank    int       `json:"rank"`
	Shares  []float64 `json:"shares"`  // of the rows, by rank
	Largest float64   `json:"largest"` // share that this rank has had

	// Exchanges counts the times that this rank received rows, and Overlapped those during
	// which it worked on its interior.
	Exchanges  int64 `json:"exchanges"`
	Overlapped int64 `json:"overlapped"`
	Received   int64 `json:"received"` // bytes of rows

	// Seconds in loops: at work, and exchanging with or waiting for other ranks.
	Busy    float64 `json:"busy"`
	Waiting float64 `json:"waiting"`
}

// Rank returns the runtime's number in its cluster, from 0. With no cluster it is 0.
func (rt *Runtime) Rank() int { return rt.engine().Parts().Ranks.Rank() }

// Ranks returns the number of ranks in the runtime's cluster. With no cluster it is 1.
func (rt *Runtime) Ranks() int { return rt.engine().Parts().Ranks.Size() }

// Agree waits for every rank to call it with the same text, and returns an error on all if
// any gave one. Use it after something that may fail on one rank alone, such as writing a
// file. With no cluster it returns err.
func (rt *Runtime) Agree(what string, err error) error { return rt.engine().Agree(what, err) }

// Detach lends f a runtime with this rank's devices and no cluster, and the network, which
// is nil if there is one rank. Every rank calls it. f must receive all that it is sent and
// must not use rt. Its error is returned on all ranks.
func (rt *Runtime) Detach(f func(local *Runtime, n Network) error) error {
	return rt.engine().Detach(func(local *engine.Runtime, n Network) error { return f((*Runtime)(local), n) })
}
