package sortcpu

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/troika/troika/kernels/internal/sortcpu/internal/simd"
	"github.com/troika/troika/kernels/internal/sortkey"
)

// maxTask is the most keys that a thread sorts between looks at its context.
const maxTask = 1 << 18

var rooms = sync.Pool{New: func() any { return new(simd.Room) }}

// Quick sorts keys in place.
func Quick[W sortkey.Word](ctx context.Context, p Pool, keys []W, c sortkey.Code[W]) error {
	_, err := quick(ctx, p, keys, c, sortkey.Depth(len(keys)))
	return err
}

// quick also returns the total length of the ranges that it partitioned.
func quick[W sortkey.Word](ctx context.Context, p Pool, keys []W, c sortkey.Code[W], depth int) (work int, err error) {
	threads := threadsFor(p, len(keys))
	if monotone(keys, c) {
		return 0, nil
	}
	q := &quicksort[W]{ctx: ctx, code: c, task: min(max(len(keys)/threads/16, grain/2), maxTask)}
	if threads == 1 {
		q.task = maxTask
	}
	// The threads' rooms must together be no larger than the keys.
	q.roomy = set != simd.None && len(keys)*sortkey.Bits[W]()/8 >= threads*len(simd.Room{})
	q.changed.L = &q.mu
	q.deal(p, span[W]{keys, depth}, max(len(keys)/threads*5/4, threads*grain))
	p.Parallel(threads, func(int) { q.serve() })
	if q.stopped.Load() {
		err = ctx.Err()
	}
	return int(q.work.Load()), err
}

// span is a range of keys that is in its place but not in order.
type span[W sortkey.Word] struct {
	keys  []W
	depth int
}

// quicksort is the state that the threads of one sort share.
type quicksort[W sortkey.Word] struct {
	ctx     context.Context
	code    sortkey.Code[W]
	task    int // spans up to this long are not divided among threads
	roomy   bool
	work    atomic.Int64
	stopped atomic.Bool

	mu      sync.Mutex
	changed sync.Cond
	waiting []span[W]
	busy    int // threads that may yet add to waiting
}

// split partitions a span, unless it needs no more work or the sort is cancelled.
func (q *quicksort[W]) split(p Pool, s span[W]) (front, back span[W], ok bool) {
	if q.ctx.Err() != nil {
		q.stopped.Store(true)
		return front, back, false
	}
	if len(s.keys) <= q.task {
		var room *simd.Room
		if q.roomy {
			room = rooms.Get().(*simd.Room)
			defer rooms.Put(room)
		}
		q.work.Add(int64(sortRange(s.keys, q.code, s.depth, room)))
		return front, back, false
	}
	q.work.Add(int64(len(s.keys)))
	var sample [255]W
	pivot, ok := choosePivot(s.keys, q.code, sample[:min(len(sample), len(s.keys)>>9|31)], s.depth)
	if !ok {
		return front, back, false
	}
	n := partitionOn(p, s.keys, q.code, pivot)
	return span[W]{s.keys[:n], s.depth - 1}, span[W]{s.keys[n:], s.depth - 1}, true
}

// deal has all threads split each span that is longer than limit, and queues the pieces.
func (q *quicksort[W]) deal(p Pool, s span[W], limit int) {
	if len(s.keys) <= limit {
		q.waiting = append(q.waiting, s)
	} else if front, back, ok := q.split(p, s); ok {
		q.deal(p, front, limit)
		q.deal(p, back, limit)
	}
}

// serve sorts spans until there are none. A thread keeps to the front of each
// span and offers the back. It takes its own offers again, newest first, since
// those are in its cache; a thread with none takes the oldest of anyone's.
func (q *quicksort[W]) serve() {
	q.mu.Lock()
	defer q.mu.Unlock()
	for {
		for len(q.waiting) == 0 && q.busy > 0 {
			q.changed.Wait()
		}
		if len(q.waiting) == 0 {
			q.changed.Broadcast()
			return
		}
		s := q.waiting[0]
		q.waiting = q.waiting[1:]
		q.busy++
		q.sort(s)
		q.busy--
	}
}

// sort is called with the lock, and lets go of it while it works.
func (q *quicksort[W]) sort(s span[W]) {
	q.mu.Unlock()
	front, back, ok := q.split(nil, s)
	q.mu.Lock()
	if !ok {
		return
	}
	q.waiting = append(q.waiting, back)
	q.changed.Signal()
	q.sort(front)
	for i := len(q.waiting) - 1; i >= 0; i-- {
		if &q.waiting[i].keys[0] == &back.keys[0] {
			q.waiting = append(q.waiting[:i], q.waiting[i+1:]...)
			q.sort(back)
			return
		}
	}
}
