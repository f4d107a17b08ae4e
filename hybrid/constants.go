package hybrid

import (
	"context"
	"fmt"
	"math/bits"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/device"
	"github.com/troika/troika/internal/runtime/launch"
	"github.com/troika/troika/internal/runtime/tune"
	"github.com/troika/troika/optimize"
	"github.com/troika/troika/param"
)

const (
	// minSample is the least time that makes one measurement for a tuner.
	minSample = 300e-6
	// sharedCache is the bytes that may stay in the cache that the cores share.
	sharedCache = 16 << 20
)

var (
	// worthTuning is the least time for a step on one thread that is tuned.
	worthTuning = 3e-6
	// coreCache is the bytes that are taken to stay in one core's own cache.
	coreCache = 768 << 10
)

// siteTuner tunes the runtime's own constants for one site. A trial may last
// several rounds.
type siteTuner struct {
	*tune.Tuner
	id    string
	site  string
	size  int
	apply func(*choice)
	form  *param.Parameter[string]

	variants    map[string]func(*Kernel) setting // by the name of a hand-written kernel
	constraints []param.Constraint
	thrifty     []param.Any // those that an Objective varies

	trial   tune.Trial
	open    bool
	failed  bool // some trial has, since an economy last chose
	seconds float64
	points  int
	waiting int // the stream's count of jobs that waited for a compile

	steered atomic.Bool // its pins have changed under the open trial
}

// knob adds a parameter with ordered values, unless it has only one, and
// returns how to read it.
func knob(params *[]param.Any, name string, start int, values ...int) func() int {
	if len(values) < 2 {
		return fixed(start)
	}
	p := param.Ordered(name, start, values...)
	*params = append(*params, p)
	return p.Get
}

func fixed(value int) func() int { return func() int { return value } }

// start makes the tuner.
func (t *siteTuner) start(l *loop, learner *learner, params []param.Any, sites ...*accelerator) (err error) {
	key := append(learner.storeKey(sites...), fmt.Sprint(learner.class), t.site)
	if t.size = 1 << learner.class.points >> 1; l.rt.untuned {
		key = nil
	}
	// The defaults are near the best, and how long the program will run is unknown.
	hints := optimize.Hints{Duration: time.Second, Quality: 0.25}
	l.tunersMade++
	t.id = fmt.Sprintf("%s@%s#%d", l.name, t.site, l.tunersMade)
	options := tune.Options{Hints: hints, Constraints: t.constraints, Log: l.rt.log.With("tuner", t.id)}
	if t.Tuner, err = tune.New(l.name, key, params, options); err == nil && key == nil {
		t.Pause(true)
	}
	return err
}

// begin opens a trial if there is none, and applies its values.
func (t *siteTuner) begin(c *choice) {
	if t.steered.Swap(false) && t.open {
		t.Skip(t.trial)
		t.open = false
	}
	if !t.open {
		t.trial, t.open, t.seconds, t.points = t.Begin(), true, 0, 0
	}
	t.apply(c)
}

// add counts a round towards the open trial.
func (t *siteTuner) add(seconds float64, points int) {
	if t.seconds, t.points = t.seconds+seconds, t.points+points; t.seconds >= minSample || !t.trial.Timed {
		t.End(t.trial, t.seconds, float64(t.points))
		t.open = false
	}
}

// fail ends the open trial of a setting that cannot run. Others still can.
func (t *siteTuner) fail() {
	if t.open {
		_, t.open, t.failed = t.Fail(t.trial), false, true
	}
}

// chooseConstants sets the tuned constants of each site that has a share.
func (r *runner) chooseConstants(ctx context.Context, devices []*accelerator, serial float64) (err error) {
	p, s, c, learner := r.plan, &r.sample, &r.plan.choice, r.plan.learner
	learner.tuners = append(learner.tuners, make([]*siteTuner, len(c.shares)-len(learner.tuners))...)
	c.configs = append(c.configs[:0], make([]launch.Config, len(c.shares))...)
	c.threads, c.stream, c.depth, c.exchange = 0, 0, 0, 1
	if clear(c.settings); c.settings == nil && p.handwritten {
		c.settings = map[settingKey]setting{}
	}
	form, sites := "", 0
	total, _ := p.bytes()
	for site, share := range c.shares {
		if share > 0 {
			sites++
		}
		if share == 0 || site == 0 && serial < worthTuning && total < sharedCache && !p.handwritten {
			continue
		}
		if learner.tuners[site] == nil {
			if site == 0 {
				learner.tuners[site], err = r.hostTuner()
			} else {
				learner.tuners[site], err = r.deviceTuner(site, devices[site-1])
			}
			if err != nil {
				learner.tuners[site] = nil
				return err
			}
		}
		t := learner.tuners[site]
		if t.begin(c); t.trial.Err != nil {
			t.open = false
			return t.trial.Err
		}
		for i := 0; i < len(p.ops) && p.handwritten; i++ {
			if k := p.ops[i].hand; k != nil {
				c.settings[settingKey{k, site}] = t.variants[k.spec.Name](k)
			}
		}
		if s.sites[site].tuner = t; site == 0 && t.form != nil {
			form = t.form.Get()
		} else if site > 0 && c.configs[site] != (launch.Config{}) {
			if done, err := p.built(ctx, devices[site-1], c.configs[site], false); !done {
				c.configs[site], s.sites[site].tuner = launch.Config{}, nil
				if err != nil {
					t.fail()
				}
			}
		}
	}
	if sites > 1 && learner.class.deep {
		if learner.exchange == nil {
			if learner.exchange, err = r.exchangeTuner(devices); err != nil {
				learner.exchange = nil
				return err
			}
		}
		learner.exchange.begin(c)
	}
	searching := slices.ContainsFunc(s.sites, siteSample.searching) || sites > 1 && learner.class.deep && !learner.exchange.Holding()
	s.tuning, c.measuring = searching && c.settled, searching || c.onDevices
	for i := range p.ops {
		if o := &p.ops[i]; o.kernel != nil && len(o.kernel.Vector) > 0 {
			o.loop, o.stream = loopFor(o.kernel, p.main.kernel, form).Func, c.stream
		}
	}
	return nil
}

// loopFor returns k's loop when the main kernel's form is the one named. While
// that is the main kernel's best guess for its instruction set, k uses its own.
func loopFor(k, main *abi.Kernel, form string) *abi.Loop {
	isa, _, _ := strings.Cut(form, "/")
	sameISA := func(l abi.Loop) bool { return l.ISA == isa }
	at := slices.IndexFunc(k.Vector, func(l abi.Loop) bool { return formName(l) == form })
	if guess := slices.IndexFunc(main.Vector, sameISA); at < 0 || guess >= 0 && formName(main.Vector[guess]) == form {
		at = slices.IndexFunc(k.Vector, sameISA)
	}
	return &k.Vector[max(at, 0)]
}

func formName(l abi.Loop) string {
	if l.Form == "" {
		return l.ISA
	}
	return l.ISA + "/" + l.Form
}

func (r *runner) hostTuner() (*siteTuner, error) {
	p, class := r.plan, r.plan.learner.class
	t := &siteTuner{site: "cpu"}
	var params []param.Any
	total, _ := p.bytes()
	t.tuneVariants(p, device.CPU, &params)

	// The tile's constants come first, as they matter most.
	rank := p.main.box.Rank
	fusable := slices.ContainsFunc(p.segments, func(ops []op) bool { return countKernels(ops) > 1 })
	getDepth, getCache, getRows := fixed(0), fixed(0), fixed(1)
	if total > coreCache && (class.deep || fusable) && !p.handwritten {
		on := min(total/(coreCache*class.cores), 1)
		if class.deep {
			getDepth = knob(&params, "tile_steps", on*[]int{64, 32, 16}[rank-1], 0, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64)
		} else {
			getDepth = knob(&params, "fuse_calls", on, 0, 1)
		}
		kib, rows := 4096, 2 // a thread's part of the shared cache
		if class.cores > 4 {
			kib = 1024
		}
		if box := &p.main.box; rank == 1 {
			kib = 32
		} else if rank == 2 { // enough points to repay a call
			rows = 4 << min(bits.Len(uint(2048/(box.Hi[1]-box.Lo[1]))), 2)
		}
		getCache = knob(&params, "tile_kib", kib, 16, 32, 64, 128, 256, 384, 512, 768, 1024, 2048, 4096, 8192, 16384)
		if rank > 1 {
			getRows = knob(&params, "tile_rows", rows, 1, 2, 4, 8, 16, 32)
		}
	}

	var forms []string
	for _, l := range p.main.kernel.Vector {
		// The narrowest vectors would never win, and one trial of them can cost fifty steps.
		if l.ISA != "sse2" || p.main.kernel.Vector[0].ISA == l.ISA {
			forms = append(forms, formName(l))
		}
	}
	if len(forms) > 1 {
		t.form = param.Choice("form", forms...)
		params, t.thrifty = append(params, t.form), append(t.thrifty, t.form)
	}
	counts := []int{class.cores}
	for n := class.cores; n > 1; {
		n = min(n*3/4, n-1)
		counts = slices.Insert(counts, 0, n)
	}
	threads := param.Ordered("threads", class.cores, counts...)
	params, t.thrifty = append(params, threads), append(t.thrifty, threads)
	streams, stream := []int{0}, 0
	if total > sharedCache && len(forms) > 0 && slices.Contains(p.main.info.writes, true) {
		if streams = []int{0, 1}; total > 8*sharedCache {
			stream = 1
		}
	}
	getStream := knob(&params, "stream", stream, streams...)

	pointBytes := min(max(total/p.ownPart(p.main.points), 1), 1024)
	t.apply = func(c *choice) {
		c.threads, c.depth, c.rows, c.tilePoints = threads.Get(), getDepth(), getRows(), getCache()<<10/pointBytes
		if c.depth == 0 { // what a tile writes is read again at once
			c.stream = getStream()
		}
	}
	return t, t.start(r.loop, p.learner, params)
}

func countKernels(ops []op) (n int) {
	for i := range ops {
		if ops[i].points > 0 {
			n++
		}
	}
	return n
}

func (r *runner) deviceTuner(site int, d *accelerator) (*siteTuner, error) {
	t, learner := &siteTuner{site: d.id}, r.plan.learner
	options := launch.Choices(d.info, r.plan.main.kernel)
	if !learner.class.deep {
		options.Fuse, options.Tile, options.Guess.Fuse = nil, nil, 0
	}
	var params []param.Any
	if t.tuneVariants(r.plan, d.info.Kind, &params); r.plan.main.hand != nil {
		options = launch.Options{}
	}
	fuse, tile := knob(&params, "fused_steps", options.Guess.Fuse, options.Fuse...), knob(&params, "fused_tile", 0, options.Tile...)
	x, y := knob(&params, "block_x", 0, options.BlockX...), knob(&params, "block_y", 0, options.BlockY...)
	items := knob(&params, "items", 0, options.Items...)
	t.apply = func(c *choice) {
		c.configs[site] = launch.Config{BlockX: x(), BlockY: y(), Items: items(), Fuse: fuse(), Tile: tile()}
	}
	return t, t.start(r.loop, learner, params, d)
}

func (r *runner) exchangeTuner(devices []*accelerator) (*siteTuner, error) {
	t := &siteTuner{site: "all"}
	var params []param.Any
	steps := knob(&params, "exchange_steps", 8, 1, 2, 4, 8, 16, 32)
	t.apply = func(c *choice) { c.exchange = steps() }
	return t, t.start(r.loop, r.plan.learner, params, devices...)
}

// compiling reports whether a site has run jobs unfused, since it was last
// asked, only because their fused form was not built yet.
func (r *runner) compiling(site int) bool {
	if site == 0 {
		return false
	}
	t, now := r.plan.learner.tuners[site], int(r.rt.accelerators()[site-1].waited.Load())
	before := t.waiting
	t.waiting = now
	return now != before
}
