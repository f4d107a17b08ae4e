package policy

import (
	"context"
	"fmt"
	"math/bits"
	"slices"
	"strings"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/runtime/accelerators"
	"github.com/troika/troika/internal/runtime/execute"
	"github.com/troika/troika/internal/runtime/handwritten"
	"github.com/troika/troika/internal/runtime/launch"
	"github.com/troika/troika/internal/runtime/tune"
	"github.com/troika/troika/optimize"
	"github.com/troika/troika/param"
)

// minSample is the least seconds that make one measurement for a tuner.
const minSample = 300e-6

// The defaults are near the best, and how long the program will run is unknown. It is taken
// to be a second or more. A Duration would say that too, but would stop the search as its end came near.
var siteHints = optimize.Hints{IterationTime: 5 * time.Millisecond, Settle: 3 * time.Second, Quality: 0.3}

// siteTuner tunes the runtime's own constants for one site. A trial may last several rounds.
type siteTuner struct {
	*tune.Tuner
	*knobs
	id   string
	size int

	trial   tune.Trial
	open    bool
	failed  bool // some trial has, since a goal search last chose
	seconds float64
	points  int
	unfused int // the device's count when it was last asked

	steered atomic.Bool // its pins have changed under the open trial
}

// newTuner makes the tuner of some knobs.
func (t *Tracker) newTuner(k *knobs, devices ...*accelerators.Device) (_ *siteTuner, err error) {
	l, class := t.loop, t.learner.class
	l.tunersMade++
	tuner := &siteTuner{knobs: k, id: fmt.Sprintf("%s@%s#%d", l.Name, k.site, l.tunersMade), size: 1 << class.points >> 1}
	options := tune.Options{
		Hints: siteHints, Constraints: k.constraints, Inert: k.inert, Starts: l.policy.Starts,
		Log: l.policy.Log.With("tuner", tuner.id),
	}
	var key []string
	if !l.policy.Untuned {
		key = append(StoreKey(t.learner.signature, devices...), fmt.Sprint(class), k.site)
		options.Related = t.relatedKeys(k, devices)
	}
	if tuner.Tuner, err = tune.New(l.Name, key, k.params, options); err != nil {
		return nil, err
	}
	if l.policy.Untuned {
		tuner.Pause(true)
	}
	return tuner, nil
}

// relatedKeys names the tuners whose values are worth a first trial: those of the chain at other
// sizes, of chains with a like outline at this size, and of the chain on other devices of the kind.
func (t *Tracker) relatedKeys(k *knobs, devices []*accelerators.Device) [][]string {
	b, class := t.x.Chain, t.learner.class
	anySize := fmt.Sprint(class.deep, class.pipeline)
	outline := fmt.Sprint(b.Main.Box.Rank, bits.Len(uint(b.Kernels)), bits.Len(uint(len(b.Arrays))), b.Ordered)
	return [][]string{
		append(StoreKey(b.Signature, devices...), anySize, k.site),
		append(StoreKey(outline, devices...), fmt.Sprint(class), k.site),
		{b.Signature, anySize, string(k.kind)},
	}
}

// begin opens a trial if there is none, and applies its values.
func (t *siteTuner) begin(c *execute.Choice) error {
	if t.steered.Swap(false) && t.open {
		t.Skip(t.trial)
		t.open = false
	}
	if !t.open {
		t.trial, t.seconds, t.points = t.Begin(), 0, 0
		t.open = t.trial.Err == nil
	}
	t.apply(c)
	return t.trial.Err
}

// add counts a round towards the open trial.
func (t *siteTuner) add(seconds float64, points int) {
	t.seconds, t.points = t.seconds+seconds, t.points+points
	if t.seconds >= minSample || !t.trial.Timed {
		t.end(t.seconds, t.points)
	}
}

// end closes the open trial with a measurement.
func (t *siteTuner) end(seconds float64, points int) {
	if t.open {
		t.End(t.trial, seconds, float64(points))
		t.open = false
	}
}

// fail ends the open trial of a setting that cannot run. Others still can.
func (t *siteTuner) fail() {
	if t.open {
		_ = t.Fail(t.trial)
		t.open, t.failed = false, true
	}
}

func (t *siteTuner) searching() bool { return t != nil && !t.Holding() }

// awaitDevicesForSettings finds the devices at once if the user has pinned any of their
// constants, which only they can judge.
func (t *Tracker) awaitDevicesForSettings(ctx context.Context) error {
	if !tune.Names(t.loop.Name, deviceKnobNames) {
		return nil
	}
	t.loop.policy.Sites.Discover()
	return t.loop.policy.Sites.Wait(ctx)
}

// checkSettings refuses, before the first step, a setting of the user's that some tuner
// would refuse later: most are made only once a step has been timed.
func (t *Tracker) checkSettings(devices []*accelerators.Device) error {
	if !tune.HasSettings() || t.x.Chain.Handwritten { // whose tuners are made at once
		return nil
	}
	all := []*knobs{t.hostKnobs()}
	small := t.x.Chain.Work == abi.WorkFixed && t.guessSerial() < t.loop.policy.Thresholds.TuningSeconds
	if form := all[0].form; small && form != nil && tune.CheckSettings(t.loop.Name, []param.Any{form}) != nil {
		all[0].drop(form) // the form may be meant for other kernels
		t.learner.fixedForm = true
	}
	for _, d := range devices {
		all = append(all, t.deviceKnobs(d))
	}
	if len(devices) > 0 && t.learner.class.deep {
		all = append(all, exchangeKnobs())
	}
	for _, k := range all {
		if err := tune.CheckSettings(t.loop.Name, k.params); err != nil {
			return err
		}
	}
	return nil
}

// chooseConstants sets the tuned constants of each site that has a share.
func (t *Tracker) chooseConstants(ctx context.Context, devices []*accelerators.Device, serial float64) (err error) {
	if !t.learner.checked {
		if err := t.checkSettings(devices); err != nil {
			return err
		}
		t.learner.checked = true
	}
	b, c, learner := t.x.Chain, &t.x.Choice, t.learner
	learner.tuners = append(learner.tuners, make([]*siteTuner, len(c.Shares)-len(learner.tuners))...)
	t.tuners = append(t.tuners[:0], make([]*siteTuner, len(c.Shares))...)
	c.Configs = append(c.Configs[:0], make([]launch.Config, len(c.Shares))...)
	c.Host, c.Exchange, t.tuned = t.untunedShape(), 1, false
	clear(t.settings)

	total, _ := t.bytes()
	hostWorthTuning := serial >= t.loop.policy.Thresholds.TuningSeconds || total >= t.cachedBytes() || b.Handwritten
	sites := 0
	for site, share := range c.Shares {
		if share == 0 {
			continue
		}
		sites++
		if site > 0 || hostWorthTuning {
			if err := t.tuneSite(ctx, site, devices); err != nil {
				return err
			}
		}
	}
	searching := slices.ContainsFunc(t.tuners, (*siteTuner).searching)
	if sites > 1 && learner.class.deep {
		if learner.exchange == nil {
			if learner.exchange, err = t.newTuner(exchangeKnobs(), devices...); err != nil {
				return err
			}
		}
		if err := learner.exchange.begin(c); err != nil {
			return err
		}
		searching = searching || learner.exchange.searching()
	}
	c.Trying = searching && c.Settled
	t.alwaysTime = searching || c.OnDevices || t.loop.policy.RankShare != nil
	t.chooseLoops()
	return nil
}

// tuneSite applies the values of a site's tuner.
func (t *Tracker) tuneSite(ctx context.Context, site int, devices []*accelerators.Device) (err error) {
	b, c, tuner := t.x.Chain, &t.x.Choice, t.learner.tuners[site]
	switch {
	case tuner != nil:
	case site == 0:
		tuner, err = t.newTuner(t.hostKnobs())
	default:
		tuner, err = t.newTuner(t.deviceKnobs(devices[site-1]), devices[site-1])
	}
	if err != nil {
		return err
	}
	t.learner.tuners[site], t.tuners[site], t.tuned = tuner, tuner, true
	if err := tuner.begin(c); err != nil {
		return err
	}
	for i := 0; i < len(b.Ops) && b.Handwritten; i++ {
		if k := b.Ops[i].Hand; k != nil {
			if t.settings == nil {
				t.settings = map[settingKey]handwritten.Setting{}
			}
			t.settings[settingKey{k.ABI, site}] = tuner.setting(k.Kernel)
		}
	}
	if site == 0 || c.Configs[site] == (launch.Config{}) {
		return nil
	}
	if ready, err := t.loop.policy.Sites.Compile(ctx, b, devices[site-1], c.Configs[site], false); !ready {
		c.Configs[site], t.tuners[site] = launch.Config{}, nil
		if err != nil {
			tuner.fail()
		}
	}
	return nil
}

// chooseLoops gives each call its compiled loop for the host.
func (t *Tracker) chooseLoops() {
	form := ""
	if tuner := t.tuners[0]; tuner != nil && tuner.form != nil {
		form = tuner.form.Get()
	}
	for i := range t.x.Ops {
		if o := &t.x.Ops[i]; o.Kernel != nil && len(o.Kernel.Vector) > 0 {
			loop := t.scalarOrVectors(o.Kernel, loopFor(o.Kernel, t.x.Chain.Main.Kernel, form))
			if o.Loop, o.Stream = loop.Func, 0; t.streams(o.Op) {
				o.Stream = 1
			}
			o.Short = t.shortRows(o.Kernel, loop.ISA)
			if loops := o.Kernel.InOrder; loops != nil {
				o.InOrder = loopOf(loops.Scalar, loop.ISA)
				if loops.Diagonals != nil {
					o.Diagonals = loopOf(loops.Diagonals.Loops, loop.ISA)
				}
			}
		}
	}
}

// loopFor returns k's loop when the main kernel's form is the one named. While that is the
// main kernel's best guess for its instruction set, k uses its own.
func loopFor(k, main *abi.Kernel, form string) *abi.Loop {
	isa, variant, _ := strings.Cut(form, "/")
	sameISA := func(l abi.Loop) bool { return l.ISA == isa }
	at := slices.IndexFunc(k.Vector, func(l abi.Loop) bool { return l.ISA == isa && l.Form == variant })
	if guess := slices.IndexFunc(main.Vector, sameISA); at < 0 || guess >= 0 && main.Vector[guess].Form == variant {
		at = slices.IndexFunc(k.Vector, sameISA)
	}
	return &k.Vector[max(at, 0)]
}

// loopOf returns the loop for an instruction set, or nil.
func loopOf(loops []abi.Loop, isa string) unsafe.Pointer {
	if at := slices.IndexFunc(loops, func(l abi.Loop) bool { return l.ISA == isa }); at >= 0 {
		return loops[at].Func
	}
	return nil
}
