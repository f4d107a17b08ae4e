package launch

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
)

// fusedSpec is what c/fused.c makes a program of. It holds nothing that depends
// on the size of a box or on where arrays lie.
type fusedSpec struct {
	Units                []unit
	Rank                 int
	Width, Height, Items int
	Threads, Resident    int
	Margin               margin
	Drain                int
	Reach                int
	Ring                 [3]bool
	Wide                 bool // masks need 64 bits
	Spill, Saves         bool
	Buffers              []string // their C types
	Zones                []zoneSpec
	Values               []valueSpec
	Stages               []stageSpec
	Reduction            *reductionSpec // of the last stage, or nil
}

// reductionSpec is what the template "values" takes.
type reductionSpec struct {
	Results []result
	Ordered bool // never
}

// zoneSpec is a zone and its timing.
type zoneSpec struct {
	N                     int
	Bit                   int // in a mask, of the thread's first row
	Lag                   int
	Margin                margin
	Input, Loaded, Stored bool
	PartlyDead            bool // it is stored only outside its dead rows
	Covers                []zoneSpec
}

// valueSpec is a delayLine, as an array of Cells registers whose first hold age 0.
type valueSpec struct {
	N, Buffer, Component int
	Type                 string
	Zone                 zoneSpec
	Inherits             bool // outside its box it is another value
	Borders, Halos       bool // its snapshot

	Cells   int
	Ageing  []move // from cell to cell, oldest first
	Publish []move // from cells to shared memory, counted from the thread's place there
	Receive []move // and back
	Pad     int
}

type move struct{ To, From int }

type stageSpec struct {
	Unit           int
	Checker        int
	Zone           zoneSpec
	Reduces, Moves bool
	Indices        []indexSpec
	Receives       []int // the values that it is the first to read
	Points         []pointSpec
}

// indexSpec says that a loop index is the position along an axis, less Shift.
type indexSpec struct{ Axis, Shift int }

// pointSpec is one call of the point function, for a row of the thread.
type pointSpec struct {
	Inherit, Move []inheritance // outside the stage's box, and inside
	In, Out       []windowCell
}

// inheritance gives the thread's row of a value the contents of a cell of an earlier one.
type inheritance struct{ Value, From, Cell int }

// windowCell pairs an element of an array's window with a cell of a value.
type windowCell struct {
	Array       int
	At          []int
	Value, Cell int
}

// newKey holds all that newFusedSpec draws on, and is much quicker to make.
func (f *fusion) newKey() string {
	key := args(nil).i32(f.rank, f.width, f.height, f.items, len(f.units), len(f.zones), len(f.values))
	for _, u := range f.units {
		key = args(fmt.Appendf(key, "%p", f.jobs[u.job].Kernel)).flags(u.streamed...)
	}
	for _, z := range f.zones {
		key = key.i32(z.stage, len(z.covers)).i32(z.covers...).flags(z.stored, z.load.empty(), z.dead.Len() > 0)
	}
	for n, v := range f.values {
		key = key.i32(v.buffer, v.component, v.zone, v.under, int(f.snapshots[n]))
	}
	for _, s := range f.stages {
		key = key.i32(s.unit, s.zone, f.jobs[s.job].Checker, len(s.uses)).i32(s.in...).i32(s.out...).flags(s.moves)
		for _, index := range s.indices() {
			key = key.i32(index.Axis, index.Shift)
		}
		for _, u := range s.uses {
			key = key.flags(u.dynamic, u.period[0] != 0, u.period[1] != 0, u.period[2] != 0)
			key = key.i32(u.array, u.component, len(u.reads), len(u.writes))
			for _, d := range slices.Concat(u.reads, u.writes) {
				key = key.i32(d[:]...)
			}
		}
	}
	return string(key)
}

func (a args) flags(values ...bool) args {
	for _, v := range values {
		a = strconv.AppendBool(a, v)
	}
	return a
}

func newFusedSpec(f *fusion, spill, narrow bool) *fusedSpec {
	spec := &fusedSpec{
		Rank: f.rank, Width: f.width, Height: f.height, Items: f.items,
		Threads: f.threads(), Resident: f.resident(),
		Margin: f.margin, Drain: f.drain, Reach: maxReach,
		Wide:  len(f.zones)*f.items > 32,
		Spill: spill, Saves: f.savesHalos(),
	}
	for axis, ring := range f.ring {
		spec.Ring[axis] = ring.Len() > 0
	}
	if k := f.reduction(); k != nil {
		spec.Reduction = &reductionSpec{Results: resultsOf(k)}
	}
	for n := range f.zones {
		z := f.zoneSpec(n)
		for _, s := range f.zones[n].covers {
			z.Covers = append(z.Covers, f.zoneSpec(f.stages[s].zone))
		}
		spec.Zones = append(spec.Zones, z)
	}
	for n := range f.units {
		spec.Units = append(spec.Units, f.windowedUnit(n, narrow))
	}
	for _, b := range f.buffers {
		spec.Buffers = append(spec.Buffers, spec.Units[b.unit].Arrays[b.array].Type)
	}
	cells := make([]map[aged]int, len(f.values))
	for n := range f.values {
		var v valueSpec
		v, cells[n] = f.valueSpec(n)
		v.Type = spec.Buffers[v.Buffer]
		spec.Values = append(spec.Values, v)
	}
	received := make([]bool, len(f.values))
	for n, s := range f.stages {
		stage := f.stageSpec(n, spec.Units[s.unit], cells)
		for _, v := range s.in {
			if v >= 0 && !received[v] {
				received[v], stage.Receives = true, append(stage.Receives, v)
			}
		}
		spec.Stages = append(spec.Stages, stage)
	}
	return spec
}

func (f *fusion) zoneSpec(n int) zoneSpec {
	z := &f.zones[n]
	var t timing
	if !z.input() {
		t = f.timings[z.stage]
	}
	return zoneSpec{
		N: n, Bit: n * f.items, Lag: t.lag, Margin: t.margin,
		Input: z.input(), Loaded: !z.load.empty(), Stored: z.stored, PartlyDead: z.dead.Len() > 0,
	}
}

// aged is a column at one age.
type aged struct {
	column
	age int
}

// valueSpec also returns the number of each of the value's cells.
func (f *fusion) valueSpec(n int) (valueSpec, map[aged]int) {
	l, value := &f.lines[n], &f.values[n]
	v := valueSpec{
		N: n, Buffer: value.buffer, Component: value.component, Pad: l.pad,
		Zone: f.zoneSpec(value.zone), Inherits: value.under >= 0,
		Borders: f.snapshots[n] == borderSnapshot, Halos: f.snapshots[n] == haloSnapshot,
	}
	cells := map[aged]int{}
	cell := func(c column, age int) int {
		if _, ok := cells[aged{c, age}]; !ok {
			cells[aged{c, age}] = len(cells)
		}
		return cells[aged{c, age}]
	}
	for y := range f.items {
		cell(column{y, 0}, 0)
	}
	for _, c := range slices.SortedFunc(maps.Keys(l.columns), func(a, b column) int { return cmp.Or(a.y-b.y, a.x-b.x) }) {
		youngest, place := 0, c.y*f.width+c.x
		if !f.owns(c) {
			youngest = l.publish
			v.Receive = append(v.Receive, move{cell(c, youngest), place})
		} else if l.publish > 0 {
			v.Publish = append(v.Publish, move{place, cell(c, l.publish)})
		}
		for age := l.columns[c]; age > youngest; age-- {
			v.Ageing = append(v.Ageing, move{cell(c, age), cell(c, age-1)})
		}
	}
	v.Cells = len(cells)
	return v, cells
}

// indices returns how each loop index follows from a position.
func (at place) indices() (indices []indexSpec) {
	for axis, loop := range at.loop {
		if loop >= 0 {
			indices = append(indices, indexSpec{axis, at.shift[axis]})
		}
	}
	return indices
}

func (f *fusion) stageSpec(n int, u unit, cells []map[aged]int) stageSpec {
	s := &f.stages[n]
	j := &f.jobs[s.job]
	out := stageSpec{
		Unit: s.unit, Checker: j.Checker, Zone: f.zoneSpec(s.zone), Reduces: len(j.Kernel.Results) > 0, Moves: s.moves,
		Indices: s.indices(), Points: make([]pointSpec, f.items),
	}
	for y := range out.Points {
		p := &out.Points[y]
		cell := func(v int, d offset) int {
			return cells[v][aged{column{y + d[1], d[2]}, f.timings[n].lag - f.lines[v].lag - d[0]}]
		}
		for i, use := range s.uses {
			in, v := s.in[i], s.out[i]
			if v >= 0 && f.values[v].under >= 0 {
				p.Inherit = append(p.Inherit, inheritance{v, f.values[v].under, cell(f.values[v].under, offset{})})
			}
			if s.moves {
				p.Move = append(p.Move, inheritance{v, in, cell(in, use.reads[0])})
				continue
			}
			array := &u.Arrays[use.array]
			for _, d := range use.reads {
				p.In = append(p.In, windowCell{use.array, array.element(use.component, d), in, cell(in, d)})
			}
			if v < 0 {
				continue
			}
			var written offset
			if f.values[v].component == inFlight {
				written = use.writes[0]
			}
			p.Out = append(p.Out, windowCell{use.array, array.element(use.component, written), v, y})
		}
	}
	return out
}
