package hybrid

import (
	"fmt"
	"sync/atomic"

	"github.com/troika/troika/device/cpu"
	"github.com/troika/troika/internal/runtime/footprint"
	"github.com/troika/troika/internal/runtime/rowset"
)

// uncut is the axis of a store that no device has used.
const uncut = -1

// store is the contents of an array: a whole copy on the host, slabs of it on
// accelerators, and a record of which rows are current where.
//
// Its array's lock orders reads and writes of the contents. Readers still move
// rows about, so mu guards the record.
type store struct {
	block
	memory cpu.Memory
	owner  *array                // the array that wrapped this memory, if it is borrowed
	holder atomic.Pointer[array] // the array that has it now, kept up if it is borrowed
	poison atomic.Pointer[error]
	spread holdings // among the ranks of a cluster, whose mu guards it

	resident atomic.Bool // some replica may have rows

	mu       gate
	axis     int        // rows are slices along this axis
	stale    rowset.Set // rows that are current only on accelerators
	replicas []*replica
}

func newStore(elemSize, rank int, shape footprint.Shape) (*store, error) {
	b := block{Layout: layOut(elemSize, rank, shape, 64)}
	memory, err := cpu.Alloc(b.bytes())
	if err != nil {
		return nil, err
	}
	return &store{block: hostBlock(memory.Data, b.Layout), memory: memory, axis: uncut}, nil
}

func (s *store) free() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.owner != nil { // the slice outlives its array
		_ = s.pull(s.stale)
	}
	s.dropReplicas()
	s.memory.Free()
}

func (s *store) dropReplicas() {
	for _, r := range s.replicas {
		r.free()
	}
	s.replicas = nil
	s.resident.Store(false)
}

// spoil poisons the contents.
func (s *store) spoil(cause error) {
	err := fmt.Errorf("%w until it is written whole, by: %s", ErrPoisoned, cause.Error())
	s.poison.CompareAndSwap(nil, &err)
}

func (s *store) poisoned() error {
	if err := s.poison.Load(); err != nil {
		return *err
	}
	return nil
}

// renew declares the host's copy the only current one, whatever it holds.
func (s *store) renew() {
	s.poison.Store(nil)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stale = nil
	s.forgetReplicas()
}

// forgetReplicas keeps the accelerators' buffers, but none of their rows.
func (s *store) forgetReplicas() {
	for _, r := range s.replicas {
		r.valid = nil
	}
	s.resident.Store(false)
}

// gather makes the whole of the host's copy current.
func (s *store) gather() error {
	if err := s.poisoned(); err != nil || !s.resident.Load() {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.pull(s.stale)
}

// surrender brings borrowed memory up to date for its owner, who may edit it.
func (s *store) surrender() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	_ = s.pull(s.stale) // a failure poisons the store
	s.stale = nil
	s.forgetReplicas()
	return s.poisoned()
}

// cutAlong returns the axis by which the store is cut. It changes to the one
// wanted only for a writer, since other readers may be relying on the old one.
func (s *store) cutAlong(want int, writer bool) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.axis == uncut || writer && s.axis != want && s.pull(s.stale) == nil {
		s.dropReplicas()
		s.axis = want
	}
	return s.axis
}

// pull makes rows current on the host. If that cannot be done, the store is
// poisoned. The caller holds mu.
func (s *store) pull(rows rowset.Set) error {
	missing := rows.Intersect(s.stale)
	var failure error
	for _, r := range s.replicas {
		have := missing.Intersect(r.valid)
		if err := r.download(s.block, s.axis, have); err != nil {
			failure = fmt.Errorf("%s: %w", r.on.id, err)
			continue
		}
		missing, s.stale = missing.Minus(have), s.stale.Minus(have)
	}
	if len(missing) == 0 {
		return nil
	}
	if failure == nil {
		failure = ErrDevice
	}
	s.spoil(fmt.Errorf("the loss of its only copy: %w", failure))
	return s.poisoned()
}

// toHost is pull for a caller that does not hold mu.
func (s *store) toHost(rows rowset.Set) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.pull(rows)
}

// written records that one place, the host if by is nil, alone has the current
// contents of some rows.
func (s *store) written(by *accelerator, rows rowset.Set) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stale = s.stale.Minus(rows); by != nil {
		s.stale = s.stale.Union(rows)
	}
	resident := false
	for _, r := range s.replicas {
		if r.valid = r.valid.Minus(rows); r.on == by {
			r.valid = r.valid.Union(rows)
		}
		resident = resident || len(r.valid) > 0
	}
	s.resident.Store(resident)
}
