package profile

import (
	"slices"
	"time"

	"github.com/troika/troika/internal/runtime/ceiling"
	"github.com/troika/troika/internal/runtime/timeline"
)

// A chain that has not run within staleAfter of its loop's latest step has no part in the loop's speed.
const staleAfter = 5 * time.Second

// Summary is a snapshot of a loop. Its fields are documented in hybrid.LoopReport.
type Summary struct {
	Seconds, StepSeconds, IdleSeconds float64
	Error                             string
	Speed
	Calls  []Call
	Advice []string
}

// Speed mirrors hybrid.Speed.
type Speed struct {
	GBps, Gflops                    float64
	OfMemory, OfCache, OfArithmetic float64
	Limit                           string
	Rough                           bool
}

// Call is a row of a loop's report.
type Call struct {
	Name                   string
	Count, Points          int
	TimeShare, StepSeconds float64
	Speed
}

// Ceilings are the host's, and those of all the devices that have a share of a loop.
type Ceilings struct{ Host, Sharing ceiling.Rates }

// Seconds returns the time of all the loop's runs.
func (l *Loop) Seconds() float64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.seconds
}

// Summary returns a snapshot. It waits for no run.
func (l *Loop) Summary(ceilings Ceilings) Summary {
	s, chains, latest := l.copy()
	speeds, rates := mean{}, ceilings.Host
	inCache := true
	for _, c := range chains {
		own := ceilings.Host
		if c.onDevices {
			own = ceilings.Sharing
		}
		calls, stepSeconds := c.calls(own), 0.0
		for i := range calls {
			calls[i].TimeShare = ratio(c.rows[i].seconds, s.Seconds)
			stepSeconds += calls[i].StepSeconds
		}
		s.Calls = append(s.Calls, calls...)
		if latest-c.latest > staleAfter {
			continue
		}
		if inCache = inCache && c.inCache(); c.onDevices {
			rates = own
		}
		for _, call := range calls {
			speeds.add(call.Speed, c.seconds*ratio(call.StepSeconds, stepSeconds))
		}
		for _, line := range c.advice(calls) {
			if !slices.Contains(s.Advice, line) {
				s.Advice = append(s.Advice, line)
			}
		}
	}
	s.Speed = speeds.speed()
	s.setBandwidthPart(rates, inCache)
	return s
}

// copy lets the work of a summary be done without the lock.
func (l *Loop) copy() (s Summary, chains []chainRecord, latest time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	s = Summary{Seconds: l.seconds, StepSeconds: l.steps.pace(), Error: l.failure}
	if l.seconds > 0 {
		s.IdleSeconds = max(timeline.Clock()-l.latest, 0).Seconds()
	}
	for _, c := range l.chains {
		chains = append(chains, *c)
		chains[len(chains)-1].rows = slices.Clone(c.rows)
	}
	return s, chains, l.latest
}

// calls returns the chain's rows, all but their shares.
func (c *chainRecord) calls(rates ceiling.Rates) []Call {
	calls := make([]Call, len(c.rows))
	for i, n := range c.outline.needs() {
		row, o, call := &c.rows[i], &c.outline.calls[i], &calls[i]
		*call = Call{Name: o.name(), Count: o.count, StepSeconds: row.steps.pace()}
		if o.kernel == nil {
			call.Limit = limitFunction
			continue
		}
		call.Points = o.box.Points()
		points := ratio(1, row.points.pace()) // in a second
		call.Speed = Speed{
			GBps: 1e-9 * points * n.bytes, Gflops: 1e-9 * points * (n.flops32 + n.flops64), Rough: n.rough || row.guessed,
			OfArithmetic: ratio(points*n.flops32, rates.Flops32) + ratio(points*n.flops64, rates.Flops64),
		}
		call.setBandwidthPart(rates, c.inCache())
		if points > 0 {
			call.Limit = c.limit(i, call, rates)
		}
	}
	return calls
}

func (c *chainRecord) inCache() bool { return c.outline.inCache && !c.onDevices }

// setBandwidthPart compares GBps with the ceiling of the place that the data comes from.
func (s *Speed) setBandwidthPart(rates ceiling.Rates, inCache bool) {
	s.OfMemory = ratio(1e9*s.GBps, rates.Memory)
	if rates.Cache > 0 && (inCache || s.OfMemory > beyondMemory) {
		s.OfMemory, s.OfCache = 0, 1e9*s.GBps/rates.Cache
	}
}

// mean adds up speeds, each for some seconds.
type mean struct {
	sum            Speed
	seconds, rough float64
	limits         []string
	limited        []float64 // seconds, by limit
}

func (m *mean) add(s Speed, seconds float64) {
	m.sum.GBps += seconds * s.GBps
	m.sum.Gflops += seconds * s.Gflops
	m.sum.OfArithmetic += seconds * s.OfArithmetic
	if m.seconds += seconds; s.Rough {
		m.rough += seconds
	}
	if !slices.Contains(m.limits, s.Limit) {
		m.limits, m.limited = append(m.limits, s.Limit), append(m.limited, 0)
	}
	m.limited[slices.Index(m.limits, s.Limit)] += seconds
}

// speed returns the mean, with the limit that held for longest.
func (m *mean) speed() Speed {
	if m.seconds == 0 {
		return Speed{}
	}
	return Speed{
		GBps: m.sum.GBps / m.seconds, Gflops: m.sum.Gflops / m.seconds,
		OfArithmetic: m.sum.OfArithmetic / m.seconds,
		Limit:        m.limits[slices.Index(m.limited, slices.Max(m.limited))], Rough: m.rough > guessedPart*m.seconds,
	}
}
