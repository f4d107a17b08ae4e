package tasks

import (
	"math"
	"math/bits"
	"runtime"
	"slices"
	"time"

	"github.com/troika/troika/internal/runtime/pool"
	"github.com/troika/troika/internal/runtime/timeline"
)

const (
	// tinySeconds is the longest task that is not worth waking a second core for.
	tinySeconds = 2e-6
	// wideSeconds is the shortest task that may have several cores.
	wideSeconds = 20e-6
	// A running task is as good as gone if it ends within one part in soon of a new one's time.
	soon = 16
	// lanes is the tasks that an accelerator has at once: one runs while the data of the
	// other is copied.
	lanes = 2
	// copyFade is the weight that each task leaves to those before it, in a site's speed of copying.
	copyFade = 0.9

	// The dispatcher looks at the intake every lookEvery tasks, and orders admitSize at a time.
	// When it has none it polls maxPolls times, some microseconds each, before it leaves.
	lookEvery, admitSize, maxPolls = 32, 64, 24
	// It holds up other work on the strength of a prediction, so a watchdog relieves it if
	// it makes less than minProgress in watchPeriod.
	watchPeriod, minProgress = time.Millisecond, 64
)

// dispatch starts all the tasks that can start. A worker that has none, if one is given, is
// the first choice for its site.
func (s *Scheduler) dispatch(self *worker) {
	for {
		if s.dispatcher == nil {
			s.drain()
		}
		if len(s.sites) == 1 {
			s.addSites()
		}
		s.release()
		for s.board.Len() > 0 && s.enlist() {
			s.release()
		}
		// Idle accelerators choose before the host, and second lanes after it.
		for s.fill(self, 1) || s.fillHost(self) || s.fill(self, lanes) {
		}
		if s.dispatcher != nil || !s.intake.news.Load() {
			break
		}
	}
	if len(s.waiters) > 0 && s.dispatcher == nil {
		s.breakDeadlock()
	}
}

// fill gives a task to each accelerator that has fewer than so many, and reports whether any took one.
func (s *Scheduler) fill(self *worker, most int) (took bool) {
	for site := 1; site < len(s.sites); site++ {
		if t := s.sites[site]; len(t.running)-t.waiting < most {
			if n := s.next(site, true); n != nil {
				s.start(self, site, n)
				took = true
			}
		}
	}
	return took
}

func (s *Scheduler) hostHasRoom() bool {
	return s.busy < s.places || len(s.waiters) > 0 && s.busy < s.places+s.extraPlaces()
}

func (s *Scheduler) fillHost(self *worker) bool {
	list := &s.sites[0].list
	if list.Len()+s.board.Len() == 0 || !s.hostHasRoom() {
		return false
	}
	fromList := list.Len() > 0
	w := s.dispatcher
	if mayDispatch := w == nil || w == self && w.task == nil; fromList && !mayDispatch && (*list.At(0)).Task.form.kind.tiny {
		fromList = false // that task is the dispatcher's
		if w.task == nil {
			s.intake.news.Store(true)
		}
	}
	n := s.next(0, fromList)
	if n != nil {
		s.start(self, 0, n)
	}
	return n != nil
}

// next takes a site's next task from its list, if it may, and the board in turn.
func (s *Scheduler) next(site int, fromList bool) *node {
	list := &s.sites[site].list
	fromList = fromList && list.Len() > 0
	s.listFirst = !s.listFirst
	if s.board.Len() > 0 && (!fromList || !s.listFirst) {
		if len(s.sites) > 1 {
			s.describeSites(timeline.Seconds())
		}
		if n, ok := s.board.Pick(site); ok {
			return n
		}
	}
	if fromList {
		return list.Take(0)
	}
	return nil
}

// start gives a task to a worker.
func (s *Scheduler) start(self *worker, site int, n *node) {
	t, j, w := s.sites[site], &n.Task, self
	if w == nil || w.Site != site || w.task != nil {
		w = t.idleWorker(s, site)
	}
	w.task, w.Cores, w.due, w.clocked = n, 1, 0, true
	j.queue.running++
	s.hostWork = max(s.hostWork-j.seconds, 0)
	if site == 0 {
		j.seconds = j.hostSeconds() // more may be known by now
	}
	if site == 0 && j.form.kind.tiny && (s.dispatcher == nil || s.dispatcher == w) {
		s.appoint(w)
		w.clocked = s.progress%lookEvery == 0
	} else {
		s.dismiss(w)
		s.provide(w, t)
	}
	t.running = append(t.running, w)
	if site == 0 {
		s.busy += w.Cores
	}
	if w != self {
		w.goroutine.Store(0)
		go w.serve()
	}
}

// provide gives a worker the cores or the room for its task, and predicts its end.
func (s *Scheduler) provide(w *worker, t *site) {
	j, now := &w.task.Task, timeline.Seconds()
	if w.Site == 0 {
		s.places = runtime.GOMAXPROCS(0) // it can change while the program runs
		w.Cores = s.grant(j, now)
	} else {
		w.stamp = t.on.Stamp()
		w.Prefetch.KeepFrom = w.stamp
		if len(t.running) > 0 {
			w.Prefetch.KeepFrom = t.running[0].stamp
		}
	}
	if !j.placed || len(s.sites) == 1 {
		if j.seconds > 0 {
			w.due = now + j.seconds/float64(w.Cores)
		}
		return
	}
	w.due = now + s.transfer(w.task, w.Site)
	if w.Site > 0 && len(t.running) > 0 {
		w.due = max(w.due, t.free)
	}
	w.due += j.form.kind.Paces[w.Site].Seconds * j.work / float64(w.Cores)
	t.free = w.due
	s.claim(j, w.Site)
}

// grant returns the cores for a task: its part, by count or by time, of those that are free.
func (s *Scheduler) grant(j *job, now float64) int {
	seconds := j.hostSeconds()
	if j.mainPoints <= 1 || seconds > 0 && seconds < wideSeconds {
		return 1
	}
	free, others := s.places, s.sites[0].list.Len()+s.board.Len()
	for _, w := range s.sites[0].running {
		lasts := !w.task.Task.form.kind.tiny
		if w.due != 0 {
			lasts = soon*math.Abs(w.due-now) > seconds
		}
		if lasts {
			free -= w.Cores
		}
	}
	free += s.sites[0].waiting
	cores := free / (1 + others)
	if seconds > 0 && s.hostWork > 0 {
		cores = max(cores, int(math.Round(float64(s.places)*seconds/(seconds+s.hostWork))))
	}
	cores = max(min(cores, free, j.mainPoints), 1)
	if cores < s.places {
		cores = 1 << (bits.Len(uint(cores)) - 1) // each width is tuned apart
	}
	return cores
}

// finish takes in the outcome of a worker's task, and reports whether it has another.
func (s *Scheduler) finish(w *worker, mayGoOn bool) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	n, t := w.task, s.sites[w.Site]
	at, last := slices.Index(t.running, w), len(t.running)-1
	t.running[at] = t.running[last]
	t.running, w.task = t.running[:last], nil
	n.Task.queue.running--
	if w.Site == 0 {
		s.busy -= w.Cores
	}
	s.conclude(w, n)
	if !mayGoOn {
		s.dismiss(w)
		s.dispatch(nil)
		return false
	}

	if s.dispatcher == w && s.progress%lookEvery == 0 && s.pending < admitSize {
		s.admitSome(admitSize)
	}
	s.dispatch(w)
	for w.task == nil && w.Site == 0 && (s.dispatcher == nil || s.dispatcher == w) {
		if s.taken == len(s.drained) && (s.busy+1 >= s.places || !s.poll(w)) {
			break
		}
		s.admitSome(admitSize)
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
func (s *Scheduler) conclude(w *worker, n *node) {
	j, k, t := &n.Task, n.Task.form.kind, s.sites[w.Site]
	if w.clocked && w.err == nil && w.Dropped == nil && (j.placed || w.Site == 0) {
		k.Paces[w.Site].Observe(w.Seconds, j.work)
		if w.Site == 0 {
			k.tiny = j.hostSeconds() < tinySeconds
		}
	}
	if w.Site > 0 {
		t.copied, t.spent = copyFade*t.copied+float64(w.Prefetch.Bytes), copyFade*t.spent+w.Prefetch.Seconds
		if len(t.running) > 0 && w.due != 0 { // the other lane's task starts now
			t.free += timeline.Seconds() - w.due
			t.running[0].due = t.free
		}
	}
	if j.placed {
		s.board.Done(&k.Kind, w.Site, j.work)
	}
	if j.placed && w.Dropped != nil && !s.Devices.Selection.Strict() {
		k.sites[w.Site-1].out, k.Paces[w.Site].Usable = w.Dropped, false
		if w.unstarted {
			s.board.Expect(&k.Kind, j.work)
			s.released = append(s.released, n)
			return
		}
	}
	switch err := w.err; {
	case err != nil:
		w.err = nil // an idle worker keeps nothing of the user's
		s.fail(n, err)
		return
	case w.Dropped != nil:
		j.queue.tally.countDone(0)
	default:
		j.queue.tally.countDone(w.Site)
	}
	s.end(n, nil)
}

// appoint makes a worker the dispatcher, or counts its progress if it is.
func (s *Scheduler) appoint(w *worker) {
	s.progress++
	if s.dispatcher == w {
		return
	}
	s.dispatcher, s.progress = w, s.progress+minProgress
	s.hasDispatcher.Store(true)
	if !s.watched {
		s.watched = true
		time.AfterFunc(watchPeriod, s.watchdog)
	}
}

// dismiss ends a worker's time as the dispatcher, if it is that. A dispatch must follow.
func (s *Scheduler) dismiss(w *worker) {
	if s.dispatcher == w {
		s.dispatcher = nil
		s.hasDispatcher.Store(false)
	}
}

// poll has an idle worker wait a little for news, and reports whether any came. It waits
// before it looks, so that a stream of tasks comes in batches.
func (s *Scheduler) poll(w *worker) bool {
	s.appoint(w)
	s.mu.Unlock()
	polls := 0
	for news := false; polls < maxPolls && !news; polls++ {
		pool.Relax()
		if polls%4 == 3 {
			runtime.Gosched()
		}
		news = s.intake.news.Load()
	}
	s.mu.Lock()
	s.progress += polls
	return polls < maxPolls
}

// watchdog relieves a dispatcher whose tasks are not as tiny as they were thought.
func (s *Scheduler) watchdog() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.answerAll()
	if w := s.dispatcher; w != nil && w.task != nil && s.progress < minProgress {
		j := &w.task.Task
		j.form.kind.Paces[0].Assume(watchPeriod.Seconds() / float64(1+s.progress) / j.work)
		j.form.kind.tiny = false
		s.dismiss(w)
	}
	s.admitSome(admitSize)
	s.dispatch(nil)
	s.progress, s.watched = 0, s.dispatcher != nil
	if s.watched {
		time.AfterFunc(watchPeriod, s.watchdog)
	}
}
