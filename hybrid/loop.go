package hybrid

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"math/bits"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/troika/troika/balance"
	"github.com/troika/troika/device/cpu"
	disk "github.com/troika/troika/internal/io/store"
)

// Past these numbers, further loops of a runtime are left out of its report,
// and further chains of a loop are not remembered from one For to the next.
const (
	maxLoops  = 4096
	maxChains = 256
)

// loop is what the Fors of one name share.
type loop struct {
	rt   *Runtime
	name string

	steps, nanos atomic.Int64
	host         tally
	marking      atomic.Pointer[marking]

	mu     sync.Mutex // guards all below, and what the chains hold
	sites  []*siteRecord
	shares []float64 // of the latest round
	chains map[string]*chain
	// brief counts, by their size, steps that are too short to afford a tally.
	brief map[stepSize]*atomic.Int64

	recent     struct{ seconds, steps float64 } // sums in which old rounds fade
	tunersMade int
}

type stepSize struct{ points, rows int }

// tally counts the work that one site has done for a loop.
type tally struct{ points, rows atomic.Int64 }

type siteRecord struct {
	tally
	reason string // why it sat out last
}

// chain is what is learned about one sequence of kernels, at any size.
type chain struct {
	signature string
	owner     *runner // the run whose round is being measured
	learners  map[sizeClass]*learner

	balancer balance.Balancer
	key      []string // under which the balancer is stored; nil until it is used
	unsaved  bool
	savedAt  time.Time
	sites    []siteState
	last     []float64 // the balancer's latest shares
}

// siteState is whether an accelerator can work on a chain.
type siteState struct {
	ready bool    // its kernels are compiled
	out   error   // why it never will
	limit float64 // bytes of arrays that may fit, once an allocation has failed
}

// sizeClass groups the runs of a chain that are best tuned alike.
type sizeClass struct {
	points, row int // binary logarithms
	cores       int
	deep        bool // several steps can run together
}

// learner is what is learned about a chain in one size class.
type learner struct {
	*chain
	class       sizeClass
	paces       []float64 // by call
	stepSeconds float64
	tuners      []*siteTuner // by site
	exchange    *siteTuner
	thrift      loopThrift
	lead        lead
}

func (rt *Runtime) loopNamed(name string) *loop {
	rt.mu.RLock()
	l := rt.loops[name]
	rt.mu.RUnlock()
	if l != nil {
		return l
	}
	rt.mu.Lock()
	defer rt.mu.Unlock()
	if l = rt.loops[name]; l == nil {
		if l = (&loop{rt: rt, name: name, chains: map[string]*chain{}, brief: map[stepSize]*atomic.Int64{}}); len(rt.loops) < maxLoops {
			rt.loops[name] = l
		}
	}
	return l
}

// learnerFor returns the learner of a plan that is to run n steps.
func (l *loop) learnerFor(p *plan, n int) *learner {
	box := &p.main.box
	class := sizeClass{
		points: bits.Len(uint(p.points)), row: bits.Len(uint(box.Hi[box.Rank-1]-box.Lo[box.Rank-1])) / 2,
		cores: cmp.Or(p.cores, runtime.GOMAXPROCS(0)), deep: p.cyclic && n >= 4,
	}
	if p.learner != nil && p.learner.class == class {
		return p.learner
	}
	var signature strings.Builder
	for i := range p.ops {
		if k := p.ops[i].kernel; k != nil {
			signature.WriteString(k.Name + k.Hash)
		}
		signature.WriteByte(';')
	}
	c := l.chains[signature.String()]
	if c == nil {
		if c = (&chain{signature: signature.String(), learners: map[sizeClass]*learner{}}); len(l.chains) < maxChains {
			l.chains[c.signature] = c
		}
	}
	if c.learners[class] == nil {
		c.learners[class] = &learner{chain: c, class: class, paces: make([]float64, len(p.ops))}
	}
	return c.learners[class]
}

// briefCounter returns the counter for a plan's untimed steps, if it can have one.
func (l *loop) briefCounter(p *plan) *atomic.Int64 {
	if l.brief[p.stepSize] == nil && len(l.brief) < maxChains {
		l.brief[p.stepSize] = new(atomic.Int64)
	}
	return l.brief[p.stepSize]
}

// storeKey says what a stored result was learned on: the code, and the sites.
func (c *chain) storeKey(sites ...*accelerator) []string {
	digest, host := sha256.Sum256([]byte(c.signature)), cpu.Info()
	key := []string{hex.EncodeToString(digest[:]), host.Name, host.Driver, fmt.Sprint(host.Units)}
	for _, d := range sites {
		key = append(key, d.id, d.info.Name, d.info.Driver)
	}
	return key
}

// recall starts the balancer from what an earlier process learned.
func (l *loop) recall(c *chain) {
	if c.key != nil {
		return
	}
	c.key = append(c.storeKey(l.rt.accelerators()...), l.name, fmt.Sprint(l.rt.selection))
	if data, ok := disk.Get("split", c.key...); ok && c.balancer.UnmarshalBinary(data) != nil {
		c.balancer = balance.Balancer{}
	}
}

// saveDue reports whether a changed split is worth a write before the runtime
// closes. One that follows the size of each call changes all the time.
func (c *chain) saveDue() bool { return c.unsaved && time.Since(c.savedAt) >= time.Second }

func (l *loop) saveSplit(c *chain) {
	data, err := c.balancer.MarshalBinary()
	if err == nil {
		err = disk.Put("split", data, c.key...)
	}
	if c.unsaved, c.savedAt = false, time.Now(); err != nil {
		l.rt.log.Warn("split not saved", "loop", l.name, "error", err)
	}
}

// save stores all that the loop has learned. Failing to costs only time later.
func (l *loop) save() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, c := range l.chains {
		if c.key != nil {
			l.saveSplit(c)
		}
	}
	for t := range l.tuners {
		if err := t.Save(); err != nil {
			l.rt.log.Warn("tuning not saved", "loop", l.name, "error", err)
		}
	}
}

// tuners yields each of the loop's tuners. The caller holds mu.
func (l *loop) tuners(yield func(*siteTuner) bool) {
	for _, c := range l.chains {
		for _, learner := range c.learners {
			for _, t := range append([]*siteTuner{learner.exchange}, learner.tuners...) {
				if t != nil && !yield(t) {
					return
				}
			}
		}
	}
}

// site returns the record of an accelerator's site. The caller holds mu.
func (l *loop) site(site int) *siteRecord {
	for len(l.sites) < site {
		l.sites = append(l.sites, &siteRecord{})
	}
	return l.sites[site-1]
}
