package policy

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/device"
	"github.com/troika/troika/internal/runtime/chain"
	"github.com/troika/troika/internal/runtime/execute"
	"github.com/troika/troika/internal/runtime/handwritten"
	"github.com/troika/troika/internal/runtime/timeline"
)

const (
	// Brief is the seconds under which a round on the host is timed only once in timeEvery.
	Brief     = 30e-6
	timeEvery = 64

	// AnySite lets the policy choose the sites.
	AnySite = -1

	// An accelerator that ran out of memory with more than leastShare of a loop is offered
	// that much less the next time.
	leastShare, smallerShare = 0.02, 0.7
)

// Tracker makes the choices of one executor, and passes its timings on.
type Tracker struct {
	// Cores, if not 0, is the most that the next run may use.
	Cores int

	loop    *Loop
	x       *execute.Executor
	site    int // that takes all the work, or AnySite
	learner *learner

	// stepSeconds is the expected time of a step of so many points, or 0 if that is unknown.
	// measured says that it was measured with the present arguments.
	stepSeconds float64
	points      int
	measured    bool

	rounds     uint
	alwaysTime bool // some tuner is searching, or accelerators are at work
	tuned      bool // the latest choice had a tuner
	window     window

	// The round under way.
	watchedFrom float64    // when it began, if only its whole time is taken
	owner       bool       // it is the one that its chain will learn from
	balanced    bool       // the balancer chose the shares
	split       splitCause // what decided the shares
	probing     bool       // it is too short to be a trial, as when it only shows how long a step takes
	parts       partState
	limits      []float64    // by site; nil unless the split is free
	tuners      []*siteTuner // by site, if the round is part of its trial
	settings    map[settingKey]handwritten.Setting
}

// settingKey names a hand-written kernel at a site.
type settingKey struct {
	kernel *abi.Kernel
	site   int
}

// Track returns the tracker of an executor whose work all goes to a site, or to AnySite.
func (l *Loop) Track(x *execute.Executor, site int) *Tracker {
	return &Tracker{loop: l, x: x, site: site}
}

// Rebound says that the executor has new calls.
func (t *Tracker) Rebound(change chain.Change) {
	b := t.x.Chain
	if !change.Scalars && !change.Footprints || b.Main == nil {
		return
	}
	t.measured = false
	if b.Points != t.points && t.stepSeconds > 0 {
		t.stepSeconds *= float64(b.Points) / float64(t.points)
	}
	t.points = b.Points
	if t.tuned && classOf(b, t.learner.class.cores, 1).size() != t.learner.class.size() {
		t.stepSeconds = 0 // what was chosen is for another size
	}
	if b.Work != abi.WorkFixed {
		for i := range t.x.Ops {
			t.x.Ops[i].ExpireSpeeds()
		}
	}
}

// NewScalars says that one call has new scalars.
func (t *Tracker) NewScalars(call int) {
	t.measured = false
	if t.x.Chain.Work != abi.WorkFixed {
		t.x.Ops[call].ExpireSpeeds()
	}
}

func (c sizeClass) size() [2]int { return [2]int{c.points, c.row} }

// Expire has the next round timed.
func (t *Tracker) Expire() { t.stepSeconds = 0 }

// Begin makes the choices for a round, when so many of a run's n steps are left. The caller
// has all the chain's arrays locked, and must follow with End or Abandon.
func (t *Tracker) Begin(ctx context.Context, left, n int) (Round, error) {
	b, timings := t.x.Chain, &t.x.Timings
	t.rounds++
	t.limitThreads()
	timings.Wall, t.probing, t.watchedFrom = 0, false, 0
	t.parts, t.x.Choice.Parts.Most = noParts, 0
	b.Carry(false)
	most := mostSteps(b, left)
	if timings.Timed = b.Main != nil && t.worthTiming(most); !timings.Timed {
		return t.briefRound(ctx, most), nil
	}
	if err := t.choose(ctx, left, n); err != nil {
		return Round{}, err
	}
	if t.loop.policy.RankShare == nil { // ranks join their results on the host
		t.x.Carry()
	}
	most = mostSteps(b, left)
	round := t.timedRound(ctx, most, left)
	if round.Steps == left && t.tuners[0].searching() && tooFewForTiles(&t.x.Choice, left, n) {
		t.probing = true
	}
	t.offerParts(round, most)
	return round, nil
}

// mostSteps returns how many of the steps that are left one round may hold.
func mostSteps(b *chain.Binding, left int) int {
	if !b.Cyclic {
		return 1
	}
	return min(left, max(maxStages/len(b.Ops), 1))
}

// NeedsNoRound reports whether Begin would neither choose nor time anything for one step on
// the host. If the caller then skips Begin and End, it calls CountTiny.
func (t *Tracker) NeedsNoRound() bool {
	known := t.measured || t.x.Chain.Work == abi.WorkFixed
	return known && !t.alwaysTime && !t.window.watching && t.stepSeconds > 0 && t.stepSeconds <= Brief && (t.rounds+1)%timeEvery != 0
}

// IsBrief reports whether so many steps are known to be too short to time.
func (t *Tracker) IsBrief(steps int) bool {
	return t.stepSeconds > 0 && t.stepSeconds*float64(steps) <= Brief
}

// CountTiny counts a step of the chain's one call.
func (t *Tracker) CountTiny() {
	t.rounds++
	main, done := t.x.Chain.Main, &t.x.Timings.Sites[0]
	done.Rows, done.Points = main.Box.Len(0), main.Points
	t.countBrief(1)
}

func (t *Tracker) worthTiming(steps int) bool {
	b := t.x.Chain
	return t.alwaysTime || !t.IsBrief(steps) || t.rounds%timeEvery == 0 || b.Resident(b.AllSlots())
}

// choose asks the balancer and the tuners how to run the next round.
func (t *Tracker) choose(ctx context.Context, left, n int) error {
	p, l, b, c, timings := t.loop.policy, t.loop, t.x.Chain, &t.x.Choice, &t.x.Timings
	hostOut := t.hostOut()
	c.HostBarred = hostOut != nil
	mustWait := t.site == AnySite && (p.Selection.Pinned() || c.HostBarred)
	if mustWait && !c.OnDevices {
		if err := t.awaitCompiles(ctx, hostOut); err != nil {
			return err
		}
	}

	if t.site == AnySite && t.learner == nil {
		if err := t.awaitDevicesForSettings(ctx); err != nil {
			return err
		}
	}
	if t.site > 0 && t.learner == nil {
		if err := t.awaitCompile(ctx, p.Sites.Devices()[t.site-1]); err != nil {
			return err
		}
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	devices := p.Sites.Devices() // under the lock, so that the loop never sees the list shrink
	t.adopt(classOf(b, cmp.Or(t.Cores, p.Cores()), n))
	record := t.learner.chainRecord
	if !record.measuring {
		record.measuring, t.owner = true, true
	}
	record.sites = append(record.sites, make([]siteState, len(devices)-len(record.sites))...)
	timings.Sites = append(timings.Sites[:0], make([]execute.SiteTiming, 1+len(devices))...)
	timings.Moving, timings.Moved = false, 0
	c.Shares = append(append(c.Shares[:0], 1), make([]float64, len(devices))...)
	c.Settled, t.balanced, t.limits = true, false, nil
	t.chooseForGoal()

	serial := t.serialSeconds()
	if serial >= discoveryFactor*p.Thresholds.DeviceSeconds {
		p.Sites.Discover()
	}
	if t.site != AnySite {
		c.Shares[0], c.Shares[t.site] = 0, 1
	} else if len(devices) > 0 {
		if err := t.chooseShares(ctx, devices, left, n, mustWait || serial >= p.Thresholds.DeviceSeconds); err != nil {
			return err
		}
	}
	c.OnDevices = c.Shares[0] < 1
	err := t.chooseConstants(ctx, devices, serial)
	if err == nil && t.tuners[0] != nil {
		longest := &t.tuners[0].longestRun
		longest.Store(max(longest.Load(), int64(n)))
	}
	return err
}

// adopt moves to the learner of a size class, and starts from what that knows.
func (t *Tracker) adopt(class sizeClass) {
	if t.learner != nil && t.learner.class == class {
		return
	}
	t.learner = t.loop.learnerFor(t.x.Chain, class)
	t.window = window{limit: t.learner.limit.current()}
	t.limitThreads()
	for i, known := range t.learner.speeds {
		if known.Pace() == 0 {
			continue
		}
		if !t.measured && t.x.Chain.Work != abi.WorkFixed {
			known.Expire()
		}
		t.x.Ops[i].Speed = known
	}
}

// serialSeconds returns the time of a step on one thread, or 0 before the first has been timed.
func (t *Tracker) serialSeconds() (seconds float64) {
	for i := range t.x.Ops {
		o := &t.x.Ops[i]
		if o.Points > 0 && o.Seconds() == 0 && t.stepSeconds > 0 { // a call that is always tiled has no time of its own
			return max(t.guessSerial(), t.stepSeconds)
		}
		seconds += o.Seconds()
	}
	return seconds
}

var errHostNotNamed = errors.New("cpu is not named")

// HostOut returns why the host may not work on a chain, if it may not.
func (p *Policy) HostOut(b *chain.Binding) error {
	if !p.Selection.Wants(device.CPU) {
		return errHostNotNamed
	}
	return execute.Unfit(b, nil)
}

func (t *Tracker) hostOut() error {
	if t.site != AnySite { // it may finish a task that a device gives up
		return execute.Unfit(t.x.Chain, nil)
	}
	return t.loop.policy.HostOut(t.x.Chain)
}

// ownPart returns this rank's share of an amount, rounded up.
func (t *Tracker) ownPart(n int) int {
	if share := t.loop.policy.RankShare; share != nil {
		return max(int(math.Ceil(share()*float64(n))), min(n, 1))
	}
	return n
}

// bytes returns this rank's share of the chain's arrays, and of the largest.
func (t *Tracker) bytes() (total, largest int) {
	total, largest = t.x.Chain.Bytes()
	return t.ownPart(total), t.ownPart(largest)
}

// Setting returns the variant that a site's tuner has chosen for a hand-written kernel.
func (t *Tracker) Setting(k *handwritten.Kernel, site int) handwritten.Setting {
	return t.settings[settingKey{k.ABI, site}]
}

// Skip keeps the round out of a site's trial, and fails the trial if its setting will never run.
func (t *Tracker) Skip(site int, failed bool) {
	if !t.x.Timings.Timed {
		return
	}
	t.loop.mu.Lock()
	defer t.loop.mu.Unlock()
	if tuner := t.tuners[site]; tuner != nil && failed && t.owner {
		tuner.fail()
	}
	t.tuners[site] = nil
}

// End takes in a round that has run some steps. Its error is that of a device whose work
// may not move to others.
func (t *Tracker) End(steps int) error {
	l, timings := t.loop, &t.x.Timings
	if !timings.Timed {
		t.endBrief(steps)
		return nil
	}
	t.observeStep((timings.Wall - timings.Moved) / float64(steps))
	t.watchThreads(timings.Wall, steps)

	l.mu.Lock()
	defer l.mu.Unlock()
	t.noteDrops()
	t.learn(steps)
	t.count(steps)
	t.releaseChain()
	failure := timings.Failure
	timings.Failure = nil
	return failure
}

func (t *Tracker) endBrief(steps int) {
	if t.watchedFrom != 0 {
		seconds := timeline.Seconds() - t.watchedFrom
		t.watchThreads(seconds, steps)
		if !t.measured {
			t.observeStep(seconds / float64(steps))
		}
	}
	t.countBrief(steps)
}

func (t *Tracker) countBrief(steps int) {
	if done := &t.x.Timings.Sites[0]; t.loop.brief.add(steps, done.Rows, done.Points) {
		done.Rows, done.Points = 0, 0
		return
	}
	t.loop.mu.Lock()
	defer t.loop.mu.Unlock()
	t.count(steps)
}

func (t *Tracker) observeStep(seconds float64) {
	t.stepSeconds, t.points, t.measured = max(seconds, 1e-9), t.x.Chain.Points, true
}

// Abandon ends a round that did not finish, after some steps. It does nothing if none is under way.
func (t *Tracker) Abandon(steps int) {
	l, timings := t.loop, &t.x.Timings
	if steps == 0 && !t.owner && timings.Points() == 0 && len(timings.Drops) == 0 {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	timings.Wall, timings.Failure = 0, nil
	t.noteDrops()
	t.count(steps)
	t.releaseChain()
}

func (t *Tracker) releaseChain() {
	if t.owner {
		t.owner, t.learner.measuring = false, false
	}
}

// count moves the round's work to the loop's tallies. The caller holds the loop's lock.
func (t *Tracker) count(steps int) {
	l := t.loop
	l.emptyBrief()
	l.steps += int64(steps)
	for site := range t.x.Timings.Sites {
		done, tally := &t.x.Timings.Sites[site], &l.host
		if site > 0 {
			tally = &l.site(site).tally
		}
		tally.points, tally.rows = tally.points+int64(done.Points), tally.rows+int64(done.Rows)
		done.Points, done.Rows = 0, 0
	}
}

// noteDrops keeps the accelerators that failed out of later rounds, or offers them less.
func (t *Tracker) noteDrops() {
	timings := &t.x.Timings
	for _, drop := range timings.Drops {
		t.balanced, t.x.Choice.Settled = false, false // the round's timings mean nothing
		if timings.Failure != nil || t.loop.policy.Selection.Strict() {
			continue // the user has been told, and may try again
		}
		state := &t.learner.sites[drop.Site-1]
		if total, _ := t.bytes(); errors.Is(drop.Cause, device.ErrNoMemory) && drop.Share > leastShare {
			state.limit = smallerShare * drop.Share * float64(total)
		} else {
			state.out = drop.Cause
		}
		t.loop.noteState(t.loop.policy.Sites.Devices()[drop.Site-1], drop.Cause, false)
	}
	timings.Drops = timings.Drops[:0]
}

// learn passes the round's timings to the tuners and the balancer.
func (t *Tracker) learn(steps int) {
	learner, c, timings := t.learner, &t.x.Choice, &t.x.Timings
	t.rememberPace()
	t.noteWays()
	t.noteTiles(steps)
	for i := range t.x.Ops {
		learner.speeds[i] = t.x.Ops[i].Speed
	}
	points := timings.Points() // on a cluster, only this rank's
	t.noteShares(points)
	reading := learner.lead.ran(steps)
	if !t.owner || t.learnForGoal(steps) {
		return
	}
	if t.balanced && !c.Trying {
		t.tellBalancer(steps, reading)
	}
	if !c.Settled || timings.Moved > 0 || t.probing || t.parts != noParts {
		return
	}
	for site, tuner := range t.tuners {
		if done := timings.Sites[site]; tuner != nil && done.Points > 0 && !t.ranUnfused(site) {
			tuner.add(done.Seconds, done.Points)
		}
	}
	if e := learner.exchange; e != nil && e.open && !slices.ContainsFunc(t.tuners, (*siteTuner).searching) {
		e.add(timings.Wall, max(points, 1))
	}
}

// ranUnfused reports whether a site has run jobs apart, since it was last asked, only
// because their fused form was not built yet.
func (t *Tracker) ranUnfused(site int) bool {
	if site == 0 {
		return false
	}
	tuner, now := t.learner.tuners[site], t.loop.policy.Sites.Devices()[site-1].Unfused()
	before := tuner.unfused
	tuner.unfused = now
	return now != before
}
