package launch

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/troika/troika/abi"
)

// windowAxis is one axis of the elements round a point that a fused unit keeps in
// registers. Its span is their offsets, or their components if Along is -1.
type windowAxis struct {
	span
	Along int  // the axis of an offset
	Wraps bool // offsets are taken round a ring
}

// windowChoice is an element of a window, and the axes that tell it from the others.
type windowChoice struct{ At, Axes []int }

// maxChoices is the most elements of one component that are searched rather than indexed.
const maxChoices = 27

// mayNarrow reports whether a unit is worth its narrow point function. A window needs no
// index arithmetic, except for the remainders of a ring.
func (g *group) mayNarrow(unit int) bool {
	return g.jobs[g.units[unit].job].Kernel.Narrow != nil && slices.ContainsFunc(g.stages, func(s stage) bool {
		return s.unit == unit && slices.ContainsFunc(s.uses, func(u use) bool { return u.period != [3]int{} })
	})
}

// fitsNarrow reports whether all those units may run it on some jobs that the group serves.
func (g *group) fitsNarrow(jobs []Job) bool {
	return !slices.ContainsFunc(g.stages, func(s stage) bool { return g.mayNarrow(s.unit) && !jobs[s.job].fitsNarrow() })
}

// windowedUnit gives each streamed array of a unit a window that all its stages fit.
func (g *group) windowedUnit(n int, narrow bool) unit {
	k := g.jobs[g.units[n].job].Kernel
	u := newUnit(fmt.Sprintf("k%d", n), k)
	u.Windowed, u.Speculable = true, k.Work == abi.WorkFixed
	if narrow && g.mayNarrow(n) {
		u.Narrow, u.Speculable = k.Narrow.Source, false // its conditions hold only in the box
	}
	for a, streamed := range g.units[n].streamed {
		if !streamed {
			u.Speculable = u.Speculable && !slices.ContainsFunc(k.Accesses, func(x abi.Access) bool { return x.Array == a })
			continue
		}
		var uses []use
		for _, s := range g.stages {
			for _, use := range s.uses {
				if s.unit == n && !s.moves && use.array == a {
					uses = append(uses, use)
				}
			}
		}
		array := &u.Arrays[a]
		array.Window = windowOf(uses, g.rank, array.Rank)
		if !slices.ContainsFunc(uses, func(u use) bool { return u.dynamic }) {
			continue
		}
		reads, fewReads := array.choices(uses, func(u use) []offset { return u.reads })
		writes, fewWrites := array.choices(uses, func(u use) []offset { return u.writes })
		if !fewReads || !fewWrites {
			u.Speculable = false
			continue
		}
		array.Choices, array.Targets = reads, writes
		if writes != nil { // only a store starts a line with an element
			store := regexp.MustCompile(fmt.Sprintf(`(?m)^(\t*)TK_AT_%d\(`, a))
			put := fmt.Sprintf("${1}TK_PUT_%d(", a)
			u.Functions, u.Narrow = store.ReplaceAllString(u.Functions, put), store.ReplaceAllString(u.Narrow, put)
		}
	}
	return u
}

// windowOf returns the least window that holds some uses of an array.
func windowOf(uses []use, rank, arrayRank int) (window []windowAxis) {
	if arrayRank > rank {
		w := windowAxis{Along: -1}
		for _, u := range uses {
			w.Hi = max(w.Hi, u.component+1)
		}
		window = append(window, w)
	}
	for axis := range rank {
		w := windowAxis{span: span{0, 1}, Along: planar(rank, axis)}
		for _, u := range uses {
			w.Wraps = w.Wraps || u.period[w.Along] != 0
			for _, d := range slices.Concat(u.reads, u.writes) {
				w.span = span{min(w.Lo, d[w.Along]), max(w.Hi, d[w.Along]+1)}
			}
		}
		window = append(window, w)
	}
	return window
}

// choices lists the elements at some offsets of each use, and reports whether they are few enough to search.
func (a *unitArray) choices(uses []use, offsetsOf func(use) []offset) (all []windowChoice, few bool) {
	var byComponent [maxComponents][]offset
	for _, u := range uses {
		byComponent[u.component] = sortedSet(append(byComponent[u.component], offsetsOf(u)...))
	}
	for component, offsets := range byComponent {
		if len(offsets) > maxChoices {
			return nil, false
		}
		var axes []int
		for axis, w := range a.Window {
			if w.Along < 0 || slices.ContainsFunc(offsets, func(d offset) bool { return d[w.Along] != offsets[0][w.Along] }) {
				axes = append(axes, axis)
			}
		}
		for _, d := range offsets {
			all = append(all, windowChoice{a.element(component, d), axes})
		}
	}
	return all, true
}

// element returns the subscripts in the array's window of a component at an offset.
func (a *unitArray) element(component int, d offset) []int {
	at := make([]int, a.Rank)
	for axis, w := range a.Window {
		if at[axis] = component; w.Along >= 0 {
			at[axis] = d[w.Along] - w.Lo
		}
	}
	return at
}
