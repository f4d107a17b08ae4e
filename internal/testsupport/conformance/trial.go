package conformance

import (
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"

	"github.com/troika/troika/hybrid"
)

// margin is the distance from the usual box to the edges of the grid.
const margin = 2

// trial is one set of arguments for a kernel, and what Go makes of them.
type trial struct {
	number       int
	grid, lo, hi []int
	colour       int  // -1 for every point
	tight        bool // the box is within the margin, so many lines may fault
	args         []argument
	steps        int
	swap         []int // two of args, or none

	results []reflect.Value
	racy    bool            // the order of the points matters
	panics  map[string]bool // by "file.go:line"
}

// argument has the oracle's types.
type argument struct {
	name          string
	shape         []int         // nil unless it is an array
	before, after reflect.Value // a flat slice, or else an addressable value and nothing
}

func (tr *trial) String() string {
	return fmt.Sprintf("trial %d: grid %v, box %v to %v, colour %d, %d steps, swap %v", tr.number, tr.grid, tr.lo, tr.hi, tr.colour, tr.steps, tr.swap)
}

func newTrial(c Case, oracle reflect.Value, number int) *trial {
	r := values{rand.New(rand.NewPCG(uint64(crc32.ChecksumIEEE([]byte(c.Name))), uint64(number))), []float64{0.3, 0, 0.02}[number%3]}
	tr := &trial{number: number, colour: -1, steps: 1, tight: number%5 == 4, panics: map[string]bool{}}
	for axis := range c.Rank {
		n := []int{0, 0, 9, 3, 0}[c.Rank] + 2*margin + 1 + r.IntN(5)
		if axis == c.Rank-1 {
			n = 2*margin + 1 + r.IntN(150)
			if c.Rank == 1 && number%4 < 2 { // several leaves of a sum
				n += 2100
			}
		}
		lo, hi := margin, n-margin
		if tr.tight {
			lo, hi = r.IntN(margin+1), n-r.IntN(margin+1)
		} else if r.IntN(3) == 0 {
			lo += r.IntN((hi-lo)/3 + 1)
			hi -= r.IntN((hi-lo)/3 + 1)
		}
		tr.grid, tr.lo, tr.hi = append(tr.grid, n), append(tr.lo, lo), append(tr.hi, hi)
	}
	if number%4 == 3 || strings.Contains(c.Params, " sweep") {
		tr.colour = r.IntN(2)
	}
	for i, name := range strings.Fields(c.Params)[c.Rank:] {
		tr.args = append(tr.args, tr.argument(r, name, oracle.Type().In(c.Rank+i)))
	}
	if c.shares() {
		tr.racy = tr.orderMatters(c, oracle)
	} else if number%3 == 1 {
		tr.steps, tr.swap = 2+r.IntN(3), tr.pair(r)
	}
	for range tr.steps {
		if tr.consult(c, oracle, slices.All); tr.swap != nil {
			a, b := &tr.args[tr.swap[0]], &tr.args[tr.swap[1]]
			a.after, b.after = b.after, a.after
		}
	}
	return tr
}

// pair returns two arrays that can be swapped, if there are any.
func (tr *trial) pair(r values) []int {
	for _, i := range r.Perm(len(tr.args)) {
		for j, b := range tr.args[:i] {
			if a := tr.args[i]; a.shape != nil && slices.Equal(a.shape, b.shape) && a.before.Type() == b.before.Type() {
				return []int{i, j}
			}
		}
	}
	return nil
}

// orderMatters runs the points both ways, on copies of the arrays.
func (tr *trial) orderMatters(c Case, oracle reflect.Value) bool {
	run := func(order order) []argument {
		scratch := *tr
		scratch.args, scratch.panics = slices.Clone(tr.args), map[string]bool{}
		for i, a := range tr.args {
			if a.shape != nil {
				scratch.args[i].after = clone(a.before)
			}
		}
		scratch.consult(c, oracle, order)
		return scratch.args
	}
	return !slices.EqualFunc(run(slices.All), run(slices.Backward), func(a, b argument) bool { return a.shape == nil || differ(a.after, b.after) == "" })
}

func clone(slice reflect.Value) reflect.Value {
	return reflect.AppendSlice(reflect.Zero(slice.Type()), slice)
}

// argument follows the rules in the package's comment.
func (tr *trial) argument(r values, name string, t reflect.Type) argument {
	a, rank := argument{name: name}, 0
	for ; t.Kind() == reflect.Slice; t = t.Elem() {
		rank++
	}
	if rank > 0 {
		a.shape = tr.shape(name, rank)
		a.before = reflect.MakeSlice(reflect.SliceOf(t), product(a.shape), product(a.shape))
		r.fill(a.before)
		a.after = clone(a.before)
		return a
	}
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	a.before = reflect.New(t).Elem()
	switch axis := slices.Index([]string{"nx", "ny", "nz", "nt"}, name); {
	case axis >= 0:
		a.before.SetInt(int64(tr.grid[len(tr.grid)-1-axis]))
	case strings.HasPrefix(name, "step"):
		a.before.SetInt(r.Int64N(2*margin+1) - margin)
	case name == "slack":
		a.before.SetInt([]int64{8, 8, 0}[tr.number%3])
	default:
		r.fill(a.before)
	}
	return a
}

func (tr *trial) shape(name string, rank int) []int {
	shape := slices.Clone(tr.grid)
	switch {
	case strings.HasPrefix(name, "wide"):
		for axis := range shape {
			shape[axis] = 2*shape[axis] + 2
		}
	case strings.HasPrefix(name, "flat"):
		shape = []int{product(shape)}
	case strings.HasPrefix(name, "planes"):
		shape = slices.Insert(shape, 0, 3)
	case strings.HasPrefix(name, "lut"), strings.HasPrefix(name, "bins"):
		shape = slices.Repeat([]int{16}, rank)
	}
	return append(shape, 5, 5, 5, 5)[:rank]
}

func product(lengths []int) int {
	n := 1
	for _, length := range lengths {
		n *= length
	}
	return n
}

func (tr *trial) box() any {
	lo, hi := tr.lo, tr.hi
	switch len(lo) {
	case 1:
		return coloured(hybrid.Range1(lo[0], hi[0]), tr.colour)
	case 2:
		return coloured(hybrid.Range2(lo[0], hi[0], lo[1], hi[1]), tr.colour)
	case 3:
		return coloured(hybrid.Range3(lo[0], hi[0], lo[1], hi[1], lo[2], hi[2]), tr.colour)
	}
	return coloured(hybrid.Range4(lo[0], hi[0], lo[1], hi[1], lo[2], hi[2], lo[3], hi[3]), tr.colour)
}

func coloured[B interface{ Checker(int) B }](box B, colour int) B {
	if colour < 0 {
		return box
	}
	return box.Checker(colour)
}
