package memory

import (
	"cmp"
	"fmt"
	"math"
	"sync/atomic"

	"github.com/troika/troika/device/cpu"
	"github.com/troika/troika/internal/runtime/accelerators"
	"github.com/troika/troika/internal/runtime/errs"
	"github.com/troika/troika/internal/runtime/footprint"
	"github.com/troika/troika/internal/runtime/gate"
	"github.com/troika/troika/internal/runtime/offheap"
	"github.com/troika/troika/internal/runtime/rowset"
)

const (
	// uncut is the axis of a store that no device has used.
	uncut = -1
	// sparse is the number of parts of a store of which next to nothing may be touched.
	sparse = math.MaxInt

	hostLine, deviceLine = 64, 128 // bytes on whose multiples rows start
)

// Store is the contents of an array: a whole copy on the host, slabs of it on
// accelerators, and a record of which rows are current where. A row is a slice along
// the axis by which the store is cut.
//
// Its array's lock orders reads and writes of the contents. Readers still move rows
// about, so the record has a lock of its own.
type Store struct {
	Block // the host's copy
	// Spread is for the ranks of a cluster, whose own lock guards it.
	Spread Spread

	manager  *Manager
	scratch  bool // it belongs to no array
	memory   cpu.Memory
	resource *offheap.Resource     // if that memory is outside the heap
	owner    *Array                // the array that wrapped this memory, if it is the user's
	holder   atomic.Pointer[Array] // the array that has that memory now
	poison   atomic.Pointer[error]
	blank    atomic.Bool
	resident atomic.Bool

	mu       gate.Mutex
	axis     int
	stale    rowset.Set // rows that are current only on accelerators
	replicas []*replica
}

// Spread records which ranks of a cluster have which rows of a store. Every rank keeps
// the same record. Each also has addresses for the whole array, so that indices stay
// absolute, but only the pages of the rows that it uses take memory.
type Spread struct {
	Axis int
	// Held lists each rank's current rows. It is nil while all have all, as they do of
	// a new array, whose untouched pages read as zeros.
	Held []rowset.Set
	// Trimmed is the version of the ranks' shares when memory was last given back.
	Trimmed int
	// Partial lists, by rank, rows that are current but for the elements that Pattern
	// stands for. It is nil if there are none.
	Partial []rowset.Set
	Pattern uint64
}

// Everywhere reports whether every rank has every row.
func (s *Spread) Everywhere() bool { return s.Held == nil }

func (m *Manager) newStore(elemSize, rank int, shape footprint.Shape, parts int) (*Store, error) {
	b := Block{Layout: LayOut(elemSize, rank, shape, hostLine)}
	used := b.Bytes() / parts
	offheap.MakeRoom(used)
	s, err := m.allocate(b.Layout, parts)
	if err == nil && s.memory.Mapped() {
		memory := s.memory
		s.resource = offheap.Track(s, used, memory.Free)
	}
	return s, err
}

// NewScratch returns a store like s, zeroed and cut along the first axis, of which
// only the rows that are touched take memory. The caller frees it.
func (s *Store) NewScratch() (*Store, error) { return s.NewScratchOf(s.Len) }

// NewScratchOf is NewScratch with another shape.
func (s *Store) NewScratchOf(shape footprint.Shape) (*Store, error) {
	scratch, err := s.manager.allocate(LayOut(s.ElemSize, s.Rank, shape, hostLine), sparse)
	if err == nil {
		scratch.axis, scratch.scratch = 0, true
	}
	return scratch, err
}

func (m *Manager) allocate(l footprint.Layout, parts int) (s *Store, err error) {
	s = &Store{manager: m, axis: uncut}
	if parts > 1 {
		s.memory, err = cpu.Reserve(l.End(), l.End()/parts)
	} else {
		s.memory, err = cpu.Alloc(l.End())
	}
	if err != nil {
		return nil, err
	}
	s.Block = HostBlock(s.memory.Data, l)
	s.blank.Store(true)
	return s, nil
}

// Free releases the store's memory on every device.
func (s *Store) Free() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.owner != nil { // the slice outlives its array
		_ = s.pull(s.stale)
	}
	s.dropReplicas()
	if s.resource != nil {
		s.resource.Free()
	} else {
		s.memory.Free()
	}
	s.memory = cpu.Memory{}
}

// Release lets the system take back the pages between two offsets in the host's copy.
func (s *Store) Release(from, to int) { s.memory.Release(from, to) }

func (s *Store) dropReplicas() {
	for _, r := range s.replicas {
		r.resource.Free()
	}
	s.replicas = nil
	s.resident.Store(false)
}

// Wrapped reports whether the host's copy is the user's own memory.
func (s *Store) Wrapped() bool { return s.owner != nil }

// Resident reports whether some accelerator may have rows.
func (s *Store) Resident() bool { return s.resident.Load() }

// Blank reports whether the memory is as the system gave it, so that its first use
// will be slowed by page faults.
func (s *Store) Blank() bool { return s.blank.Load() }

// Touch notes that the memory is being written.
func (s *Store) Touch() {
	if s.Blank() {
		s.blank.Store(false)
	}
}

// Poison marks the contents as lost.
func (s *Store) Poison(cause error) {
	err := fmt.Errorf("%w until it is written whole, by: %s", errs.ErrPoisoned, cause.Error())
	s.manager.everPoisoned.Store(true)
	s.poison.CompareAndSwap(nil, &err)
}

// Poisoned returns why the contents are lost, or nil.
func (s *Store) Poisoned() error {
	if err := s.poison.Load(); err != nil {
		return *err
	}
	return nil
}

func (s *Store) setPoison(err error) {
	if err == nil {
		s.poison.Store(nil)
	} else {
		s.poison.Store(new(err))
	}
}

// Renew declares the host's copy the only current one, whatever it holds.
func (s *Store) Renew() {
	s.Touch()
	s.setPoison(nil)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.forgetReplicas()
}

// forgetReplicas keeps the accelerators' buffers, but none of their rows.
func (s *Store) forgetReplicas() {
	for _, r := range s.replicas {
		r.valid = nil
	}
	s.stale = nil
	s.resident.Store(false)
}

// Gather makes the whole of the host's copy current.
func (s *Store) Gather() error {
	if err := s.Poisoned(); err != nil || !s.Resident() {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.pull(s.stale)
}

// MoveToHost is Gather that leaves the host's copy the only one, so that it may be changed.
func (s *Store) MoveToHost() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	_ = s.pull(s.stale) // a failure poisons the store
	s.forgetReplicas()
	return s.Poisoned()
}

// Axis returns the axis by which the store is cut among devices, or -1 if it is not.
func (s *Store) Axis() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.axis
}

// CutAlong returns the axis by which the store is cut. It changes to the one wanted
// only for a writer, since other readers may be relying on the old one.
func (s *Store) CutAlong(want int, writer bool) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.axis == uncut || writer && s.axis != want && s.pull(s.stale) == nil {
		s.dropReplicas()
		s.axis = want
	}
	return s.axis
}

// Pull makes rows current on the host. If that cannot be done, the store is poisoned.
func (s *Store) Pull(rows rowset.Set) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.pull(rows)
}

func (s *Store) pull(rows rowset.Set) error {
	missing := rows.Intersect(s.stale)
	var failure error
	for _, r := range s.replicas {
		have := missing.Intersect(r.valid).Minus(r.arriving)
		if err := r.download(s, s.axis, have); err != nil {
			failure = fmt.Errorf("%s: %w", r.on.ID, err)
			continue
		}
		missing, s.stale = missing.Minus(have), s.stale.Minus(have)
	}
	if len(missing) == 0 {
		return nil
	}
	s.Poison(fmt.Errorf("the loss of its only copy: %w", cmp.Or(failure, errs.ErrDevice)))
	return s.Poisoned()
}

// Current returns the rows that are current on a device, or on the host if d is nil.
func (s *Store) Current(d *accelerators.Device) rowset.Set {
	s.mu.Lock()
	defer s.mu.Unlock()
	if d == nil {
		return rowset.Of(0, s.Len[max(s.axis, 0)]).Minus(s.stale)
	}
	if r := s.replicaOn(d); r != nil {
		return r.valid
	}
	return nil
}

// Wrote records that one site, the host if by is nil, alone has the current contents
// of some rows.
func (s *Store) Wrote(by *accelerators.Device, rows rowset.Set) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if by == nil {
		s.stale = s.stale.Minus(rows)
	} else {
		s.stale = s.stale.Union(rows)
	}
	resident := false
	for _, r := range s.replicas {
		if r.on == by {
			r.valid = r.valid.Union(rows)
		} else {
			r.valid = r.valid.Minus(rows)
		}
		resident = resident || len(r.valid) > 0
	}
	s.resident.Store(resident)
}

// WroteAll is Wrote for every row. It clears any poison.
func (s *Store) WroteAll(by *accelerators.Device) {
	s.setPoison(nil)
	s.Wrote(by, rowset.Of(0, s.Len[max(s.Axis(), 0)]))
}

// Discard records that a device's copy is no good. If that was the only one, the store
// is poisoned.
func (s *Store) Discard(d *accelerators.Device) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if r := s.replicaOn(d); r != nil {
		r.valid = nil
	}
	_ = s.pull(s.stale)
}

// Location says roughly where an array's contents lie.
type Location struct {
	HostStale bool
	Sites     uint64 // a bit for each accelerator that has rows
}

// Locate returns where the array's contents lie, unless that would mean waiting.
func (a *Array) Locate() (l Location, ok bool) {
	if !a.mu.TryAcquire(gate.Read) {
		return l, false
	}
	defer a.mu.Release(gate.Read)
	s := a.store
	if s == nil || !s.mu.TryAcquire(gate.Write) {
		return l, false
	}
	defer s.mu.Unlock()
	l.HostStale = len(s.stale) > 0
	for _, r := range s.replicas {
		if len(r.valid) > 0 {
			l.Sites |= 1 << r.on.Site
		}
	}
	return l, true
}
