package hybrid

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/troika/troika/device"
	"github.com/troika/troika/device/cpu"
	"github.com/troika/troika/internal/runtime/comm"
)

type (
	// Network joins the ranks of a cluster. Package cluster provides one on MPI.
	Network = comm.Network
	// Message is what a [Network] carries.
	Message = comm.Message
)

// WithNetwork makes the runtime one rank of a cluster, which shares out every
// array and loop by rows. All ranks must then make the same calls, with the same
// arguments, in the same order, from Open to Close; otherwise they get
// [ErrMismatch]. An error on one rank is returned on all. The runtime closes the
// network, even if Open fails.
func WithNetwork(n Network) Option { return func(o *options) { o.network = n } }

// WithHostShare says that the runtime is the one with the given index among count
// that see the same GPUs. They take turns at picking them, and share them if there
// are too few. Devices named by number are left as they are.
func WithHostShare(index, count int) Option {
	return func(o *options) { o.seat, o.seats = index, count }
}

// ownDevices returns the runtime's share of what a driver has found.
func (rt *Runtime) ownDevices(kind device.Kind, found []device.Found) []device.Found {
	if rt.seats < 2 || slices.ContainsFunc(rt.selection, func(w wish) bool { return w.kind == kind && w.index >= 0 }) {
		return found
	}
	// In order of UUID, two drivers of the same GPUs deal them alike.
	gpus := slices.DeleteFunc(slices.Clone(found), func(f device.Found) bool { return f.Info.HostCPU })
	slices.SortStableFunc(gpus, func(a, b device.Found) int { return cmp.Compare(a.Info.UUID, b.Info.UUID) })
	hands := min(rt.seats, len(gpus))
	return slices.DeleteFunc(slices.Clone(found), func(f device.Found) bool {
		at := slices.IndexFunc(gpus, func(g device.Found) bool { return g.Info.Index == f.Info.Index })
		return at >= 0 && at%hands != rt.seat%hands
	})
}

// ranks is a runtime's place in a cluster of two or more.
type ranks struct {
	network    Network
	self, size int

	// mu is held, and taken before any array's lock, during whatever the ranks do
	// together, other than a Do. It guards all below.
	mu      sync.Mutex
	broken  error     // the ranks are out of step for good
	shares  []float64 // of the rows of every array, so that loops need not move them
	epoch   int       // counts changes of the shares, from 1
	leaders leaders
	buffer  []byte
	lasting bool         // the buffer is outside the heap
	mapped  []cpu.Memory // behind it and its smaller forerunners

	reportMu sync.Mutex
	report   ClusterReport
}

// ClusterReport is the section "cluster" of a rank's [Report].
type ClusterReport struct {
	Rank    int       `json:"rank"`
	Shares  []float64 `json:"shares"`  // of the rows, by rank
	Largest float64   `json:"largest"` // share that this rank has had

	// Exchanges counts the times that this rank received rows, and Overlapped
	// those during which it worked on its interior.
	Exchanges  int64 `json:"exchanges"`
	Overlapped int64 `json:"overlapped"`
	Received   int64 `json:"received"` // bytes of rows

	// Seconds in loops: at work, and exchanging with or waiting for other ranks.
	Busy    float64 `json:"busy"`
	Waiting float64 `json:"waiting"`
}

func (c *ranks) note(change func(*ClusterReport)) {
	c.reportMu.Lock()
	defer c.reportMu.Unlock()
	change(&c.report)
}

func (c *ranks) setShares(shares []float64) {
	c.shares, c.epoch = shares, c.epoch+1
	c.note(func(r *ClusterReport) { r.Shares, r.Largest = shares, max(r.Largest, shares[c.self]) })
}

// join takes the runtime's place on its network, if it has one. All ranks fail if
// any has failed to open.
func (rt *Runtime) join(failure error) error {
	n := rt.network
	if n != nil && n.Size() > 1 {
		c := &ranks{network: n, self: n.Rank(), size: n.Size(), report: ClusterReport{Rank: n.Rank()}}
		c.setShares(slices.Repeat([]float64{1 / float64(c.size)}, c.size))
		rt.ranks = c
		rt.AddSection("cluster", func() any {
			var copied ClusterReport
			c.note(func(r *ClusterReport) { copied = *r })
			copied.Shares = slices.Clone(copied.Shares)
			return copied
		})
		failure = rt.Agree("Open", failure)
	}
	if failure != nil {
		_ = rt.Close()
	}
	return failure
}

// leave closes the network. Ranks that expected another call get an error.
func (rt *Runtime) leave() (err error) {
	if c := rt.ranks; c != nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.broken == nil {
			_, err = c.agree(named("Close"), nil, nil)
		}
		if !errors.Is(c.broken, errNetwork) { // or else it may yet write to them
			defer c.freeBuffers()
		}
		c.broken = errRuntimeClosed
	}
	if rt.network != nil {
		err = cmp.Or(err, rt.network.Close())
	}
	if err != nil {
		return fmt.Errorf("hybrid: Close: %w", err)
	}
	return nil
}

// Rank returns the runtime's number in its cluster, from 0. With no cluster it is 0.
func (rt *Runtime) Rank() int {
	if rt.ranks == nil {
		return 0
	}
	return rt.ranks.self
}

// Ranks returns the number of ranks in the runtime's cluster. With no cluster it is 1.
func (rt *Runtime) Ranks() int {
	if rt.ranks == nil {
		return 1
	}
	return rt.ranks.size
}

// Agree waits for every rank to call it with the same text, and returns an error
// on all if any gave one. Use it after something that may fail on one rank alone,
// such as writing a file. With no cluster it returns err.
func (rt *Runtime) Agree(what string, err error) error {
	if c := rt.ranks; c != nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		_, err = c.agree(named("%s", what), nil, err)
	}
	return err
}

// Detach lends f a runtime with this rank's devices and no cluster, and the
// network, which is nil if there is one rank. Every rank calls it. f must receive
// all that it is sent and must not use rt. Its error is returned on all ranks.
func (rt *Runtime) Detach(f func(local *Runtime, n Network) error) error {
	local, err := Open(func(o *options) { *o = rt.options; o.network = nil })
	if err == nil {
		defer local.Close()
	}
	if err := rt.Agree("Detach", err); err != nil {
		return err
	}
	var n Network
	if rt.ranks != nil {
		n = rt.network
	}
	return rt.Agree("the end of Detach", f(local, n))
}
