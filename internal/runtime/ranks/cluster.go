package ranks

import (
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/petermattis/goid"

	"github.com/troika/troika/internal/runtime/comm"
	"github.com/troika/troika/internal/runtime/errs"
	"github.com/troika/troika/internal/runtime/execute"
)

// Cluster is the group of two or more processes.
type Cluster struct {
	machine    *execute.Machine
	network    comm.Network
	self, size int

	// mu is held during whatever the ranks do together, other than a chain's function. It
	// guards all below, and the Spread of every store.
	mu      sync.Mutex
	holder  atomic.Int64 // its goroutine
	broken  error        // the ranks are out of step for good
	shares  []float64    // of the rows of every array, so that loops need not move them
	version int          // counts changes of the shares, from 1
	leaders leaders
	buffer  messageBuffer
	latency latency

	meetings, lastToMeet atomic.Int64 // their number, and the goroutine at the last

	reportMu sync.Mutex
	report   Report
}

// Report mirrors hybrid.ClusterReport.
type Report struct {
	Rank                            int
	Shares                          []float64
	Largest                         float64
	Exchanges, Overlapped, Received int64
	Busy, Waiting                   float64
}

// NewCluster takes a machine's place on a network, with equal shares.
func NewCluster(m *execute.Machine, n comm.Network) *Cluster {
	c := &Cluster{machine: m, network: n, self: n.Rank(), size: n.Size(), report: Report{Rank: n.Rank()}}
	c.SetShares(slices.Repeat([]float64{1 / float64(c.size)}, c.size))
	return c
}

func (c *Cluster) Rank() int { return c.self }
func (c *Cluster) Size() int { return c.size }

func (c *Cluster) Enter() error {
	self := goid.Get()
	if c.holder.Load() == self {
		return errReentered
	}
	c.mu.Lock()
	c.holder.Store(self)
	return nil
}

func (c *Cluster) Leave() {
	c.holder.Store(0)
	c.mu.Unlock()
}

// Share returns this rank's share of the rows, to a caller that has entered.
func (c *Cluster) Share() float64 { return c.shares[c.self] }

// SetShares must be called alike on every rank.
func (c *Cluster) SetShares(shares []float64) {
	c.shares, c.version = shares, c.version+1
	c.note(func(r *Report) { r.Shares, r.Largest = shares, max(r.Largest, shares[c.self]) })
}

func (c *Cluster) note(change func(*Report)) {
	c.reportMu.Lock()
	defer c.reportMu.Unlock()
	change(&c.report)
}

// Report returns a snapshot.
func (c *Cluster) Report() (copied Report) {
	c.note(func(r *Report) { copied = *r })
	copied.Shares = slices.Clone(copied.Shares)
	return copied
}

func (c *Cluster) Close() (err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.broken == nil {
		_, err = c.meet(named("Close"), nil, nil)
	}
	if !errors.Is(c.broken, errNetwork) { // or else it may yet write to the buffer
		c.buffer.free()
	}
	c.broken = errs.ErrRuntimeClosed
	return err
}
