package accelerators

import (
	"slices"
	"sync"
	"time"
)

// spareLife is how long scratch memory outlives its turn. Allocating gigabytes on a
// GPU can take as long as sorting them.
const spareLife = time.Second

// spares is the scratch memory of a device's last turn that had any.
type spares struct {
	mu      sync.Mutex
	buffers []Buffer
	expiry  *time.Timer
}

// TakeSpare returns a spare buffer that is large enough, and not much larger.
func (d *Device) TakeSpare(bytes int) (b Buffer, ok bool) {
	s := &d.spares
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

// KeepSpares replaces the spare buffers, if there are new ones. The caller has the turn.
func (d *Device) KeepSpares(buffers []Buffer) {
	if len(buffers) == 0 {
		return
	}
	d.DropSpares()
	s := &d.spares
	s.mu.Lock()
	defer s.mu.Unlock()
	s.buffers, s.expiry = buffers, time.AfterFunc(spareLife, func() { d.DropSpares() })
}

// DropSpares frees the spare buffers, and reports whether there were any.
func (d *Device) DropSpares() bool {
	s := &d.spares
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.expiry != nil {
		s.expiry.Stop()
	}
	for _, b := range s.buffers {
		d.Free(b)
	}
	had := len(s.buffers) > 0
	s.buffers = nil
	return had
}
