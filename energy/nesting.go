package energy

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sync"
)

// nesting notes which regions run inside which while a profile is taken. A plan adds
// its regions up, so it would count the time of an inner one twice, and spend a
// slowdown that the program does not have. Its methods may be called on nil.
type nesting struct {
	mu     sync.Mutex
	open   []string                   // in the order of opening
	inside map[string]map[string]bool // by the outer region
}

func (n *nesting) opened(name string) {
	if n != nil {
		n.mu.Lock()
		defer n.mu.Unlock()
		n.open = append(n.open, name)
	}
}

func (n *nesting) closed(name string) {
	if n == nil {
		return
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	i := slices.Index(n.open, name)
	if i < 0 { // it was opened before the profile began
		return
	}
	for _, outer := range n.open[:i] {
		if n.inside[outer] == nil {
			n.inside[outer] = map[string]bool{}
		}
		n.inside[outer][name] = true
	}
	n.open = slices.Delete(n.open, i, i+1)
}

// flatten adds regions to skipped until none of the others has run inside another.
// A region gives way to those inside it if they take half of its time.
func (n *nesting) flatten(seconds map[string]float64, skipped map[string]string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	kept := func(name string) bool { return seconds[name] > 0 && skipped[name] == "" }
	innermostFirst := func(a, b string) int { return cmp.Or(cmp.Compare(seconds[a], seconds[b]), cmp.Compare(a, b)) }
	for _, outer := range slices.SortedFunc(maps.Keys(n.inside), innermostFirst) {
		inner := slices.DeleteFunc(slices.Sorted(maps.Keys(n.inside[outer])), func(name string) bool { return !kept(name) })
		if !kept(outer) || len(inner) == 0 {
			continue
		}
		covered := 0.0
		for _, name := range inner {
			covered += seconds[name]
		}
		if 2*covered >= seconds[outer] {
			skipped[outer] = fmt.Sprintf("it contains %q, and a plan may count no time twice", inner[0])
			continue
		}
		for _, name := range inner {
			skipped[name] = fmt.Sprintf("it runs inside %q, and a plan may count no time twice", outer)
		}
	}
}
