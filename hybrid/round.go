package hybrid

import (
	"context"
	"slices"
	"time"
)

const (
	// A round on one host is measured only now and then if it is shorter than this.
	brief        = 30e-6
	measureEvery = 64

	// A round of a cyclic chain lasts about hostRound or, on accelerators, whose
	// every round ends in a wait, deviceRound. Tiles may make it longer, but
	// not past cancelWithin if it can be cancelled.
	hostRound    = 1e-3
	deviceRound  = 20e-3
	cancelWithin = 0.15

	// maxStages bounds a batch, unless one step has more.
	maxStages = 1024
)

// sample is the measurement of a round.
type sample struct {
	timed  bool
	owner  bool // the learner is waiting for it
	moving bool // the split has changed, and rows have yet to move
	tuning bool // some tuner is trying a setting that may be poor

	wall, moved float64
	copying     float64 // in exchanges, until its reader resets it
	sites       []siteSample
	failure     error // a named device failed, and others finished the round
}

type siteSample struct {
	seconds float64
	points  int
	tuner   *siteTuner // if this round is part of its trial
}

var epoch = time.Now()

// now reads the clock, in seconds, if the round is timed.
func (s *sample) now() float64 {
	if !s.timed {
		return 0
	}
	return time.Since(epoch).Seconds()
}

// exchanged notes the time of an exchange of rows. The first under a new split
// is a cost paid once.
func (s *sample) exchanged(seconds float64) {
	if s.copying += seconds; s.moving {
		s.moving, s.moved = false, seconds
	}
}

// beginRound makes the round's choices, and returns its number of steps.
func (r *runner) beginRound(ctx context.Context, left, n int) (int, error) {
	p, s := r.plan, &r.sample
	p.rounds++
	s.wall = 0
	steps := 1
	if p.cyclic {
		steps = min(left, max(maxStages/len(p.ops), 1))
	}
	if s.timed = p.main != nil && (p.choice.measuring || p.stepSeconds == 0 ||
		p.stepSeconds*float64(steps) > brief || p.rounds%measureEvery == 0 || p.resident()); !s.timed {
		return steps, nil
	}
	before := p.choice.hostShape
	if err := r.choose(ctx, left, n); err != nil {
		return 0, err
	}
	if !p.cyclic {
		return 1, nil
	}

	c, seconds := &p.choice, p.stepSeconds
	cancellable := ctx.Done() != nil
	if seconds == 0 && (!cancellable || c.depth > 0) {
		seconds = c.stepSeconds
	}
	if seconds == 0 { // learn how long a step is first
		return 1, nil
	}
	want := hostRound / seconds
	if c.onDevices && c.settled {
		want = max(deviceRound/seconds, float64(c.exchange))
	}
	if c.depth > 0 && (c.settled || !c.onDevices) {
		want = float64(c.depth * max(int(want)/c.depth, 1))
	}
	if cancellable {
		if c.hostShape != before && before.threads != 0 { // a shape on trial may be this much slower
			seconds *= max(1.5, float64(before.threads)/float64(max(c.threads, 1)))
		}
		want = min(want, cancelWithin/seconds)
	}
	steps = min(max(int(min(want, maxStages)), 1), steps)
	rounds := (left-1)/steps + 1
	return (left-1)/rounds + 1, nil // no short round at the end
}

// account counts the work that a site has done.
func (r *runner) account(site, points, rows int, seconds float64) {
	if points == 0 || !r.sample.timed && r.plan.brief != nil {
		return
	}
	tally := &r.loop.host
	if site > 0 {
		r.loop.mu.Lock()
		tally = &r.loop.site(site).tally
		r.loop.mu.Unlock()
	}
	tally.points.Add(int64(points))
	tally.rows.Add(int64(rows))
	if r.sample.timed {
		r.sample.sites[site].points += points
		r.sample.sites[site].seconds += seconds
	}
}

// endRound reports a finished round to those that learn from it.
func (r *runner) endRound(steps int, last bool) error {
	p, s := r.plan, &r.sample
	if !s.timed {
		if p.untimed += steps; p.brief != nil {
			p.brief.Add(int64(steps))
		} else {
			r.loop.steps.Add(int64(steps))
		}
		return nil
	}
	if last && p.wrapped && p.choice.onDevices {
		r.chargeReturn()
	}
	r.loop.count(steps, s.wall+p.stepSeconds*float64(p.untimed))
	p.untimed = 0
	p.stepSeconds = max((s.wall-s.moved)/float64(steps), 1e-9)
	r.learn(steps)
	failure := s.failure
	s.failure = nil
	return failure
}

// chargeReturn copies wrapped arrays back from the accelerators now, so that
// the split is judged with that cost, which every run pays.
func (r *runner) chargeReturn() {
	s := &r.sample
	began := s.now()
	for _, u := range r.plan.arrays {
		if u.home != nil {
			_ = u.store.gather() // a failure poisons the array, and finish reports it
		}
	}
	seconds := s.now() - began
	s.wall += seconds
	for site := 1; site < len(s.sites); site++ {
		if s.sites[site].points > 0 {
			s.sites[site].seconds += seconds
		}
	}
}

func (l *loop) count(steps int, seconds float64) {
	l.steps.Add(int64(steps))
	l.nanos.Add(int64(seconds * 1e9))
}

// learn passes the round's timings to the tuners and the balancer.
func (r *runner) learn(steps int) {
	p, s, l := r.plan, &r.sample, r.loop
	l.mu.Lock()
	defer l.mu.Unlock()
	learner := p.learner
	learner.stepSeconds = p.stepSeconds
	l.recent.seconds, l.recent.steps = l.recent.seconds*7/8+s.wall, l.recent.steps*7/8+float64(steps)
	for i := range p.ops {
		learner.paces[i] = p.ops[i].pace
	}
	l.shares = l.shares[:0]
	points := 0 // on a cluster, only this rank's
	for _, site := range s.sites {
		points += site.points
	}
	for _, site := range s.sites {
		l.shares = append(l.shares, float64(site.points)/float64(max(points, 1)))
	}
	reading := learner.lead.ran(steps)
	if !s.owner {
		return
	}
	s.owner, learner.owner = false, nil
	if r.learnThrifty(steps) {
		return
	}
	if p.choice.balanced && !s.tuning {
		r.tellBalancer(steps, reading)
	}
	// A first step, run alone to be timed, says nothing about tiles or fusion.
	if !p.choice.settled || s.moved > 0 || steps == 1 && learner.class.deep && p.rounds == 1 {
		return
	}
	for site := range s.sites {
		if sample := &s.sites[site]; sample.tuner != nil && sample.points > 0 && !r.compiling(site) {
			sample.tuner.add(sample.seconds, sample.points)
		}
	}
	if t := learner.exchange; t != nil && t.open && !slices.ContainsFunc(s.sites, siteSample.searching) {
		t.add(s.wall, max(points, 1))
	}
}

func (s siteSample) searching() bool { return s.tuner != nil && !s.tuner.Holding() }

// abandonRound lets another run be measured, if this one's round did not end.
func (r *runner) abandonRound() {
	if r.sample.failure = nil; r.sample.owner {
		r.loop.mu.Lock()
		defer r.loop.mu.Unlock()
		r.sample.owner, r.plan.learner.owner = false, nil
	}
}
