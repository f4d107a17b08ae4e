package hybrid

import (
	"math"
	"math/bits"
	"runtime"
	"slices"
	"time"

	"github.com/troika/troika/internal/runtime/pool"
)

const (
	// tinySeconds is the longest task that is not worth waking a second core for.
	tinySeconds = 2e-6
	// wideSeconds is the shortest task that may have several cores.
	wideSeconds = 20e-6
	// lanes is the tasks that an accelerator has at once: one runs while the
	// data of the other is copied.
	lanes = 2

	// The attendant looks at the intake every so many tasks, and when it has none
	// waits so many times, some microseconds each, before it leaves.
	lookEvery = 32
	maxPolls  = 24
	sipSize   = 64 // tasks that it orders at a time
	// It is relieved if it takes fewer than minSteps tasks or waits in a watch.
	watch    = time.Millisecond
	minSteps = 64
)

// attendance is the state of the one worker that runs tiny tasks. It holds up
// other work on the strength of a prediction, so a timer checks on it.
type attendance struct {
	attendant *worker
	steps     int
	watching  bool
}

// dispatch starts all the tasks that can start. A worker that has none, if one
// is given, is the first choice for its site.
func (s *scheduler) dispatch(self *worker) {
	for {
		if s.attendant == nil {
			s.drain()
		}
		if len(s.sites) == 1 {
			s.addSites()
		}
		for s.release(); s.board.Len() > 0 && s.enlist(); {
			s.release()
		}
		// Idle accelerators choose before the host, and second lanes after it.
		for s.fill(self, 1) || s.fillHost(self) || s.fill(self, lanes) {
		}
		if s.attendant != nil || !s.intake.news.Load() {
			return
		}
	}
}

// fill gives a task to each accelerator that has fewer than so many, and
// reports whether any took one.
func (s *scheduler) fill(self *worker, most int) (took bool) {
	for site := 1; site < len(s.sites); site++ {
		if t := s.sites[site]; len(t.running) < most {
			if n := s.next(site, true); n != nil {
				s.start(self, site, n)
				took = true
			}
		}
	}
	return took
}

func (s *scheduler) fillHost(self *worker) bool {
	list := &s.sites[0].list
	if s.busy >= s.cores || list.Len()+s.board.Len() == 0 {
		return false
	}
	listed := list.Len() > 0
	if w := s.attendant; listed && w != nil && (w != self || w.task != nil) && (*list.At(0)).Task.form.kind.tiny {
		if listed = false; w.task == nil {
			s.intake.news.Store(true)
		}
	}
	n := s.next(0, listed)
	if n != nil {
		s.start(self, 0, n)
	}
	return n != nil
}

// next takes a site's next task from its list, if it may, and the board in turn.
func (s *scheduler) next(site int, listed bool) *node {
	list := &s.sites[site].list
	listed = listed && list.Len() > 0
	if s.listFirst = !s.listFirst; s.board.Len() > 0 && (!listed || !s.listFirst) {
		if len(s.sites) > 1 {
			s.survey(s.now())
		}
		if n, ok := s.board.Pick(site); ok {
			return n
		}
	}
	if listed {
		return list.Take(0)
	}
	return nil
}

// start gives a task to a worker.
func (s *scheduler) start(self *worker, site int, n *node) {
	t, j, w := s.sites[site], &n.Task, self
	if w == nil || w.site != site || w.task != nil {
		if w = pop(&t.idle); w == nil {
			w = &worker{s: s, post: post{site: site, on: t.on}}
		}
	}
	f := j.form
	w.task, w.plan, w.cores, w.due, w.timed = n, f.borrow(site), 1, 0, true
	if s.hostWork = max(s.hostWork-j.seconds, 0); site == 0 {
		j.seconds = f.hostSeconds() // more may be known by now
	}
	if site == 0 && f.kind.tiny && (s.attendant == nil || s.attendant == w) {
		s.attend(w)
		w.timed = s.steps%lookEvery == 0
	} else {
		s.dismiss(w)
		s.provide(w, t)
	}
	if t.running = append(t.running, w); site == 0 {
		s.busy += w.cores
	}
	if w != self {
		go w.serve()
	}
}

// provide gives a worker the cores or the room for its task, and predicts its end.
func (s *scheduler) provide(w *worker, t *taskSite) {
	j, f, now := &w.task.Task, w.task.Task.form, s.now()
	if w.site == 0 {
		s.cores = runtime.GOMAXPROCS(0) // it can change while the program runs
		w.cores = s.grant(f, now)
	} else {
		w.stamp = t.on.clock.Add(1)
		if w.keepFrom = w.stamp; len(t.running) > 0 {
			w.keepFrom = t.running[0].stamp
		}
	}
	if !j.placed || len(s.sites) == 1 {
		if j.seconds > 0 {
			w.due = now + j.seconds/float64(w.cores)
		}
		return
	}
	w.due = now + s.transfer(w.task, w.site)
	if w.site > 0 && len(t.running) > 0 {
		w.due = max(w.due, t.free)
	}
	w.due += f.kind.Paces[w.site].Seconds * f.work / float64(w.cores)
	t.free = w.due
	j.claim(w.site)
}

// grant returns the cores for a task: its part, by count or by time, of those that are free.
func (s *scheduler) grant(f *form, now float64) int {
	seconds, main := f.hostSeconds(), f.model.main
	if main == nil || main.points == 1 || seconds > 0 && seconds < wideSeconds {
		return 1
	}
	free, others := s.cores, s.sites[0].list.Len()+s.board.Len()
	for _, w := range s.sites[0].running {
		// One that is about to end will be gone before it matters.
		if w.due == 0 && !w.task.Task.form.kind.tiny || w.due > 0 && 16*math.Abs(w.due-now) > seconds {
			free -= w.cores
		}
	}
	cores := free / (1 + others)
	if seconds > 0 && s.hostWork > 0 {
		cores = max(cores, int(math.Round(float64(s.cores)*seconds/(seconds+s.hostWork))))
	}
	if cores = max(min(cores, free, main.points), 1); cores < s.cores {
		cores = 1 << (bits.Len(uint(cores)) - 1) // each width is tuned apart
	}
	return cores
}

// finish takes in the outcome of a worker's task, and reports whether it has another.
func (s *scheduler) finish(w *worker, mayGoOn bool) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	n, t := w.task, s.sites[w.site]
	at := slices.Index(t.running, w)
	t.running[at] = t.running[len(t.running)-1]
	if t.running, w.task = t.running[:len(t.running)-1], nil; w.site == 0 {
		s.busy -= w.cores
	}
	s.conclude(w, n)
	if !mayGoOn {
		s.dismiss(w)
		s.dispatch(nil)
		return false
	}
	if s.attendant == w && s.steps%lookEvery == 0 && s.pending < sipSize {
		s.sip(sipSize)
	}
	s.dispatch(w)
	for w.task == nil && w.site == 0 && (s.attendant == nil || s.attendant == w) {
		if s.taken == len(s.drained) && (s.busy+1 >= s.cores || !s.linger(w)) {
			break
		}
		s.sip(sipSize)
		s.dispatch(w)
	}
	if w.task == nil {
		s.dismiss(w)
		s.dispatch(w)
	}
	if w.task == nil {
		t.idle = append(t.idle, w)
	}
	return w.task != nil
}

// conclude learns from a task, and ends it or else puts it back for another site.
func (s *scheduler) conclude(w *worker, n *node) {
	j, f, k, t := &n.Task, n.Task.form, n.Task.form.kind, s.sites[w.site]
	if w.plan != nil {
		f.spare[w.site] = append(f.spare[w.site], w.plan)
	}
	if w.timed && w.err == nil && w.dropped == nil && (j.placed || w.site == 0) {
		if k.Paces[w.site].Observe(w.seconds, f.work); w.site == 0 {
			k.tiny = f.hostSeconds() < tinySeconds
		}
	}
	if w.site > 0 {
		t.copied, t.spent = 0.9*t.copied+float64(w.copied), 0.9*t.spent+w.spent
		if len(t.running) > 0 && w.due > 0 { // the other lane's task starts now
			t.free += s.now() - w.due
			t.running[0].due = t.free
		}
	}
	if j.placed {
		if s.board.Done(&k.Kind, w.site, f.work); w.dropped != nil && !s.rt.selection.strict() {
			k.sites[w.site-1].out, k.Paces[w.site].Usable = w.dropped, false
			if w.unstarted {
				s.board.Expect(&k.Kind, f.work)
				s.released = append(s.released, n)
				return
			}
		}
	}
	if w.err != nil {
		s.fail(n, w.err)
		return
	}
	if w.dropped != nil {
		j.queue.tally.countDone(0)
	} else {
		j.queue.tally.countDone(w.site)
	}
	s.end(n, nil)
}

// attend makes a worker the attendant, or counts its progress if it is.
func (s *scheduler) attend(w *worker) {
	if s.steps++; s.attendant == w {
		return
	}
	s.attendant, s.steps = w, s.steps+minSteps
	s.attended.Store(true)
	if !s.watching {
		s.watching = true
		time.AfterFunc(watch, s.check)
	}
}

// dismiss ends a worker's attendance, if it is the attendant. A dispatch must follow.
func (s *scheduler) dismiss(w *worker) {
	if s.attendant == w {
		s.attendant = nil
		s.attended.Store(false)
	}
}

// linger has an idle worker wait a little for news, and reports whether any came.
// It waits before it looks, so that a stream of tasks comes in batches.
func (s *scheduler) linger(w *worker) bool {
	s.attend(w)
	s.mu.Unlock()
	polls := 0
	for news := false; polls < maxPolls && !news; polls++ {
		if pool.Relax(); polls%4 == 3 {
			runtime.Gosched()
		}
		news = s.intake.news.Load()
	}
	s.mu.Lock()
	s.steps += polls
	return polls < maxPolls
}

// check relieves an attendant whose tasks are not as tiny as they were thought.
func (s *scheduler) check() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.announce()
	if w := s.attendant; w != nil && w.task != nil && s.steps < minSteps {
		f := w.task.Task.form
		f.kind.Paces[0].Seconds, f.kind.tiny = watch.Seconds()/float64(1+s.steps)/f.work, false
		s.dismiss(w)
	}
	s.sip(sipSize)
	s.dispatch(nil)
	if s.steps, s.watching = 0, s.attendant != nil; s.watching {
		time.AfterFunc(watch, s.check)
	}
}
