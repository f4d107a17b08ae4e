package sortplan

import (
	"cmp"
	"math"
	"slices"
	"sync"

	"github.com/troika/troika/balance"
	"github.com/troika/troika/internal/runtime/speed"
	"github.com/troika/troika/internal/runtime/tune"
	"github.com/troika/troika/param"
)

const (
	// trialShare is the part of a class's time that trials may lose. A method can be
	// ten times slower than the best and a call can take seconds, so the tuner may
	// propose none until the calls before have paid for it.
	trialShare = 1.0 / 64
	// What a trial is taken to lose, in calls of the best method: at least, if it
	// does not promise a gain, and if its method failed last time.
	leastLoss, failureLoss = 1.0 / 8, 64
	// minShare is the least guessed share for which a site joins a split.
	minShare = 0.02
)

// method is a variant on one site, or with split each site's best on a share.
type method struct {
	site    string
	variant Variant
}

var split = method{site: "split"}

func (m method) String() string { return m.site + "/" + string(m.variant) }

// option is a method that could run now, and a guess at its seconds.
type option struct {
	method
	site  int
	guess float64
}

// part is a site's piece of a call.
type part struct {
	option
	share, seconds float64
}

// choice is how one call is to run. It must be handed back to the learner's
// succeeded, failed or abandoned.
type choice struct {
	method
	parts []part
	items int
	trial *tune.Trial // nil unless the tuner chose it
}

// record is what is known of one method in one class.
type record struct {
	estimate speed.Estimate // seconds for an item
	calls    int
	failed   bool    // when it last ran
	expected float64 // seconds for an item, as of the latest choice
	paid     bool    // its next trial has been paid for
}

// learner chooses the methods of one class.
type learner struct {
	key     []string // in the store; nil if nothing is stored
	sites   int
	methods []method // by the levels of the parameter

	mu       sync.Mutex
	records  map[method]*record
	tuner    *tune.Tuner
	next     *param.Parameter[method]
	best     method
	inTrial  bool
	credit   float64 // seconds for an item that trials may lose
	untuned  bool
	balancer balance.Balancer
}

// newLearner starts from what is stored under key, or else from the best guess.
// Options are in the order of their sites.
func newLearner(key []string, options []option, dividing float64, untuned bool) (l *learner, err error) {
	l = &learner{key: key, sites: options[len(options)-1].site + 1, records: map[method]*record{}, untuned: untuned}
	if l.sites > 1 && !math.IsInf(dividing, 0) {
		options = append(slices.Clip(options), splitOf(bestBySite(options, func(o option) float64 { return o.guess }), dividing))
	}
	for _, o := range slices.SortedStableFunc(slices.Values(options), func(a, b option) int { return cmp.Compare(a.guess, b.guess) }) {
		l.methods, l.records[o.method] = append(l.methods, o.method), &record{}
	}
	if len(l.methods) == 1 || untuned {
		l.key = nil
	}
	l.recall()
	l.next = param.Choice("method", l.methods...)
	if l.tuner, err = tune.New("sorting", l.key, []param.Any{l.next}, tune.Options{NoSettings: true, MayTry: l.mayTry}); err != nil {
		return nil, err
	}
	l.tuner.Pause(untuned)
	l.best = l.methods[l.tuner.Best()[0]]
	return l, nil
}

// bestBySite returns each site's quickest option, with the seconds that it would
// take alone and a share in proportion to its speed.
func bestBySite(options []option, seconds func(option) float64) (parts []part) {
	for _, o := range options {
		p := part{option: o, seconds: seconds(o)}
		if last := len(parts) - 1; last < 0 || parts[last].site != o.site {
			parts = append(parts, p)
		} else if p.seconds < parts[last].seconds {
			parts[last] = p
		}
	}
	total := 0.0
	for _, p := range parts {
		total += 1 / p.seconds
	}
	for i, p := range parts {
		parts[i].share = 1 / p.seconds / total
	}
	return parts
}

// splitOf returns the option of running parts together. Its guess is infinite
// unless two of them are worth it.
func splitOf(parts []part, dividing float64) option {
	if parts = worthwhile(parts); len(parts) < 2 {
		return option{method: split, guess: math.Inf(1)}
	}
	return option{method: split, guess: parts[0].seconds*parts[0].share + dividing}
}

func worthwhile(parts []part) []part {
	return slices.DeleteFunc(slices.Clone(parts), func(p part) bool { return !(p.share > minShare) })
}

// expect returns the seconds that an option should take. If it has never run, its
// guess is corrected as that of the site's most used option had to be.
func (l *learner) expect(o option, options []option, items int) float64 {
	switch r := l.records[o.method]; {
	case r.failed:
		return math.Inf(1)
	case l.untuned:
		return o.guess
	case r.estimate.Pace() > 0:
		return r.estimate.Pace() * float64(items)
	}
	scale, calls := 1.0, -1
	for _, other := range options {
		if r := l.records[other.method]; other.method.site == o.method.site && r.estimate.Pace() > 0 && r.calls > calls {
			scale, calls = r.estimate.Pace()*float64(items)/other.guess, r.calls
		}
	}
	return o.guess * scale
}

// loss returns the seconds for an item that a trial of a method should lose.
func (l *learner) loss(m method) float64 {
	r, best := l.records[m], l.records[l.best].expected
	switch {
	case r.failed:
		return failureLoss * best
	case r.expected < best:
		return 0
	}
	return max(r.expected-best, leastLoss*best)
}

// mayTry keeps the tuner within the credit.
func (l *learner) mayTry(levels []int) bool {
	m := l.methods[levels[0]]
	return l.tuner == nil || m == l.best || l.records[l.best].failed || l.records[m].paid || l.loss(m) <= l.credit
}

// payForTrial sets the credit aside, once there is enough, for a method that has
// no timing to go by, and has the tuner look again.
func (l *learner) payForTrial() {
	for _, m := range l.methods {
		r := l.records[m]
		if unknown := r.failed || r.estimate.Pace() == 0; !unknown || m == l.best || r.paid || !(l.loss(m) <= l.credit) {
			continue
		}
		l.credit, r.paid = l.credit-l.loss(m), true
		if r.failed { // only a new search proposes it again
			_ = l.tuner.Configure(func(*tune.Options) {}) // the best method is always legal
		}
		l.tuner.Restart()
		return
	}
}

// choose returns how to run a call. Options are all that the class has, and
// dividing is the seconds that a split would add.
func (l *learner) choose(options []option, items int, dividing float64) choice {
	l.mu.Lock()
	defer l.mu.Unlock()
	expect := func(o option) float64 { return l.expect(o, options, items) }
	for _, o := range options {
		l.records[o.method].expected = expect(o) / float64(items)
	}
	var parts []part
	if r := l.records[split]; r != nil {
		parts = bestBySite(options, expect)
		r.expected = expect(splitOf(parts, dividing)) / float64(items)
	}
	c := choice{method: l.best, items: items}
	// Calls that overlap a trial run the best method, since the tuner would make them wait.
	if !l.inTrial && !l.untuned && len(l.methods) > 1 {
		l.payForTrial()
		c.trial, l.inTrial = new(l.tuner.Begin()), true
		c.method = l.next.Get()
	}
	if c.method == split {
		c.parts = l.share(parts, items)
	} else {
		c.parts = []part{{option: options[slices.IndexFunc(options, func(o option) bool { return o.method == c.method })], share: 1}}
	}
	return c
}

// fallBack returns the best of the options that are left to a call.
func (l *learner) fallBack(options []option, items int) choice {
	l.mu.Lock()
	defer l.mu.Unlock()
	o := slices.MinFunc(options, func(a, b option) int { return cmp.Compare(l.expect(a, options, items), l.expect(b, options, items)) })
	return choice{method: o.method, parts: []part{{option: o, share: 1}}, items: items}
}

// share returns the parts of a split, with the balancer's shares. The first
// split goes by the sites' speeds alone, where the balancer would give equal shares.
func (l *learner) share(parts []part, items int) []part {
	usable := worthwhile(parts)
	if len(usable) == 0 { // every option has failed
		return parts[:1]
	}
	if l.records[split].estimate.Pace() == 0 {
		return usable
	}
	shares := l.balancer.Ask(l.problem(usable, items)).Shares
	for i, p := range usable {
		usable[i].share = shares[p.site]
	}
	return slices.DeleteFunc(usable, func(p part) bool { return p.share == 0 })
}

func (l *learner) problem(parts []part, items int) balance.Problem {
	limits := make([]float64, l.sites)
	for _, p := range parts {
		limits[p.site] = 1 - minShare // a site alone is for the tuner to try
	}
	return balance.Problem{Size: float64(items), Limits: limits}
}

// succeeded records the seconds that a call took.
func (l *learner) succeeded(c choice, seconds float64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	r, items := l.records[c.method], float64(c.items)
	if c.method == split {
		round := balance.Round{Shares: make([]float64, l.sites), Seconds: make([]float64, l.sites), Wall: seconds}
		for _, p := range c.parts {
			round.Shares[p.site], round.Seconds[p.site] = p.share, p.seconds
		}
		if len(c.parts) == 1 {
			round.Shares[c.parts[0].site], round.Seconds[c.parts[0].site] = 1, seconds
		}
		if r.estimate.Pace() == 0 {
			l.balancer.Ask(l.problem(c.parts, c.items))
		}
		l.balancer.Tell(round)
	}
	r.estimate.Observe(seconds, items)
	r.expected, r.failed, r.calls = r.estimate.Pace(), false, r.calls+1
	if c.method == l.best || c.trial == nil {
		l.credit += trialShare * r.expected
	} else if !r.paid {
		l.credit -= l.loss(c.method)
	}
	if r.paid = false; c.trial != nil {
		l.tuner.End(*c.trial, seconds, items)
		l.endTrial()
	}
}

// failed records that a method could not run.
func (l *learner) failed(c choice) {
	l.mu.Lock()
	defer l.mu.Unlock()
	r := l.records[c.method]
	r.failed, r.paid, r.calls = true, false, r.calls+1
	if c.trial != nil {
		_ = l.tuner.Fail(*c.trial) // the call reports it, if no other option runs
		l.endTrial()
	}
}

// abandoned ends a choice that says nothing about its method.
func (l *learner) abandoned(c choice) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if c.trial != nil {
		l.tuner.Skip(*c.trial)
		l.endTrial()
	}
}

func (l *learner) endTrial() {
	best := l.methods[l.tuner.Best()[0]]
	if r := l.records[split]; r != nil && best != l.best && best != split {
		r.estimate = speed.Estimate{} // it was timed with a variant that has now been beaten
	}
	l.inTrial, l.best = false, best
}
