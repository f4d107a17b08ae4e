package launch

import (
	"cmp"
	"math"
	"slices"

	"github.com/troika/troika/device"
)

// A fused block holds a tile of one plane and walks along the first axis. Each
// stage trails the values that it reads by a few planes, so only those planes
// are alive: a thread keeps its own columns in registers, and gets its
// neighbours' through one plane of shared memory for each value. Tiles overlap
// by the halo of all stages together, so blocks never wait for each other.

// pipeline is the timing and storage of a group's values within a block.
type pipeline struct {
	*group
	width, height int // of a tile
	items         int // rows of the tile that a thread owns
	lines         []delayLine
	timings       []timing // for each stage

	margin    margin // of the core, where a block's results count
	drain     int    // turns from loading a plane to its last store
	registers int    // a thread's, roughly
	shared    int    // bytes
}

// margin is how far inside each face of a block a value becomes valid.
type margin [3][2]int

func (m *margin) cover(n margin, reach offset) {
	for a := range m {
		m[a] = [2]int{max(m[a][0], n[a][0]-reach[a], n[a][0]), max(m[a][1], n[a][1]+reach[a], n[a][1])}
	}
}

// timing is when and where a stage's values are made. At each turn that is in the plane
// lag behind the inputs.
type timing struct {
	lag    int
	margin margin
}

// delayLine is the recent past of one value, which grows one older at each turn.
type delayLine struct {
	timing
	columns map[column]int // the greatest age at which each is read
	publish int            // the age at which neighbours' columns arrive; 0 if none do
	pad     int            // cells of shared memory on each side of the tile
}

// column is a place in the plane, counted from a thread's first cell.
type column struct{ y, x int }

func (p *pipeline) owns(c column) bool { return c.x == 0 && c.y >= 0 && c.y < p.items }

func (p *pipeline) threads() int { return p.width * p.height / p.items }

// core returns the size of a tile's core along axis 1 or 2.
func (p *pipeline) core(axis int) int {
	return [...]int{1: p.height, 2: p.width}[axis] - p.margin[axis][0] - p.margin[axis][1]
}

func newPipeline(g *group, width, height, items int) *pipeline {
	p := &pipeline{group: g, width: width, height: height, items: items, lines: make([]delayLine, len(g.values))}
	for v := range p.lines {
		p.lines[v].columns = map[column]int{}
		for y := range items {
			p.lines[v].columns[column{y, 0}] = 0
		}
	}
	for i := range g.stages {
		p.schedule(&g.stages[i])
	}

	p.registers = baseRegisters
	fresh := make([]int, len(g.stages)) // registers of the values that take none until they are made
	for v := range p.lines {
		l, size := &p.lines[v], g.buffers[g.values[v].buffer].elem.ElemSize
		cells := 0
		if g.values[v].input() {
			cells = items // on their way from memory
		}
		if value := &g.values[v]; !value.input() && value.load.empty() {
			cells, fresh[value.stage] = -items, fresh[value.stage]+items*ceilDiv(size, 4)
		}
		for c, oldest := range l.columns {
			if p.owns(c) {
				cells += oldest + 1
			} else {
				cells += oldest - l.publish // the newest is used at once
				l.pad = max(l.pad, max(c.x, -c.x)+width*max(-c.y, c.y-items+1, 0))
			}
		}
		p.registers += cells * ceilDiv(size, 4)
		if l.publish > 0 {
			p.shared += ceilDiv((width*height+2*l.pad)*size, 8) * 8
		}
	}
	p.registers += slices.Max(fresh)
	if k := g.reduction(); k != nil {
		p.registers += 2 * len(k.Results)
		p.shared += 8 * len(k.Results) * p.threads()
	}
	return p
}

// tap is the offsets at which a stage reads a value.
type tap struct {
	value int
	reads []offset
}

func (g *group) taps(s *stage) (taps []tap) {
	for i, u := range s.uses {
		if v := s.in[i]; v >= 0 {
			taps = append(taps, tap{v, u.reads})
		}
		if v := s.out[i]; v >= 0 && g.values[v].under >= 0 {
			taps = append(taps, tap{g.values[v].under, []offset{{}}})
		}
	}
	return taps
}

// schedule times a stage, and lengthens the delay lines that it reads.
func (p *pipeline) schedule(s *stage) {
	var t timing
	taps := p.taps(s)
	for _, tap := range taps {
		l := &p.lines[tap.value]
		for _, d := range tap.reads {
			wait := 0
			if d[1] != 0 || d[2] != 0 {
				wait = 1 // for a barrier
			}
			t.lag = max(t.lag, l.lag+max(d[0]+wait, 0))
			t.margin.cover(l.margin, d)
		}
	}
	for _, tap := range taps {
		l := &p.lines[tap.value]
		for _, d := range tap.reads {
			for y := range p.items {
				c, age := column{y + d[1], d[2]}, t.lag-l.lag-d[0]
				l.columns[c] = max(l.columns[c], age)
				if !p.owns(c) {
					l.publish = min(cmp.Or(l.publish, age), age)
				}
			}
		}
		for y := range p.items {
			l.columns[column{y, 0}] = max(l.columns[column{y, 0}], l.publish)
		}
	}
	for _, v := range s.out {
		if v >= 0 {
			p.lines[v].timing = t
		}
	}
	p.timings = append(p.timings, t)
	p.margin.cover(t.margin, offset{})
	p.drain = max(p.drain, t.lag)
}

// The first three describe a multiprocessor of an NVIDIA GPU, and are fair for others.
const (
	registerFile       = 1 << 16 // of 32 bits
	maxResidentThreads = 2048
	maxResident        = 16 // blocks

	baseRegisters, maxRegisters = 40, 224 // of a thread: apart from its values, and in all
	mostRegisters               = 256     // that a thread can have
	costPerRegister             = 3       // in the units of abi.Kernel.Cost
	minEfficiency               = 0.35
	maxWaves                    = 8 // times that a launch's blocks fill the device
)

// resident is how many blocks the compiler is asked to fit on a multiprocessor.
func (p *pipeline) resident() int {
	temporaries := 0 // of the heaviest point function, beyond those of a light one
	for _, j := range p.jobs {
		temporaries = max(temporaries, (j.Kernel.Cost-lightCost)/costPerRegister)
	}
	registers := min(p.registers+temporaries, max(p.registers, registerFile/p.threads()/8*8), mostRegisters)
	return min(registerFile/(p.threads()*ceilDiv(registers, 8)*8), maxResidentThreads/p.threads(), maxResident)
}

// efficiency is the part of a tile that is core.
func (p *pipeline) efficiency() float64 {
	return float64(max(p.core(1), 0)*max(p.core(2), 0)) / float64(p.width*p.height)
}

// fitPipeline returns a group's pipeline with a tile of about so many cells, or nil if
// the device has no room for one that pays.
func fitPipeline(g *group, info device.Info, cells int) *pipeline {
	type tile struct{ width, height, items int }
	var tiles []tile
	if g.rank == 2 {
		for width := floorPow2(min(max(cmp.Or(cells, 256), 64), 1024)); width >= 64; width /= 2 {
			tiles = append(tiles, tile{width, 1, 1})
		}
	} else {
		tiles = []tile{{64, 32, 4}, {64, 24, 4}, {32, 32, 4}, {32, 32, 2}, {32, 16, 2}, {32, 16, 1}}
		tiles = slices.DeleteFunc(tiles, func(t tile) bool { return t.width*t.height > max(cmp.Or(cells, 1024), 512) })
	}
	for _, t := range tiles {
		p := newPipeline(g, t.width, t.height, t.items)
		fitsDevice := p.threads() <= info.MaxBlock && p.shared <= info.Shared && p.resident() > 0
		fitsThread := p.registers <= maxRegisters && len(g.zones)*p.items <= 64 // the bits of a tk_mask
		// A block goes less than one turn past either end of a ring.
		fitsRing := g.ring[0].Len() == 0 || p.margin[0][0]+p.drain < g.ring[0].Len()
		if fitsDevice && fitsThread && fitsRing && p.efficiency() >= minEfficiency {
			return p
		}
	}
	return nil
}

// tiles returns how many tiles cover the group along axis 1 or 2.
func (p *pipeline) tiles(axis int) int { return ceilDiv(p.hull[axis].Len(), p.core(axis)) }

// chunk returns how many planes a block should produce, at least fewest. Long
// chunks spend less on filling the pipeline, and short ones fill the device.
func (p *pipeline) chunk(units, fewest int) int {
	planes, tiles := p.hull[0].Len(), p.tiles(1)*p.tiles(2)
	slots := max(units, 1) * p.resident()
	best, least := planes, math.MaxInt
	for waves := 1; waves <= maxWaves; waves++ {
		chunk := min(max(ceilDiv(planes, max(waves*slots/tiles, 1)), fewest), planes)
		cost := ceilDiv(ceilDiv(planes, chunk)*tiles, slots) * (chunk + p.margin[0][0] + p.drain + 1)
		if cost < least {
			best, least = chunk, cost
		}
	}
	return best
}
