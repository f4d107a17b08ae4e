// Package offheap frees the memory that Go's collector cannot see, mapped pages and
// device buffers, once its owner is unreachable.
//
// The collector runs when its own heap grows, so a program that drops large arrays
// would never give it reason to. This package runs it whenever the memory outside
// the heap has grown by a fixed amount.
package offheap

import (
	"runtime"
	"runtime/metrics"
	"sync"
	"weak"
)

const (
	// growth is the bytes that may be added between two collections. A heap with more
	// than that to scan allows as much, so that collecting stays cheap beside allocating.
	growth = 128 << 20
	// With fewer bytes than negligible in use, a collection could gain too little.
	negligible = 32 << 20
)

// Resource is some memory outside the heap.
type Resource struct {
	bytes     int
	reachable func() bool
	cleanup   runtime.Cleanup // guarded by the mu of tracked
	once      sync.Once
	free      func()
}

var tracked = struct {
	mu        sync.Mutex
	resources map[*Resource]struct{}
	bytes     int
	least     int // bytes since the last collection
}{resources: map[*Resource]struct{}{}}

// Track has free called once: by Free, or after owner has become unreachable. So
// free must not refer to owner.
func Track[T any](owner *T, bytes int, free func()) *Resource {
	pointer := weak.Make(owner)
	r := &Resource{bytes: bytes, free: free, reachable: func() bool { return pointer.Value() != nil }}
	tracked.mu.Lock()
	defer tracked.mu.Unlock()
	r.cleanup = runtime.AddCleanup(owner, (*Resource).Free, r)
	tracked.resources[r] = struct{}{}
	tracked.bytes += bytes
	return r
}

// Free releases the memory, and returns when that is done, whoever began it. A nil
// Resource has none.
func (r *Resource) Free() {
	if r == nil {
		return
	}
	r.once.Do(func() {
		r.free()
		tracked.mu.Lock()
		defer tracked.mu.Unlock()
		r.cleanup.Stop()
		delete(tracked.resources, r)
		tracked.bytes -= r.bytes
		tracked.least = min(tracked.least, tracked.bytes)
	})
}

// MakeRoom comes before an allocation. If a collection is due, it frees all that is
// unreachable before it returns.
func MakeRoom(bytes int) {
	if !collectionDue(bytes) {
		return
	}
	runtime.GC()
	for _, r := range unreachable() {
		r.Free()
	}
}

func collectionDue(bytes int) bool {
	tracked.mu.Lock()
	defer tracked.mu.Unlock()
	grown := tracked.bytes + bytes - tracked.least
	if tracked.bytes < negligible || grown < growth || grown < bytesToScan() {
		return false
	}
	tracked.least = tracked.bytes
	return true
}

func bytesToScan() int {
	sample := []metrics.Sample{{Name: "/gc/scan/total:bytes"}}
	metrics.Read(sample)
	return int(sample[0].Value.Uint64())
}

func unreachable() (dead []*Resource) {
	tracked.mu.Lock()
	defer tracked.mu.Unlock()
	for r := range tracked.resources {
		if !r.reachable() {
			dead = append(dead, r)
		}
	}
	return dead
}
