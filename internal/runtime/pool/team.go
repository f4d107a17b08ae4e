package pool

import "sync/atomic"

// Task is work in numbered chunks.
type Task interface {
	// Chunk does one chunk. No two calls at once have the same thread.
	Chunk(thread, chunk int)
}

// Team is one caller's means of running tasks, reused so that a run allocates
// nothing. The zero value is ready.
type Team struct {
	task    Task
	cursors []cursor
	helpers []*worker
}

// cursor deals out the chunks that belong to one thread.
type cursor struct {
	next atomic.Int64
	end  int64
	_    [112]byte
}

// Run does every chunk of task on up to threads threads, of which the caller
// is number 0, without letting the pool's work take more than cores cores.
// Each thread starts on its own run of chunks, so that it meets the same data
// each time, and then helps the others.
func (t *Team) Run(p *Pool, cores, threads, chunks int, task Task) {
	others := int(p.callers.Add(1)) - 1
	defer p.callers.Add(-1)
	threads = max(min(threads, chunks, cores-others), 1)
	if cap(t.cursors) < threads {
		t.cursors = make([]cursor, threads)
	}
	if t.task != task || len(t.cursors) != threads { // leave the line shared if it can be
		t.task, t.cursors = task, t.cursors[:threads]
	}
	for i := range t.cursors {
		t.cursors[i].end = int64(chunks * (i + 1) / threads)
		t.cursors[i].next.Store(int64(chunks * i / threads))
	}

	helpers := t.helpers[:0]
	if threads > 1 {
		for _, w := range p.first(cores - 1) {
			if len(helpers) < threads-1 && w.state.CompareAndSwap(idle, claimed) {
				helpers = append(helpers, w)
				w.team, w.thread = t, len(helpers)
				w.state.Store(posted)
				w.post.notify()
			}
		}
	}
	t.work(0)
	for _, w := range helpers {
		if !w.state.CompareAndSwap(posted, claimed) {
			w.finish.await(&w.state, done, done)
		}
		w.team = nil
		w.state.Store(idle)
	}
	if cap(helpers) > cap(t.helpers) {
		t.helpers = helpers
	}
}

func (t *Team) work(thread int) {
	for i := range t.cursors {
		c := &t.cursors[(thread+i)%len(t.cursors)]
		for c.next.Load() < c.end {
			if chunk := c.next.Add(1) - 1; chunk < c.end {
				t.task.Chunk(thread, int(chunk))
			}
		}
	}
}

// For calls do for each chunk, on up to so many threads, and waits.
func (p *Pool) For(threads, chunks int, do func(chunk int)) {
	if threads == 1 || chunks == 1 {
		for chunk := range chunks {
			do(chunk)
		}
		return
	}
	new(Team).Run(p, p.Cores(), threads, chunks, &chunkFunc{do})
}

type chunkFunc struct{ do func(chunk int) }

func (f *chunkFunc) Chunk(_, chunk int) { f.do(chunk) }
