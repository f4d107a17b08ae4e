package policy

import (
	"math"
	"slices"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/runtime/chain"
	"github.com/troika/troika/internal/runtime/execute/work"
	"github.com/troika/troika/param"
)

// Rows of up to usualShortRow points start in a scalar loop. The tuner may raise that to longestShortRow.
const usualShortRow, longestShortRow = 4, 16

// addShortRow adds the longest row that runs without vectors, if that matters to the main call.
func (k *knobs) addShortRow(b *chain.Binding) {
	box, loops := &b.Main.Box, b.Main.Kernel.Vector
	short := box.Rank > 1 && box.Len(box.Rank-1) <= longestShortRow
	if short && slices.ContainsFunc(loops, isScalar) && !hasForm(loops, abi.JoinedForm) {
		k.shortRow = k.ordered("short_row", usualShortRow, 0, usualShortRow, longestShortRow)
	}
}

func isScalar(l abi.Loop) bool { return l.Form == abi.ScalarForm || l.Form == abi.ShortForm }

// shortRows returns what runs a kernel's short rows on an instruction set.
func (t *Tracker) shortRows(k *abi.Kernel, isa string) (short work.ShortRows) {
	for _, l := range k.Vector { // of these, the later is the better
		if l.ISA == isa && l.Form == abi.JoinedForm {
			return work.ShortRows{Loop: l.Func, Points: math.MaxInt}
		}
		if l.ISA == isa && isScalar(l) {
			short = work.ShortRows{Loop: l.Func, Points: usualShortRow}
		}
	}
	if tuner := t.tuners[0]; short.Loop != nil && tuner != nil && tuner.shortRow != nil {
		short.Points = tuner.shortRow()
	}
	return short
}

// Up to maxScalars kernels choose for themselves, if a call has one part in minorWork of the main call's work.
const maxScalars, minorWork = 4, 16

// addScalars lets the heavier calls choose between scalar C and vectors. The form does that for the main one.
func (k *knobs) addScalars(b *chain.Binding) {
	k.scalar = map[string]*param.Parameter[bool]{}
	for i := 0; i < len(b.Ops) && len(k.scalar) < maxScalars; i++ {
		o := &b.Ops[i]
		if o.Points == 0 || o.Work() < b.Main.Work()/minorWork || o.Kernel.Name == b.Main.Kernel.Name || k.scalar[o.Kernel.Name] != nil {
			continue
		}
		if loops := o.Kernel.Vector; hasForm(loops, abi.ScalarForm) && hasForm(loops, "") {
			p := param.Bool(o.Kernel.Name+"_scalar", loops[0].Form == abi.ScalarForm)
			k.scalar[o.Kernel.Name], k.params = p, append(k.params, p)
		}
	}
}

func hasForm(loops []abi.Loop, form string) bool {
	return slices.ContainsFunc(loops, func(l abi.Loop) bool { return l.Form == form })
}

// scalarOrVectors returns a loop, or else the kernel's best of the other kind if its parameter says so.
func (t *Tracker) scalarOrVectors(k *abi.Kernel, loop *abi.Loop) *abi.Loop {
	tuner := t.tuners[0]
	if tuner == nil || tuner.scalar[k.Name] == nil {
		return loop
	}
	scalar := tuner.scalar[k.Name].Get()
	at := slices.IndexFunc(k.Vector, func(l abi.Loop) bool { return l.ISA == loop.ISA && isScalar(l) == scalar })
	if at < 0 || isScalar(*loop) == scalar {
		return loop
	}
	return &k.Vector[at]
}
