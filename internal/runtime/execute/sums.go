package execute

import (
	"cmp"
	"slices"
	"unsafe"

	"github.com/troika/troika/device"
	"github.com/troika/troika/internal/runtime/execute/bins"
	"github.com/troika/troika/internal/runtime/execute/carry"
	"github.com/troika/troika/internal/runtime/execute/work"
)

// Each accelerator adds to sums of its own, in memory that it keeps from call to call.
//
// In a batch that carries its results, the accelerator settles each call's sums itself. That
// leaves them clear, so all the calls share them. Otherwise a call with bins is alone in its
// group, and its sums are cleared and downloaded on the queue of the launch, so the host waits once.

// An accelerator takes longer to look through largeSums bytes than the host to fetch a few rows.
const largeSums = 512 << 20

// leavesToHost reports whether a call has so few terms that the host had better list them all.
func (x *Executor) leavesToHost(o *work.Op) bool {
	if !o.Accumulates() || x.Choice.HostBarred || !o.Sums.IsSparse(o.Op) || o.Sums.Overflowed() {
		return false
	}
	return x.Choice.Shares[0] > 0 || slices.ContainsFunc(o.Sums, func(a bins.Accumulator) bool { return a.Layout.End() >= largeSums })
}

// group fills the parts with the next pieces, and returns how many it took.
func (x *Executor) group(pieces []work.Piece) int {
	pieces = work.UpToBins(pieces)
	if p := &pieces[0]; !p.Settles() && x.leavesToHost(p.Op) {
		return x.split.Whole(pieces, 0)
	}
	return x.split.Group(pieces)
}

// settleSums follows the group that a piece begins.
func (x *Executor) settleSums(p *work.Piece) error {
	if !p.Accumulates() || p.Settles() || x.HoldsSums {
		return nil
	}
	return p.Sums.Settle(p.Op.Op, p.Stores, nil)
}

// reserveSums queues the clearing of the part's sums.
func (f *flight) reserveSums() error {
	var sizes []int // the largest of the calls' first arrays, of their second, and so on
	for _, p := range f.Pieces {
		if p.Settles() {
			p.Sums.Describe(p.Op.Op)
		} else if _, err := p.Sums.Provide(p.Op.Op, 0, 1); err != nil {
			return err
		}
		for i := range p.Sums {
			if i == len(sizes) {
				sizes = append(sizes, 0)
			}
			sizes[i] = max(sizes[i], p.Sums[i].Layout.End())
		}
	}
	for _, bytes := range sizes[len(f.sums):] {
		sums, err := f.on.AllocSums(bytes)
		if err != nil {
			return err
		}
		if err := f.on.Stream.Queue().Zero(sums.Handle, 0, sums.Bytes); err != nil {
			_ = f.on.Stream.Queue().Wait() // it may have been cleared in part
			f.on.Free(sums)
			return err
		}
		f.sums = append(f.sums, sums)
	}
	return nil
}

// openInboxes finds the part's sums a place on the host. A rescue may yet start the part
// again, and then they must not count.
func (f *flight) openInboxes() error {
	if carry.Carried(f.Pieces) {
		return nil
	}
	for i := range f.sums {
		inbox, err := f.Pieces[0].Sums[i].Inbox(f.on.Site, f.rescued == nil)
		if err != nil {
			return err
		}
		f.inboxes = append(f.inboxes, inbox)
	}
	return nil
}

// finish downloads the part's sums, unless err says why it cannot, and waits for the part.
func (f *flight) finish(err error) error {
	for i, inbox := range f.inboxes {
		if bytes := 8 * len(inbox); err == nil && bytes > 0 {
			whole := device.Rect{Width: bytes, Rows: 1, SrcPitch: bytes, DstPitch: bytes}
			err = f.on.Stream.Queue().Download(unsafe.Pointer(&inbox[0]), f.sums[i].Handle, whole)
		}
	}
	return cmp.Or(f.on.Stream.Finish(), err)
}

func (f *flight) absorbSums() {
	for i, inbox := range f.inboxes {
		f.Pieces[0].Sums[i].Absorb(inbox)
	}
}

// releaseSums gives the accelerators back their sums, once each has finished its part.
func (x *Executor) releaseSums() {
	for site := range x.flights {
		if f := &x.flights[site]; len(f.sums) > 0 {
			f.on.KeepSums(f.sums)
			clear(f.inboxes)
			f.sums, f.inboxes = f.sums[:0], f.inboxes[:0]
		}
	}
}

// abandonSums is releaseSums for parts that will not start.
func (x *Executor) abandonSums() {
	for site := range x.flights {
		if f := &x.flights[site]; len(f.sums) > 0 {
			_ = f.on.Stream.Queue().Wait() // they may still be being cleared
		}
	}
	x.releaseSums()
}
