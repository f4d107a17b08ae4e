package tasks

import (
	"cmp"
	"math"
	"math/bits"

	"github.com/troika/troika/internal/runtime/accelerators"
	"github.com/troika/troika/internal/runtime/errs"
	"github.com/troika/troika/internal/runtime/place"
)

const (
	// guessByte is the seconds to copy a byte, before any has been.
	guessByte = 1e-10
	// unknownSeconds is the time allowed for a function that has never ended.
	unknownSeconds = 1
	// maxReuse is the most tasks among which the cost of moving an array is spread.
	maxReuse = 64
)

// site is the scheduler's view of the host or of an accelerator.
type site struct {
	on            *accelerators.Device
	list          place.Fifo[*node] // ready tasks that must run here
	running, idle []*worker
	waiting       int     // of those running, the functions that wait for other tasks
	dealt         float64 // points, if shares are pinned
	free          float64 // when its running tasks should have ended
	copied, spent float64 // bytes and seconds of recent uploads
}

func (t *site) idleWorker(s *Scheduler, number int) *worker {
	if last := len(t.idle) - 1; last >= 0 {
		w := t.idle[last]
		t.idle = t.idle[:last]
		return w
	}
	w := &worker{s: s}
	w.Site, w.Prefetch.On = number, t.on
	return w
}

// perByte returns the time to copy a byte to or from the site.
func (t *site) perByte() float64 {
	if t.copied == 0 {
		return guessByte
	}
	return t.spent / t.copied
}

// addSites takes in accelerators that have been found.
func (s *Scheduler) addSites() {
	for _, d := range s.Devices.Devices()[len(s.sites)-1:] {
		s.sites = append(s.sites, &site{on: d})
		s.board.AddSite()
	}
}

// expect finds a new task's kind, and tells the board of it if there is a choice to make.
func (s *Scheduler) expect(j *job) {
	f, selection := j.form, s.Devices.Selection
	if f.kind == nil {
		f.kind = s.kindOf(f)
	}
	hostAlone := len(selection) == 1 && f.hostOut == nil
	j.placed = f.hasPoints() && !selection.Pinned() && !hostAlone && !s.small(j)
	if j.placed {
		s.board.Expect(&f.kind.Kind, j.work)
	}
}

// small reports whether a task is known to be too short to repay a launch.
func (s *Scheduler) small(j *job) bool {
	return j.form.hostOut == nil && j.hostSeconds() > 0 && j.hostSeconds() < s.Thresholds.DeviceSeconds
}

func (s *Scheduler) withdraw(j *job) {
	if j.placed {
		s.board.Withdraw(&j.form.kind.Kind, j.work)
		j.placed = false
	}
}

// route puts a ready task on the board, or in the list of the one site that will run it.
func (s *Scheduler) route(n *node) (err error) {
	j, f, site := &n.Task, n.Task.form, 0
	if s.small(j) {
		s.withdraw(j)
	}
	if f.hasPoints() && s.Devices.Selection.Pinned() {
		if site, err = s.deal(j); err != nil {
			return err
		}
	}
	if site == 0 {
		j.seconds = j.hostSeconds()
		s.hostWork += j.seconds
	}
	if !j.placed {
		s.sites[site].list.Push(n)
		return nil
	}
	for i := 0; i < len(f.slots) && len(s.sites) > 1; i++ {
		if a := f.slots[i].in(j.calls()); a.Home == nil {
			if location, ok := a.Locate(); ok {
				s.arrays.At(a).Location = location
			}
		}
	}
	s.board.Push(&f.kind.Kind, n, j.work)
	return nil
}

// deal returns the site that is furthest behind its pinned share of the points.
func (s *Scheduler) deal(j *job) (int, error) {
	k, best, shares := j.form.kind, -1, s.Devices.Pins()
	if len(k.sites) < len(s.sites)-1 {
		b := s.bind(j)
		for _, t := range s.sites[1:] {
			k.sites = append(k.sites, kindSite{out: s.unfit(b, t.on)})
		}
	}
	behind := func(site int) float64 { return (s.sites[site].dealt + j.work/2) / shares[site] }
	for site, t := range s.sites {
		if shares[site] == 0 {
			continue
		}
		out := j.form.hostOut
		if site > 0 {
			out = cmp.Or(t.on.Lost(), k.sites[site-1].out)
		}
		if out != nil {
			return 0, errs.Device(accelerators.SiteID(t.on), out)
		}
		if best < 0 || behind(site) < behind(best) {
			best = site
		}
	}
	s.sites[best].dealt += j.work
	return best, nil
}

// transfer returns the time to bring a task's arrays to a site. They will stay at one that
// is best at everything, so there the later tasks share the cost.
func (s *Scheduler) transfer(n *node, site int) (seconds float64) {
	stays := s.board.Dominates(site)
	for _, slot := range n.Task.form.slots {
		a, perByte := s.arrays.At(slot.in(n.Task.calls())), 0.0
		if site > 0 {
			if a.Sites>>site&1 != 0 {
				continue
			}
			perByte = s.sites[site].perByte()
		}
		if a.HostStale && a.Sites != 0 {
			perByte += s.sites[bits.TrailingZeros64(a.Sites)].perByte()
		}
		if stays {
			perByte /= float64(min(max(a.order.Users(), 1), maxReuse))
		}
		seconds += perByte * float64(slot.bytes)
	}
	return seconds
}

// claim notes that a task's arrays are on their way to a site.
func (s *Scheduler) claim(j *job, site int) {
	for _, slot := range j.form.slots {
		if a := slot.in(j.calls()); site == 0 {
			s.arrays.At(a).HostStale = false
		} else if a.Home == nil {
			s.arrays.At(a).Sites |= 1 << site
		}
	}
}

// describeSites tells the board when each site can start another task.
func (s *Scheduler) describeSites(now float64) {
	// Work that is overdue is taken to need as long again.
	left := func(end float64) float64 { return max(end-now, now-end, 1e-9) }
	for number, t := range s.sites {
		state := place.Site{Slots: 1}
		switch {
		case number == 0 && s.hostHasRoom():
			state.Slots = s.places
		case number == 0:
			state = place.Site{Slots: s.places, Busy: math.Inf(1)}
			for _, w := range t.running {
				if w.due != 0 {
					state.Busy = min(state.Busy, left(w.due))
				} else {
					state.Busy = min(state.Busy, cmp.Or(w.task.Task.seconds, unknownSeconds))
				}
			}
		case len(t.running) > t.waiting:
			state.Busy = left(t.free)
		}
		s.board.Sites[number] = state
	}
}
