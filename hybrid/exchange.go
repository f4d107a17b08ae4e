package hybrid

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/troika/troika/device"
	"github.com/troika/troika/internal/runtime/launch"
	"github.com/troika/troika/internal/runtime/rowset"
)

// flight is the state of a part on an accelerator.
type flight struct {
	views    []launch.View // by store
	sums     []device.Buffer
	jobs     []launch.Job
	jobViews []launch.View
	totals   []*partial
	queued   int  // pieces handed to the device
	torn     bool // the next piece was queued in part
	err      error
	rescued  *rescue
	began    float64
	seconds  float64

	launched, landed time.Duration // for timelines
}

func (t *part) active() bool { return t.on != nil && len(t.pieces) > 0 }

// reserve makes room on each accelerator for its part, or returns the site
// where that failed.
func (s *splitter) reserve() (int, error) {
	for site := range s.parts {
		t := &s.parts[site]
		if !t.active() {
			continue
		}
		if err := s.makeRoom(t); err != nil {
			s.freeSums()
			return site, t.on.check(err)
		}
	}
	return 0, nil
}

func (s *splitter) reserveOn(t *part, tight bool) (err error) {
	t.views = append(t.views[:0], make([]launch.View, len(s.stores))...)
	for _, p := range t.pieces {
		for i, id := range p.ids {
			if t.views[id].Buffer != nil || p.kernel.Arrays[i].Bins {
				continue
			}
			if t.views[id], err = s.stores[id].reserve(t.on, t.needs[id].Hull(), tight); err != nil {
				return err
			}
		}
	}
	p := &t.pieces[0] // a call with bins is alone in its batch
	if _, err := p.bins.provide(p.stage, 1); err != nil {
		return err
	}
	for _, a := range p.bins[len(t.sums):] {
		sums, err := t.on.allocBuffer(a.layout.End())
		if err != nil {
			return err
		}
		t.sums = append(t.sums, sums)
		if err := t.on.stream.Queue().Zero(sums, 0, a.layout.End()); err != nil {
			return err
		}
	}
	return nil
}

func (s *splitter) freeSums() {
	for site := range s.parts {
		t := &s.parts[site]
		for i, sums := range t.sums {
			_ = t.on.stream.Queue().Wait() // it may still be being cleared
			t.on.freeBuffer(sums, t.pieces[0].bins[i].layout.End())
		}
		t.sums = t.sums[:0]
	}
}

// execute runs one group: it moves the rows that each site lacks, starts the
// accelerators, does the host's part and waits for them all.
func (s *splitter) execute() error {
	r := s.r
	defer s.freeSums()
	began := r.sample.now()
	for site := range s.parts {
		t := &s.parts[site]
		t.queued, t.torn, t.err, t.rescued, t.totals, t.seconds = 0, false, nil, nil, t.totals[:0], 0
		if t.active() {
			s.startInterior(site)
		}
	}
	err := s.fetch()
	r.sample.exchanged(r.sample.now() - began)
	for site := range s.parts {
		if t := &s.parts[site]; t.active() && err == nil {
			if t.began = r.sample.now(); t.err == nil {
				s.launch(site, len(t.pieces))
			}
			if t.err != nil {
				err = s.rescue(site)
			}
		}
	}
	if err == nil {
		s.commit()
	} else if !s.begun && !slices.ContainsFunc(s.parts, func(t part) bool { return t.queued > 0 || t.rescued != nil }) {
		err = untouched{err}
	}
	s.begun = true
	return s.await(err)
}

// startInterior launches the middle of a part's first piece, if it needs no
// rows from elsewhere and writes none that others need, so that it runs while
// the halos are copied.
func (s *splitter) startInterior(site int) {
	t := &s.parts[site]
	first := t.pieces[0]
	inner, rim := first, (first.part.Hi[0]-first.part.Lo[0])/16
	inner.part.Lo[0], inner.part.Hi[0] = first.part.Lo[0]+rim, first.part.Hi[0]-rim
	if first.part == first.box || first.live || first.hand != nil || rim == 0 || inner.part.Points() < interiorPoints {
		return
	}
	needs, writes := make([]rowset.Set, len(s.stores)), make([]rowset.Set, len(s.stores))
	s.touch(needs, &inner, false)
	s.touch(writes, &inner, true)
	for id, h := range s.stores {
		if len(needs[id].Minus(h.validOn(t.on))) > 0 {
			return
		}
		for other := range s.parts {
			if other != site && len(writes[id].Intersect(s.parts[other].needs[id])) > 0 {
				return
			}
		}
	}
	before, after := first, first
	before.part.Hi[0], after.part.Lo[0] = inner.part.Lo[0], inner.part.Hi[0]
	t.pieces = slices.Replace(t.pieces, 0, 1, inner, before, after)
	s.launch(site, 1)
}

// interiorPoints is the least work that hides more than two more launches cost.
var interiorPoints = 1 << 20

// fetch makes each site's needs current there. An accelerator that cannot take
// its rows has failed; an error means that some rows no longer exist.
func (s *splitter) fetch() error {
	sample := &s.r.sample
	for site := range s.parts {
		t, began := &s.parts[site], sample.now()
		for id, rows := range t.needs {
			var err error
			switch h := s.stores[id]; {
			case len(rows) == 0 || t.fills[id]:
			case t.on == nil:
				err = h.toHost(rows)
			case t.err != nil: // its rescue needs them as they are before other devices start
				err = h.toHost(rows.Minus(h.validOn(t.on)))
			default:
				if t.err = h.push(t.on, rows); errors.Is(t.err, ErrPoisoned) {
					err = t.err
				}
			}
			if err != nil {
				return err
			}
		}
		if sample.timed && !sample.moving {
			sample.sites[site].seconds += sample.now() - began
		}
	}
	return nil
}

// launch queues a part's pieces up to end, and notes a failure in the part.
func (s *splitter) launch(site, end int) {
	t := &s.parts[site]
	if t.queued == 0 {
		t.launched = s.r.rt.stamp()
	}
	for t.queued < end && t.err == nil {
		pieces := t.pieces[t.queued:end]
		if p := &pieces[0]; p.hand != nil {
			s.launchSource(t, p, p.picked[site])
			continue
		}
		if n := slices.IndexFunc(pieces, func(p piece) bool { return p.hand != nil }); n >= 0 {
			pieces = pieces[:n]
		}
		s.launchGenerated(t, pieces, s.r.plan.choice.configs[site])
	}
	if t.err != nil {
		t.err = fmt.Errorf("launching %s: %w", t.pieces[min(t.queued, end-1)].kernel.Name, t.err)
	}
}

func (s *splitter) launchSource(t *part, p *piece, v ready) {
	views := make([]launch.View, len(p.ids))
	for i, id := range p.ids {
		views[i] = t.views[id]
	}
	var begun bool
	if begun, t.err = v.launch(t.on.stream.Queue(), v.function, p.call, views, p.part); t.err == nil {
		t.queued++
	}
	t.torn = begun && t.err != nil
}

func (s *splitter) launchGenerated(t *part, pieces []piece, config launch.Config) {
	t.jobs, t.jobViews = t.jobs[:0], t.jobViews[:0]
	for _, p := range pieces {
		at := len(t.jobViews)
		for _, id := range p.ids {
			t.jobViews = append(t.jobViews, t.views[id])
		}
		for i, a := range p.bins {
			t.jobViews[at+a.array] = launch.View{Buffer: t.sums[i], Len: a.layout.Len, Stride: a.layout.Stride}
		}
		job := launch.Job{
			Kernel: p.kernel, Config: config, Views: t.jobViews[at:len(t.jobViews):len(t.jobViews)], Scalars: p.loaded,
			Lo: p.part.Lo, Hi: p.part.Hi, Checker: p.part.Checker,
		}
		if p.live {
			total := &partial{op: p.op}
			total.tree.Reset(p.kernel.Results, p.info.ordered)
			t.totals, job.Sink, job.FirstLeaf = append(t.totals, total), &total.tree, firstLeaf(&p.box, &p.part)
		}
		t.jobs = append(t.jobs, job)
	}
	var n int
	n, t.err = t.on.stream.Run(t.jobs)
	t.queued += n // the totals of jobs that were not queued stay empty
}

// commit records who will have the current contents of the rows being written.
func (s *splitter) commit() {
	for site := range s.parts {
		t := &s.parts[site]
		by := t.on
		if t.rescued != nil {
			by = nil
		}
		for id, rows := range t.owns {
			if len(rows) > 0 {
				s.stores[id].written(by, rows)
			}
		}
	}
}

// await does the host's part, unless the group has failed already, and waits
// for the accelerators. Each is awaited on a goroutine of its own so that its
// time is its own.
func (s *splitter) await(err error) error {
	r := s.r
	var flying []*part
	spare := 0
	for site := range s.parts {
		if t := &s.parts[site]; t.active() && t.rescued == nil {
			flying, spare = append(flying, t), spare+t.on.cores
		}
	}
	var waiters sync.WaitGroup
	hostEnded := r.rt.stamp()
	for i, t := range flying {
		land := func() {
			t.err = t.on.stream.Finish()
			t.seconds, t.landed = r.sample.now()-t.began, r.rt.stamp()
		}
		if i == len(flying)-1 && len(s.parts[0].pieces) == 0 {
			land()
		} else {
			waiters.Go(land)
		}
	}
	if err == nil && len(s.parts[0].pieces) > 0 {
		err = r.tracedHost(s.parts[0].pieces, spare)
		hostEnded = r.rt.stamp()
	}
	waiters.Wait()
	if hostEnded != 0 && err == nil {
		s.traceGroup(flying, hostEnded)
	}

	for site := range s.parts {
		t := &s.parts[site]
		if t.rescued != nil {
			t.rescued.finish(s, t, err == nil)
			site = 0
		} else if t.active() {
			if landed := s.land(site); err == nil {
				err = landed
			}
		}
		r.account(site, t.points, t.rows, t.seconds)
	}
	return err
}

// land takes in the outcome of a part that an accelerator has finished.
func (s *splitter) land(site int) error {
	t := &s.parts[site]
	err := t.deliver()
	if err != nil && !errors.Is(err, ErrFault) {
		_ = s.r.drop(site, err) // the run ends with the error in any case
		return fmt.Errorf("%w: %s failed with work under way: %w", ErrDevice, t.on.id, err)
	}
	return err
}

// deliver adds the results and sums of a finished part to those of its calls.
func (t *part) deliver() error {
	if f := (*launch.Fault)(nil); errors.As(t.err, &f) {
		return faultError(f.Kernel, f.Site)
	}
	if t.err != nil {
		return t.on.check(t.err)
	}
	for _, total := range t.totals {
		total.op.total.Merge(&total.tree)
	}
	for i, sums := range t.sums {
		p := &t.pieces[0]
		if err := p.bins[i].absorb(t.on, sums); err != nil {
			return err
		}
	}
	return nil
}
