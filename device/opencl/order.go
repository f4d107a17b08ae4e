package opencl

import (
	"slices"
	"sync"
	"unsafe"

	"github.com/troika/troika/device/internal/driver"
)

// streams is those of a context. OpenCL leaves it undefined what happens if one queue changes
// a buffer while another uses any part of it. So such a command waits for the other's event.
type streams struct {
	// mu is held while a command is queued. It also guards changes to each stream's events,
	// confirmed and lastUses.
	mu   sync.Mutex
	open []*stream
}

func (all *streams) add(s *stream) {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.open = append(all.open, s)
}

func (all *streams) remove(s *stream) {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.open = slices.DeleteFunc(all.open, func(other *stream) bool { return other == s })
}

// access is a command's use of a buffer.
type access struct {
	memory uintptr
	write  bool
}

// lastUse numbers, from 1, a stream's last commands to use a buffer and to write it.
type lastUse struct{ any, write int }

// touch notes that the next command uses a place.
func (s *stream) touch(p driver.Place, write bool) {
	if p.Host == nil {
		s.accesses = append(s.accesses, access{p.Memory, write})
	}
}

// conflicts returns, as a count and a list, the events that the next command must wait for.
func (s *stream) conflicts() (count, list uintptr) {
	s.after = s.after[:0]
	for _, other := range s.streams.open {
		if other == s || len(other.events) == 0 {
			continue
		}
		latest := 0
		for _, a := range s.accesses {
			last := other.lastUses[a.memory]
			if latest = max(latest, last.write); a.write {
				latest = max(latest, last.any)
			}
		}
		if latest > other.confirmed {
			s.after = append(s.after, other.events[latest-other.confirmed-1])
		}
	}
	if len(s.after) == 0 {
		return 0, 0
	}
	return uintptr(len(s.after)), uintptr(unsafe.Pointer(&s.after[0]))
}

// record notes the accesses of the command that has just been queued.
func (s *stream) record() {
	s.events = append(s.events, s.event)
	for _, a := range s.accesses {
		last := s.lastUses[a.memory]
		if last.any = s.commands(); a.write {
			last.write = last.any
		}
		s.lastUses[a.memory] = last
	}
}
