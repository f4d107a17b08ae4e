package sortplan

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/troika/troika/device/cpu"
	"github.com/troika/troika/internal/io/store"
	"github.com/troika/troika/internal/runtime/direct"
	"github.com/troika/troika/internal/runtime/speed"
	"github.com/troika/troika/kernels/internal/sortcpu"
)

const storeKind = "sorting"

// class is calls that are expected to have one best method.
type class struct {
	op                 string
	named              Variant
	keyBits, valueBits int
	keys, lookups      int    // bit lengths of their counts
	pattern            string // of the data
	sites              int    // which grow in number as devices are found
	cores              int    // that the host may use
	held               uint64 // a bit for each site that has the input
}

func (c class) storeKey(sites direct.Sites) []string {
	host := cpu.Info()
	key := []string{fmt.Sprint(c), host.Name, host.Driver, fmt.Sprint(sortcpu.Vectorised())}
	for _, d := range sites.Devices {
		if key = append(key, siteName(d)); d != nil {
			key = append(key, d.Info.Name, d.Info.Driver)
		}
	}
	return key
}

// learners is a runtime's knowledge of every class.
type learners struct {
	mu      sync.Mutex
	classes map[class]*learner
}

// of returns a class's learner, which the first call's options start.
func (all *learners) of(c class, sites direct.Sites, options []option, dividing float64) (l *learner, err error) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.classes == nil {
		all.classes = map[class]*learner{}
	}
	if l = all.classes[c]; l == nil {
		if l, err = newLearner(c.storeKey(sites), options, dividing, sites.Untuned); err == nil {
			all.classes[c] = l
		}
	}
	return l, err
}

// Save stores what every class has learned.
func (all *learners) Save() (err error) {
	all.mu.Lock()
	defer all.mu.Unlock()
	for _, l := range all.classes {
		err = errors.Join(err, l.save())
	}
	return err
}

// stored is what a learner keeps beside its tuner's own record.
type stored struct {
	Paces    map[string]float64 // seconds for an item, by method
	Credit   float64            // so that many short runs pay for a trial as one long one does
	Balancer []byte
}

func (l *learner) save() (err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.key == nil {
		return nil
	}
	s := stored{Paces: map[string]float64{}, Credit: l.credit}
	for m, r := range l.records {
		s.Paces[m.String()] = r.estimate.Pace()
	}
	if s.Balancer, err = l.balancer.MarshalBinary(); err != nil {
		return err
	}
	data, err := json.Marshal(s)
	if err != nil {
		return err
	}
	return errors.Join(store.Put(storeKind, data, l.key...), l.tuner.Save())
}

// recall takes up what save stored. Anything wrong with that is a miss.
func (l *learner) recall() {
	if l.key == nil {
		return
	}
	var s stored
	if data, ok := store.Get(storeKind, l.key...); !ok || json.Unmarshal(data, &s) != nil || l.balancer.UnmarshalBinary(s.Balancer) != nil {
		return
	}
	l.credit = s.Credit
	for m, r := range l.records {
		r.estimate = speed.From(s.Paces[m.String()])
	}
}

// Row is one method of one class in a runtime's report.
type Row struct {
	Class   string  `json:"class"`
	Site    string  `json:"site"`
	Variant Variant `json:"variant,omitempty"`
	Calls   int     `json:"calls"`
	Nanos   float64 `json:"ns_per_item,omitempty"` // absent if the method failed
}

// Report returns a [Row] for every method that has run.
func (all *learners) Report() any {
	all.mu.Lock()
	defer all.mu.Unlock()
	var rows []Row
	for c, l := range all.classes {
		name := fmt.Sprintf("%s, under 2^%d keys of %d bits, %s", c.op, c.keys, c.keyBits, c.pattern)
		if c.lookups > 0 {
			name += fmt.Sprintf(", under 2^%d lookups", c.lookups)
		}
		l.mu.Lock()
		for m, r := range l.records {
			row := Row{Class: name, Site: m.site, Variant: m.variant, Calls: r.calls}
			if !r.failed {
				row.Nanos = r.estimate.Pace() / nano
			}
			if r.calls > 0 {
				rows = append(rows, row)
			}
		}
		l.mu.Unlock()
	}
	slices.SortFunc(rows, func(a, b Row) int {
		return cmp.Or(cmp.Compare(a.Class, b.Class), cmp.Compare(a.Site, b.Site), cmp.Compare(a.Variant, b.Variant))
	})
	return rows
}
