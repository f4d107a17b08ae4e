package launch

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"

	"github.com/troika/troika/abi"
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
	Wide                 bool // masks need 64 bits
	Spill, Saves         bool
	Buffers              []string // their C types
	Values               []valueSpec
	Stages               []stageSpec
}

// valueSpec is a delayLine, as an array of Cells registers whose first hold age 0.
type valueSpec struct {
	N, Buffer      int
	Type           string
	Bit            int // in a mask, of the thread's first row
	Lag            int
	Margin         margin
	Input, Stored  bool
	PartlyDead     bool // it is stored only outside its dead rows
	Read           bool // by some stage
	Borders, Halos bool // its snapshot

	Cells   int
	Ageing  []move // from cell to cell, oldest first
	Publish []move // from cells to shared memory, counted from the thread's place there
	Receive []move // and back
	Pad     int
}

type move struct{ To, From int }

type stageSpec struct {
	Unit     int
	Checker  int
	Out      []int // its values
	Receives []int // the values that it is the first to read
	Points   []pointSpec
}

// pointSpec is one call of the point function, for a row of the thread.
type pointSpec struct{ In, Out []windowCell }

// windowCell pairs an element of an array's window with a cell of a value.
type windowCell struct {
	Array       int
	At          []int
	Value, Cell int
}

// key holds all that newFusedSpec draws on, and is much quicker to make.
func (f *fusion) key(spill bool) string {
	key := args(fmt.Appendln(nil, f.width, f.height, f.items, spill, len(f.units), len(f.values)))
	for _, u := range f.units {
		key = fmt.Appendf(key, "%p", u.job.Kernel)
	}
	for n, v := range f.values {
		key = key.i32(v.buffer, int(f.snapshots[n])).flags(v.stored(), v.need.empty(), v.dead.Len() > 0)
	}
	for _, s := range f.stages {
		key = key.i32(s.unit, s.job.Checker).i32(s.in...).i32(s.out...)
		for _, u := range s.uses {
			key = key.flags(u.dynamic).i32(len(u.reads))
			for _, d := range u.reads {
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

func newFusedSpec(f *fusion, spill bool) *fusedSpec {
	spec := &fusedSpec{
		Rank: f.rank, Width: f.width, Height: f.height, Items: f.items,
		Threads: f.threads(), Resident: f.resident(),
		Margin: f.margin, Drain: f.drain,
		Wide:  len(f.values)*f.items > 32,
		Spill: spill, Saves: f.savesHalos(),
	}
	for n := range f.units {
		spec.Units = append(spec.Units, f.windowedUnit(n))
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
	for _, s := range f.stages {
		stage := f.stageSpec(s, spec.Units[s.unit], cells)
		for _, v := range s.in {
			if v >= 0 && !received[v] {
				received[v], stage.Receives = true, append(stage.Receives, v)
			}
		}
		spec.Stages = append(spec.Stages, stage)
	}
	return spec
}

var loop = regexp.MustCompile(`\b(for|while)\b`)

// maxChoices is the largest window that is searched rather than indexed.
const maxChoices = 27

// windowedUnit gives each streamed array of a unit a window that all its stages fit.
func (f *fusion) windowedUnit(n int) unit {
	k := f.units[n].job.Kernel
	u := newUnit(fmt.Sprintf("k%d", n), k)
	u.Windowed, u.Speculable = true, !loop.MatchString(u.Functions)
	for a, streamed := range f.units[n].streamed {
		if !streamed {
			u.Speculable = u.Speculable && !slices.ContainsFunc(k.Accesses, func(x abi.Access) bool { return x.Array == a })
			continue
		}
		var reads []offset
		ranged, written := false, false
		for _, s := range f.stages {
			if s.unit == n {
				reads = append(reads, s.uses[a].reads...)
				ranged, written = ranged || s.uses[a].dynamic, written || s.uses[a].write
			}
		}
		slices.SortFunc(reads, compareOffsets)
		reads = slices.Compact(reads)

		array := &u.Arrays[a]
		for axis := range f.rank {
			w := span{0, 1}
			for _, d := range reads {
				w = span{min(w.Lo, d[planar(f.rank, axis)]), max(w.Hi, d[planar(f.rank, axis)]+1)}
			}
			array.Window = append(array.Window, w)
		}
		if ranged && !written && len(reads) <= maxChoices {
			for _, d := range reads {
				array.Choices = append(array.Choices, array.place(d))
			}
		}
		u.Speculable = u.Speculable && (!ranged || array.Choices != nil)
	}
	return u
}

// place returns the subscripts of an offset in the array's window.
func (a *unitArray) place(d offset) []int {
	at := make([]int, a.Rank)
	for axis := range at {
		at[axis] = d[planar(a.Rank, axis)] - a.Window[axis].Lo
	}
	return at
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
		N: n, Buffer: value.buffer, Bit: n * f.items, Lag: l.lag, Margin: l.margin, Pad: l.pad,
		Input: value.input(), Stored: value.stored(), Read: !value.need.empty(),
		PartlyDead: value.dead.Len() > 0,
		Borders:    f.snapshots[n] == borderSnapshot, Halos: f.snapshots[n] == haloSnapshot,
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

func (f *fusion) stageSpec(s stage, u unit, cells []map[aged]int) stageSpec {
	out := stageSpec{Unit: s.unit, Checker: s.job.Checker, Points: make([]pointSpec, f.items)}
	out.Out = slices.DeleteFunc(slices.Clone(s.out), func(v int) bool { return v < 0 })
	lag := f.lines[out.Out[0]].lag
	for y := range out.Points {
		p := &out.Points[y]
		for a := range s.uses {
			if v := s.in[a]; v >= 0 {
				for _, d := range s.uses[a].reads {
					at := aged{column{y + d[1], d[2]}, lag - f.lines[v].lag - d[0]}
					p.In = append(p.In, windowCell{a, u.Arrays[a].place(d), v, cells[v][at]})
				}
			}
			if v := s.out[a]; v >= 0 {
				p.Out = append(p.Out, windowCell{a, u.Arrays[a].place(offset{}), v, y})
			}
		}
	}
	return out
}
