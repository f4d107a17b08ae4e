package chain

import (
	"fmt"
	"slices"
	"unsafe"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/internal/runtime/footprint"
)

// A counter is an int that a chain changes only by counting. Its value at any call of any
// step is known in advance, so a call that loads it need not wait for the host. If a chain also
// assigns such an int or stores a result there, all its counts are made in turn, as assignments are.

const counterBytes = 8

// NewCount returns a call that adds one to an int.
func NewCount(t *int) *Call {
	return &Call{Scalars: []uint64{counterBytes}, Pointers: []unsafe.Pointer{unsafe.Pointer(t)}}
}

// IsCount reports whether the call was made by NewCount.
func (c *Call) IsCount() bool { return c.Kernel == nil && len(c.Pointers) == 1 }

// Count carries out a count some number of times.
func (c *Call) Count(times int) { *(*int)(c.Pointers[0]) += times }

// counterLoad is a counter in one of a kernel's *T parameters.
type counterLoad struct {
	call, pointer int
	word          int   // of the scalar block
	counts        []int // the calls that add to it
}

// findCounters lists the loads of counters, and reports whether every count is of one.
func (o *outline) findCounters(calls []*Call) bool {
	counts := map[uintptr][]int{}
	for i, c := range calls {
		if c.IsCount() {
			counts[uintptr(c.Pointers[0])] = append(counts[uintptr(c.Pointers[0])], i)
		}
	}
	for i, c := range calls {
		if c.IsCount() {
			o.key = append(o.key, uint64(counts[uintptr(c.Pointers[0])][0]))
		} else if !o.addCounterLoads(i, c, counts) {
			o.counterLoads, o.key = o.counterLoads[:0], append(o.key, MaxCalls)
			return false
		}
	}
	for _, l := range o.counterLoads {
		o.key = append(o.key, uint64(l.call), uint64(l.word), uint64(l.counts[0]))
	}
	o.key = append(o.key, uint64(len(o.counterLoads)))
	return true
}

// addCounterLoads fails if call i does anything with an int that is counted but load it whole.
func (o *outline) addCounterLoads(i int, c *Call, counts map[uintptr][]int) bool {
	for j := range c.Pointers {
		m := c.Pointee(j)
		from, end := uintptr(m.At), uintptr(m.At)+uintptr(m.Size)
		for at := from &^ (counterBytes - 1); at < end; at += counterBytes {
			if counts[at] == nil {
				continue
			}
			if c.Kernel == nil || m.Write || at < from || at+counterBytes > end {
				return false
			}
			offset := c.Kernel.Pointers[j].Offset + int(at-from)
			if offset%counterBytes != 0 {
				return false
			}
			o.counterLoads = append(o.counterLoads, counterLoad{i, j, offset / counterBytes, counts[at]})
		}
	}
	return true
}

// addCounters gives each link the counters that it loads, and marks those that are Foreseen.
func (p *Plan) addCounters(o *outline) {
	for _, load := range o.counterLoads {
		l := &p.Links[load.call]
		l.counters = append(l.counters, load)
	}
	for i := range p.Links {
		l, fed := &p.Links[i], len(o.feeders) > 0 && o.feeders[i] >= 0
		if l.LoadsCounter() && l.Facts.Dynamic && l.Facts.kernel.InOrder == nil && (!fed || !l.subscriptsReadOtherLoads()) {
			l.Foreseen, p.foresees = true, true
		}
	}
}

// LoadsCounter reports whether the call's scalars change from step to step of a batch.
func (l *Link) LoadsCounter() bool { return len(l.counters) > 0 }

// JudgedAtStart reports whether the call is a kernel whose footprint is unknown until the host loads a *T.
func (l *Link) JudgedAtStart() bool { return l.Facts != nil && l.Facts.Dynamic && !l.Foreseen }

// needsEachCount reports whether the call loads a counter, and yet cannot share a batch with its next step.
func (l *Link) needsEachCount() bool {
	return l.LoadsCounter() && (l.JudgedAtStart() || l.Facts.kernel.InOrder != nil)
}

func (l *Link) subscriptsReadOtherLoads() bool {
	mask := slices.Clone(l.Facts.Mask)
	for _, c := range l.counters {
		mask[c.word] = 0
	}
	return readsPointers(l.Facts.kernel, mask)
}

// AppendScalars appends the scalars that the call has some steps into a batch. They were loaded
// when the chain was at call from.
func (o *Op) AppendScalars(to []uint64, from, step int) []uint64 {
	first := len(to)
	to = append(to, o.Loaded...)
	for _, c := range o.counters {
		made, _ := slices.BinarySearch(c.counts, from)
		due, _ := slices.BinarySearch(c.counts, o.Index)
		to[first+c.word] += uint64(step*len(c.counts) + due - made)
	}
	return to
}

// Foresee judges the calls whose subscripts read counters, from one call up to the next function, for
// some steps. It returns how many of the steps are sound, and why the next is not.
func (b *Binding) Foresee(from, steps int) (sound int, err error) {
	if !b.foresees || b.Aliased { // each call is then judged as it starts
		return steps, nil
	}
	for i := from; i < len(b.Ops) && b.Ops[i].Func == nil; i++ {
		if o := &b.Ops[i]; o.Foreseen && o.Points > 0 {
			if n, why := b.foresee(o, from, steps); why != nil {
				steps, err = n, why
			}
		}
	}
	return steps, err
}

func (b *Binding) foresee(o *Op, from, steps int) (sound int, err error) {
	o.load()
	future := &b.future
	future.Call, future.Link = o.Call, o.Link
	defer func() { future.Call = nil }()
	for step := range steps {
		future.Loaded = o.AppendScalars(future.Loaded[:0], from, step)
		if err := future.judge(&b.shapes); err != nil {
			for _, c := range o.counters {
				err = fmt.Errorf("with the count in %s at %d: %w", o.Kernel.Pointers[c.pointer].Name, int(future.Loaded[c.word]), err)
			}
			return step, err
		}
	}
	return steps, nil
}

// footprintAtAnyCount bounds what a call touches whatever its *T parameters hold. Tiles and splits
// that are made for it serve every step.
func (o *Op) footprintAtAnyCount() *Footprint {
	f := &Footprint{Fills: make([]bool, len(o.Arrays))}
	for _, a := range o.Arrays {
		f.Shapes = append(f.Shapes, a.Shape)
	}
	var accesses []abi.Access
	for _, a := range o.Kernel.Accesses {
		if o.Kernel.Arrays[a.Array].Bins {
			continue
		}
		a.Index = slices.Clone(a.Index)
		for axis, x := range a.Index {
			a.Index[axis] = withUnknownLoads(o.Kernel, x)
			a.Unchecked = a.Unchecked && a.Index[axis] == x
		}
		accesses = append(accesses, a)
	}
	f.Accesses = footprint.Evaluate(&abi.Kernel{Accesses: accesses}, o.Box, f.Shapes, o.Loaded)
	return f
}

// withUnknownLoads returns x itself if it reads no *T.
func withUnknownLoads(k *abi.Kernel, x *abi.Expr) *abi.Expr {
	if x == nil {
		return nil
	}
	if x.Op == abi.Scalar && k.IsLoaded(x.N) {
		return &abi.Expr{Op: abi.Unknown}
	}
	changed := *x
	if changed.X, changed.Y = withUnknownLoads(k, x.X), withUnknownLoads(k, x.Y); changed == *x {
		return x
	}
	return &changed
}
