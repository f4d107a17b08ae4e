package hybrid

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/bits"
	"slices"

	"github.com/troika/troika/device"
	"github.com/troika/troika/internal/runtime/launch"
	"github.com/troika/troika/internal/runtime/place"
)

const (
	maxKinds = 4096
	// guessOperation is the time for a unit of a kernel's Cost, before any has run.
	guessOperation = 0.2e-9
	// unknownSeconds is the time allowed for a function that has never ended.
	unknownSeconds = 1
	// maxReuse is the most tasks among which the cost of moving an array is spread.
	maxReuse = 64
)

// kindKey groups the tasks that take about the same time for a point.
type kindKey struct {
	kernels          string
	hand             *Kernel // two of them may have one name
	code             uintptr
	points, bytes    int // binary logarithms
	wrapped, aliased bool
}

// taskKind is what has been learned about a kind of task.
type taskKind struct {
	place.Kind[*node]
	model   *plan
	hostOut error // why the host may not run it
	tiny    bool  // on the host

	sites []kindSite // by accelerator, as far as they have been asked
}

type kindSite struct {
	compiling bool
	out       error
}

// taskSite is the scheduler's view of the host or of an accelerator.
type taskSite struct {
	on            *accelerator
	list          place.Fifo[*node] // ready tasks that must run here
	running, idle []*worker
	dealt         float64 // points, if shares are pinned

	free          float64 // when its running tasks should have ended
	copied, spent float64 // bytes and seconds of recent uploads
}

// perByte returns the time to copy a byte to or from the site.
func (t *taskSite) perByte() float64 {
	if t.copied == 0 {
		return 1e-10
	}
	return t.spent / t.copied
}

// expect finds a new task's kind, and tells the board of it if there is a choice to make.
func (s *scheduler) expect(j *job) {
	f := j.form
	if f.kind == nil {
		if f.kind = s.kinds[f.key]; f.kind == nil {
			if len(s.kinds) >= maxKinds {
				clear(s.kinds)
			}
			f.kind = s.newKind(f.model)
			s.kinds[f.key] = f.kind
		}
	}
	selection := s.rt.selection
	if j.placed = f.model.main != nil && !selection.pinned() && !f.small() && (len(selection) != 1 || f.kind.hostOut != nil); j.placed {
		s.board.Expect(&f.kind.Kind, f.work)
	}
}

func (s *scheduler) newKind(model *plan) *taskKind {
	k := &taskKind{model: model}
	if model.main != nil {
		k.hostOut = (&runner{rt: s.rt, plan: model}).hostOut()
	}
	k.Paces = []place.Pace{{Usable: k.hostOut == nil}}
	return k
}

// hostSeconds returns a task's time on one core, or 0 if that is unknown.
func (f *form) hostSeconds() float64 { return f.kind.Paces[0].Seconds * f.work }

// small reports whether a task is known to be too short to repay a launch.
func (f *form) small() bool { return f.hostSeconds() > 0 && f.hostSeconds() < worthDevices }

func (s *scheduler) withdraw(j *job) {
	if j.placed {
		s.board.Withdraw(&j.form.kind.Kind, j.form.work)
		j.placed = false
	}
}

// route puts a ready task on the board, or in the list of the one site that will run it.
func (s *scheduler) route(n *node) (err error) {
	j, f, site := &n.Task, n.Task.form, 0
	if f.small() {
		s.withdraw(j)
	}
	if f.model.main != nil && s.rt.selection.pinned() {
		if site, err = s.deal(f); err != nil {
			return err
		}
	}
	if site == 0 {
		j.seconds = f.hostSeconds()
		s.hostWork += j.seconds
	}
	if !j.placed {
		s.sites[site].list.Push(n)
		return nil
	}
	for i := 0; i < len(f.slots) && len(s.sites) > 1; i++ {
		s.locate(f.slots[i].in(j.calls()))
	}
	s.board.Push(&f.kind.Kind, n, f.work)
	return nil
}

// deal returns the site that is furthest behind its pinned share of the points.
func (s *scheduler) deal(f *form) (int, error) {
	best, shares := -1, s.rt.inventory.Load().shares
	behind := func(site int) float64 { return (s.sites[site].dealt + f.work/2) / shares[site] }
	for site, t := range s.sites {
		if shares[site] == 0 {
			continue
		}
		out := f.kind.hostOut
		if site > 0 {
			out = s.unfit(f.model, t.on)
		}
		if out != nil {
			return 0, sitsOut(t.on, out)
		}
		if best < 0 || behind(site) < behind(best) {
			best = site
		}
	}
	s.sites[best].dealt += f.work
	return best, nil
}

func sitsOut(d *accelerator, why error) error {
	return fmt.Errorf("%w: %s: %w", ErrDevice, placed{on: d}.site(), why)
}

// unfit returns why an accelerator cannot run a plan, as far as that is known without compiling.
func (s *scheduler) unfit(p *plan, d *accelerator) error {
	total, largest := p.bytes()
	switch {
	case d.isLost():
		return *d.lost.Load()
	case p.aliased:
		return errAliased
	case !s.rt.selection.strict() && (total > d.info.Memory || largest > d.info.MaxBuffer):
		return fmt.Errorf("%w: a task's arrays take %d bytes", device.ErrNoMemory, total)
	}
	return p.lacking(d.info.Kind)
}

// addSites takes in accelerators that have been found.
func (s *scheduler) addSites() {
	for _, d := range s.rt.accelerators()[len(s.sites)-1:] {
		s.sites = append(s.sites, &taskSite{on: d})
		s.board.AddSite()
	}
}

// enlist has the accelerators compile the kinds that are ready, and fails the
// tasks that no site will ever run. It reports whether there were any.
func (s *scheduler) enlist() bool {
	for _, onBoard := range s.board.Kinds() {
		j := &onBoard.Oldest().Task
		k := j.form.kind
		if len(k.sites) < len(s.sites)-1 && (k.hostOut != nil || max(j.form.hostSeconds(), k.model.main.work()*guessOperation) >= worthDevices) {
			s.ask(k)
		}
		if err := s.stranded(k, j.queue.loop); err != nil {
			s.hostWork = max(s.hostWork-j.seconds, 0)
			s.fail(s.board.Take(onBoard, 0), err)
			return true
		}
	}
	return false
}

// ask starts the compiles of a kind on the accelerators.
func (s *scheduler) ask(k *taskKind) {
	for site := len(k.sites) + 1; site < len(s.sites); site++ {
		d := s.sites[site].on
		out := s.unfit(k.model, d)
		if k.sites = append(k.sites, kindSite{out == nil, out}); out != nil {
			continue
		}
		s.after(func() { _, out = k.model.built(context.Background(), d, launch.Config{}, true) }, func() {
			k.sites[site-1], k.Paces[site].Usable = kindSite{out: out}, out == nil
		})
	}
}

// after calls wait on a goroutine of its own, and then takes in the outcome under the lock.
func (s *scheduler) after(wait, then func()) {
	go func() {
		wait()
		s.mu.Lock()
		defer s.mu.Unlock()
		then()
		s.dispatch(nil)
	}()
}

// stranded returns why a kind's tasks must fail, if they must.
func (s *scheduler) stranded(k *taskKind, l *loop) error {
	if s.rt.closed.Load() {
		return errRuntimeClosed
	}
	hopeful := k.hostOut == nil
	if !hopeful && (s.rt.inventory.Load() == nil || len(s.sites) <= len(s.rt.accelerators())) {
		if !s.surveying {
			s.surveying = true
			s.after(func() { _ = s.rt.WaitDevices(context.Background()) }, func() {})
		}
		return nil
	}
	var failures error
	for i := range k.sites {
		state, d := &k.sites[i], s.sites[i+1].on
		if lost := d.lost.Load(); lost != nil && !state.compiling {
			state.out = *lost
		}
		if hopeful = hopeful || state.out == nil; state.out != nil {
			k.Paces[i+1].Usable, failures = false, errors.Join(failures, sitsOut(d, state.out))
			l.mu.Lock()
			l.noteReason(i+1, d, state.out, false)
			l.mu.Unlock()
		}
	}
	switch {
	case failures != nil && (!hopeful || s.rt.selection.strict()):
		return failures
	case !hopeful:
		return fmt.Errorf("%w: %w", ErrDevice, k.hostOut)
	}
	return nil
}

// locate notes where an array's contents lie, unless that would mean waiting.
func (s *scheduler) locate(a *array) {
	if a.home != nil || !a.mu.TryRLock() {
		return
	}
	defer a.mu.RUnlock()
	if a.store == nil || !a.store.mu.TryLock() {
		return
	}
	defer a.store.mu.Unlock()
	a.tasks.away, a.tasks.on = len(a.store.stale) > 0, 0
	for _, r := range a.store.replicas {
		if site := slices.IndexFunc(s.sites, func(t *taskSite) bool { return t.on == r.on }); site > 0 && len(r.valid) > 0 {
			a.tasks.on |= 1 << site
		}
	}
}

// transfer returns the time to bring a task's arrays to a site. They will stay
// at one that is best at everything, so there the later tasks share the cost.
func (s *scheduler) transfer(n *node, site int) (seconds float64) {
	stays := s.board.Dominates(site)
	for _, slot := range n.Task.form.slots {
		a, perByte := &slot.in(n.Task.calls()).tasks, 0.0
		if site > 0 {
			if a.on>>site&1 != 0 {
				continue
			}
			perByte = s.sites[site].perByte()
		}
		if a.away && a.on != 0 {
			perByte += s.sites[bits.TrailingZeros64(a.on)].perByte()
		}
		if stays {
			perByte /= float64(min(max(a.order.Users(), 1), maxReuse))
		}
		seconds += perByte * float64(slot.bytes)
	}
	return seconds
}

// claim notes that a task's arrays are on their way to a site.
func (j *job) claim(site int) {
	for _, slot := range j.form.slots {
		if a := slot.in(j.calls()); a.home == nil && site > 0 {
			a.tasks.on |= 1 << site
		} else if site == 0 {
			a.tasks.away = false
		}
	}
}

// survey tells the board when each site can start another task.
func (s *scheduler) survey(now float64) {
	// Work that is overdue is taken to need as long again.
	left := func(end float64) float64 { return max(end-now, now-end, 1e-9) }
	for site, t := range s.sites {
		state := place.Site{Slots: 1}
		switch {
		case site == 0 && s.busy < s.cores:
			state.Slots = s.cores
		case site == 0:
			state = place.Site{Slots: s.cores, Busy: math.Inf(1)}
			for _, w := range t.running {
				if w.due > 0 {
					state.Busy = min(state.Busy, left(w.due))
				} else {
					state.Busy = min(state.Busy, cmp.Or(w.task.Task.seconds, unknownSeconds))
				}
			}
		case len(t.running) > 0:
			state.Busy = left(t.free)
		}
		s.board.Sites[site] = state
	}
}
