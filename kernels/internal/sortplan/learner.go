package sortplan

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"sync"
)

// exploring is the part of a class's time that may be lost to trying other plans.
// A plan can be ten times slower than the best and a call can take seconds, so
// none is tried until the calls before have paid for it.
const exploring = 1.0 / 64

// class is calls that are expected to have one best plan.
type class struct {
	op                 string
	named              Variant
	keyBits, valueBits int
	keys, lookups      int    // bit lengths of their counts
	look               string // of the data
	held               uint64 // a bit for each site that has the input
}

// plan is a variant on one site, or with split each site's best on a share.
type plan struct {
	site    string
	variant Variant
}

var split = plan{site: "split"}

// option is a plan that could run now, and a guess at its seconds.
type option struct {
	plan
	site  int
	guess float64
}

// record is what is known of one plan in one class.
type record struct {
	cost  float64 // seconds for each item
	scale float64 // seconds for each second guessed
	calls int
	tries int // calls that explored it
}

type history struct {
	records map[plan]*record
	paces   map[string]float64 // each site's seconds for an item, within splits
	credit  float64            // seconds that exploring may lose
}

// tuner is a runtime's knowledge of every class.
type tuner struct {
	mu      sync.Mutex
	classes map[class]*history
}

func newTuner() *tuner { return &tuner{classes: map[class]*history{}} }

func (t *tuner) history(c class) *history {
	if t.classes[c] == nil {
		t.classes[c] = &history{records: map[plan]*record{}, paces: map[string]float64{}}
	}
	return t.classes[c]
}

// expect returns the seconds that an option should take. If it has never run, its
// guess is corrected as that of the site's most used plan had to be.
func (h *history) expect(o option, items int) float64 {
	if r := h.records[o.plan]; r != nil {
		return r.cost * float64(items)
	}
	scale, calls := 1.0, 0
	for p, r := range h.records {
		if p.site == o.plan.site && r.calls > calls && !math.IsInf(r.scale, 0) {
			scale, calls = r.scale, r.calls
		}
	}
	return o.guess * scale
}

// part is a site's piece of a call.
type part struct {
	option
	share float64
}

// bestBySite returns each site's best option, with a share in proportion to its
// speed, and the seconds that they would take together.
func (h *history) bestBySite(options []option, items int) (parts []part, together float64) {
	for _, o := range options {
		speed := 1 / h.expect(o, items)
		if last := len(parts) - 1; last < 0 || parts[last].site != o.site {
			parts = append(parts, part{o, speed})
		} else if speed > parts[last].share {
			parts[last] = part{o, speed}
		}
	}
	total := 0.0
	for i, p := range parts {
		if pace := h.paces[p.plan.site]; pace > 0 && p.share > 0 {
			parts[i].share = 1 / (pace * float64(items))
		}
		total += parts[i].share
	}
	for i := range parts {
		parts[i].share /= total
	}
	return parts, 1 / total
}

// pinned returns each site's best option.
func (t *tuner) pinned(c class, options []option, items int) []part {
	t.mu.Lock()
	defer t.mu.Unlock()
	parts, _ := t.history(c).bestBySite(options, items)
	return parts
}

// choose returns the plan for a call, and its parts. Options are in the order of
// their sites. dividing is the seconds that a split would add, or infinity.
func (t *tuner) choose(c class, options []option, items int, dividing float64) (option, []part) {
	t.mu.Lock()
	defer t.mu.Unlock()
	h := t.history(c)
	parts, together := h.bestBySite(options, items)
	parts = slices.DeleteFunc(parts, func(p part) bool { return !(p.share > 0.02) })
	if len(parts) > 1 && !math.IsInf(dividing, 0) {
		options = append(slices.Clip(options), option{plan: split, guess: together + dividing})
	}
	chosen := slices.MinFunc(options, func(a, b option) int { return cmp.Compare(h.expect(a, items), h.expect(b, items)) })
	best := h.expect(chosen, items)
	for _, o := range options {
		// Each try doubles the wait for the next, up to a limit: conditions change.
		r, loss := h.records[o.plan], max(h.expect(o, items)-best, best/8)
		if r != nil {
			loss = math.Ldexp(min(loss, 64*best), min(r.tries, 8))
		}
		if o != chosen && loss <= h.credit {
			if h.credit -= loss; r != nil {
				r.tries++
			}
			chosen = o
			break
		}
	}
	if chosen.plan == split {
		return chosen, parts
	}
	return chosen, []part{{chosen, 1}}
}

// learn records the seconds that a call took, or infinity if its plan failed.
func (t *tuner) learn(c class, o option, items int, seconds float64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	h := t.history(c)
	r, cost := h.records[o.plan], max(seconds, 1e-9)/float64(items)
	if r == nil {
		r = &record{cost: cost}
		h.records[o.plan] = r
	}
	if !math.IsInf(seconds, 0) {
		// A slow call may have been interrupted, so costs fall at once and rise by steps.
		cost = min(cost, r.cost*1.1)
		h.credit += exploring * cost * float64(items)
	}
	r.cost, r.scale = cost, cost*float64(items)/o.guess
	r.calls++
}

// learnPace records the seconds that a site took for its items within a split.
func (t *tuner) learnPace(c class, site string, items int, seconds float64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	paces, pace := t.history(c).paces, seconds/float64(items)
	paces[site] = (cmp.Or(paces[site], pace) + pace) / 2
}

// Row is one plan of one class in a runtime's report.
type Row struct {
	Class   string  `json:"class"`
	Site    string  `json:"site"`
	Variant Variant `json:"variant,omitempty"`
	Calls   int     `json:"calls"`
	Nanos   float64 `json:"ns_per_item,omitempty"` // absent if the plan failed
}

// Report returns a [Row] for every plan that has run.
func (t *tuner) Report() any {
	t.mu.Lock()
	defer t.mu.Unlock()
	var rows []Row
	for c, h := range t.classes {
		name := fmt.Sprintf("%s, under 2^%d keys of %d bits, %s", c.op, c.keys, c.keyBits, c.look)
		if c.lookups > 0 {
			name += fmt.Sprintf(", under 2^%d lookups", c.lookups)
		}
		for p, r := range h.records {
			rows = append(rows, Row{Class: name, Site: p.site, Variant: p.variant, Calls: r.calls})
			if !math.IsInf(r.cost, 0) {
				rows[len(rows)-1].Nanos = r.cost * 1e9
			}
		}
	}
	slices.SortFunc(rows, func(a, b Row) int {
		return cmp.Or(cmp.Compare(a.Class, b.Class), cmp.Compare(a.Site, b.Site), cmp.Compare(a.Variant, b.Variant))
	})
	return rows
}
