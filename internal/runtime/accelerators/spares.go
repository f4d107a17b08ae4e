package accelerators

import (
	"slices"
	"sync"
	"time"
)

// spareLife is how long scratch memory outlives its turn. Allocating gigabytes on a
// GPU can take as long as sorting them.
const spareLife = time.Second

// mostSpareSums is how many buffers of sums a device keeps, for the calls of a few loops.
const mostSpareSums = 16

// spares is memory that a device has done with, and may soon want again.
type spares struct {
	mu      sync.Mutex
	buffers []Buffer // oldest first
	expiry  *time.Timer
}

// take returns a buffer that is large enough, and not much larger.
func (s *spares) take(bytes int) (b Buffer, ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	i := slices.IndexFunc(s.buffers, func(b Buffer) bool { return bytes <= b.Bytes && b.Bytes <= bytes+bytes/4 })
	if i < 0 {
		return b, false
	}
	b = s.buffers[i]
	s.buffers = slices.Delete(s.buffers, i, i+1)
	return b, true
}

// keep adds buffers, and frees the oldest until at most so many are left.
func (s *spares) keep(d *Device, buffers []Buffer, most int) {
	if len(buffers) == 0 {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.buffers = append(s.buffers, buffers...)
	s.trim(d, most)
	if s.expiry == nil {
		s.expiry = time.AfterFunc(spareLife, func() { s.drop(d) })
	} else {
		s.expiry.Reset(spareLife)
	}
}

func (s *spares) trim(d *Device, most int) {
	extra := max(len(s.buffers)-most, 0)
	for _, b := range s.buffers[:extra] {
		d.Free(b)
	}
	s.buffers = slices.Delete(s.buffers, 0, extra)
}

// drop frees the buffers, and reports whether there were any.
func (s *spares) drop(d *Device) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.expiry != nil {
		s.expiry.Stop()
	}
	had := len(s.buffers) > 0
	s.trim(d, 0)
	return had
}

// TakeSpare returns scratch memory of about the given size from an earlier turn, if there is any.
func (d *Device) TakeSpare(bytes int) (b Buffer, ok bool) { return d.spares.take(bytes) }

// KeepSpares replaces the spare scratch memory, if there is new. The caller has the turn.
func (d *Device) KeepSpares(buffers []Buffer) { d.spares.keep(d, buffers, len(buffers)) }

// AllocSums is Alloc for the sums of an array of bins. It reuses what KeepSums was given.
func (d *Device) AllocSums(bytes int) (Buffer, error) {
	if b, ok := d.spareSums.take(bytes); ok {
		return b, nil
	}
	return d.Alloc(bytes)
}

// KeepSums takes back buffers from AllocSums, which no queued work may still use.
func (d *Device) KeepSums(buffers []Buffer) { d.spareSums.keep(d, buffers, mostSpareSums) }

// DropSpares frees all spare memory, and reports whether there was any.
func (d *Device) DropSpares() bool {
	scratch, sums := d.spares.drop(d), d.spareSums.drop(d)
	return scratch || sums
}
