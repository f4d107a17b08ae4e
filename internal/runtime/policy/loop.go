package policy

import (
	"fmt"
	"math/bits"
	"slices"
	"sync"
	"time"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/balance"
	"github.com/troika/troika/device"
	"github.com/troika/troika/device/cpu"
	"github.com/troika/troika/internal/io/store"
	"github.com/troika/troika/internal/runtime/accelerators"
	"github.com/troika/troika/internal/runtime/chain"
	"github.com/troika/troika/internal/runtime/execute/host"
	"github.com/troika/troika/internal/runtime/profile"
	"github.com/troika/troika/internal/runtime/speed"
	"github.com/troika/troika/internal/runtime/tune"
)

const (
	// maxChains is the most chains that a loop remembers from one run to the next.
	maxChains = 256
	// A run of deepSteps or more can run several together.
	deepSteps = 4
	// A changed split is saved at most once in saveEvery. One that follows the size of each
	// call changes all the time.
	saveEvery = time.Second
)

// Loop is what the runs of one name have done and learned.
type Loop struct {
	Name    string
	Profile profile.Loop // its time, which no choice rests on
	policy  *Policy

	brief briefTally

	mu         sync.Mutex // guards all below, and what the chains hold
	steps      int64
	host       tally
	sites      []*siteRecord // of the accelerators
	shares     []float64     // of the latest round
	chains     map[string]*chainRecord
	split      splitCause // of those shares
	tunersMade int
	ordered    map[*abi.Kernel]orderedCall
}

type siteRecord struct {
	tally
	reason string // why it sat out last
}

// chainRecord is what is learned about one sequence of kernels, at any size.
type chainRecord struct {
	signature string
	measuring bool // some run's round is the one that will be learned from
	learners  map[sizeClass]*learner

	balancer balance.Balancer
	key      []string // under which the balancer is stored; nil until it is used
	unsaved  bool
	savedAt  time.Time
	sites    []siteState // of the accelerators
	last     []float64   // the balancer's latest shares
}

// siteState is whether an accelerator can work on a chain.
type siteState struct {
	ready bool    // its kernels are compiled
	out   error   // why it never will
	limit float64 // bytes of arrays that may fit, once an allocation has failed
}

// sizeClass groups the runs of a chain that are best tuned alike.
type sizeClass struct {
	points, row int // logarithms
	cores       int
	deep        bool // several steps can run together
	pipeline    bool // temporary arrays link its calls
}

func classOf(b *chain.Binding, cores, steps int) sizeClass {
	box := &b.Main.Box
	row := box.Hi[box.Rank-1] - box.Lo[box.Rank-1]
	return sizeClass{bits.Len(uint(b.Points)), bits.Len(uint(row)) / 2, cores, b.Cyclic && steps >= deepSteps, b.HasPipeline()}
}

// learner is what is learned about a chain in one size class.
type learner struct {
	*chainRecord
	class     sizeClass
	speeds    []speed.Estimate       // by call, on one thread
	pace      float64                // of a point of a step, in the latest round
	shapes    map[host.Shape]float64 // that pace, under each shape of tiles that has run
	tuners    []*siteTuner           // by site
	exchange  *siteTuner
	checked   bool      // the user's settings are valid for its tuners
	fixedForm bool      // the user has named a form that this small chain lacks
	shares    []float64 // of its latest round
	goal      loopGoal
	lead      lead
	limit     threadLimit
}

// learnerFor returns the learner of a chain. The caller holds mu.
func (l *Loop) learnerFor(b *chain.Binding, class sizeClass) *learner {
	c := l.chains[b.Signature]
	if c == nil {
		c = &chainRecord{signature: b.Signature, learners: map[sizeClass]*learner{}}
		if len(l.chains) < maxChains {
			l.chains[c.signature] = c
		}
	}
	if c.learners[class] == nil {
		c.learners[class] = &learner{chainRecord: c, class: class, speeds: make([]speed.Estimate, len(b.Ops))}
	}
	return c.learners[class]
}

// StoreKey says what a stored result was learned on: some code, the host, and accelerators.
func StoreKey(signature string, devices ...*accelerators.Device) []string {
	host := cpu.Info()
	key := []string{signature, host.Name, host.Driver, fmt.Sprint(host.Units)}
	for _, d := range devices {
		key = append(key, d.ID, d.Info.Name, d.Info.Driver)
	}
	return key
}

// recallSplit starts the balancer from what an earlier process learned.
func (l *Loop) recallSplit(c *chainRecord) {
	if c.key != nil {
		return
	}
	c.key = append(StoreKey(c.signature, l.policy.Sites.Devices()...), l.Name, fmt.Sprint(l.policy.Selection))
	if data, ok := store.Get("split", c.key...); ok && c.balancer.UnmarshalBinary(data) != nil {
		c.balancer = balance.Balancer{}
	}
}

func (l *Loop) saveSplit(c *chainRecord) {
	c.unsaved, c.savedAt = false, time.Now()
	data, err := c.balancer.MarshalBinary()
	if err == nil {
		err = store.Put("split", data, c.key...)
	}
	if err != nil {
		l.policy.Log.Warn("split not saved", "loop", l.Name, "error", err)
	}
}

func (l *Loop) save() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, c := range l.chains {
		if c.key != nil {
			l.saveSplit(c)
		}
	}
	for _, t := range l.allTuners() {
		if err := t.Save(); err != nil {
			l.policy.Log.Warn("tuning not saved", "loop", l.Name, "error", err)
		}
	}
}

// allTuners lists the loop's tuners. The caller holds mu.
func (l *Loop) allTuners() (all []*siteTuner) {
	for _, c := range l.chains {
		for _, learner := range c.learners {
			all = append(all, learner.allTuners()...)
		}
	}
	return all
}

func (l *learner) allTuners() []*siteTuner {
	return slices.DeleteFunc(append(slices.Clone(l.tuners), l.exchange), func(t *siteTuner) bool { return t == nil })
}

// site returns the record of an accelerator's site. The caller holds mu.
func (l *Loop) site(site int) *siteRecord {
	for len(l.sites) < site {
		l.sites = append(l.sites, &siteRecord{})
	}
	return l.sites[site-1]
}

// NoteOut records why an accelerator sits the loop out.
func (l *Loop) NoteOut(d *accelerators.Device, out error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.noteState(d, out, false)
}

func (l *Loop) noteState(d *accelerators.Device, out error, compiling bool) {
	reason := ""
	if out != nil {
		reason = out.Error()
	} else if compiling {
		reason = reasonCompiling
	}
	record := l.site(d.Site)
	if record.reason == reason {
		return
	}
	record.reason = reason
	if out != nil {
		l.policy.Log.Warn("device sits out", "loop", l.Name, "device", d.ID, "reason", reason)
	} else if !compiling {
		l.policy.Log.Debug("device ready", "loop", l.Name, "device", d.ID)
	}
}

// LoopState is a snapshot of a loop.
type LoopState struct {
	Steps   int64
	Devices []DeviceState
	Tuners  []TunerState
	Outcome *tune.Outcome
	Ordered []OrderedState
}

// These mirror hybrid.OrderedReport, hybrid.LoopDevice and hybrid.TunerReport.
type (
	OrderedState struct{ Kernel, Way, Why string }
	DeviceState  struct {
		ID           string
		Share        float64
		Points, Rows int64
		Reason       string
	}
	TunerState struct {
		ID, Device string
		Size       int
		tune.State
	}
)

// State returns a snapshot. It waits for no run.
func (l *Loop) State() LoopState {
	s, tuners, idle := l.tallies()
	for _, t := range tuners { // without the lock, since they may be long to answer
		state := t.State()
		if state.Phase == "searching" && slices.Contains(idle, t) {
			state.Phase = "idle"
		}
		s.Tuners = append(s.Tuners, TunerState{t.id, t.site, t.size, state})
	}
	return s
}

func (l *Loop) tallies() (s LoopState, tuners, idle []*siteTuner) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.emptyBrief()
	s.Steps, s.Outcome, s.Ordered = l.steps, l.outcome(), l.orderedStates()
	add := func(site int, id string, t *tally, reason string) {
		d := DeviceState{ID: id, Points: t.points, Rows: t.rows, Reason: reason}
		if site < len(l.shares) {
			d.Share = l.shares[site]
		}
		s.Devices = append(s.Devices, d)
	}
	if l.policy.Selection.Wants(device.CPU) || l.host.points > 0 {
		add(0, string(device.CPU), &l.host, l.whyNoShare(nil))
	}
	for _, d := range l.policy.Sites.Devices() {
		add(d.Site, d.ID, &l.site(d.Site).tally, l.whyNoShare(d))
	}
	return s, l.allTuners(), l.idleTuners()
}
