package launch

import (
	"fmt"
	"math"
	"math/bits"

	"github.com/troika/troika/device"
	"github.com/troika/troika/internal/runtime/footprint"
)

const (
	warp           = 32
	defaultThreads = 256
	maxThreads     = 1024
)

// grid cuts a box into the tiles of c/tiles.c. Blocks and tiles are numbered
// along one axis and take their shape from arguments, so no box meets a limit
// on a grid's y or z, and a driver that compiles for each block size sees few.
type grid struct {
	rank           int
	threads, items int
	tiles          int
	skew           int               // idle threads before each row, which align the rest
	count          footprint.PerAxis // points along each axis
	shift          footprint.PerAxis // log2 of a tile's threads along it
	along          footprint.PerAxis // tiles along it
}

// threads returns the size of a block, a power of two up to limit.
func (c Config) threads(limit int) int {
	if c.BlockX <= 0 {
		return min(defaultThreads, limit)
	}
	wanted := min(c.BlockX, limit) * min(max(c.BlockY, 1), limit)
	return floorPow2(min(max(wanted, warp), limit))
}

func newGrid(j *Job, info device.Info, limit, unroll int) (grid, error) {
	rank, last := j.Kernel.Rank, j.Kernel.Rank-1
	g := grid{rank: rank, threads: j.Config.threads(limit), items: min(j.Config.Items, 1<<20)}
	points := 1.0
	for axis := range rank {
		g.count[axis] = j.Hi[axis] - j.Lo[axis]
		points *= float64(g.count[axis])
	}
	if j.Checker != 0 {
		g.count[last] = ceilDiv(g.count[last], 2)
	} else if rank > 1 && g.count[last] >= 4*warp {
		g.skew = j.Lo[last] & (warp - 1)
	}
	if g.items <= 0 {
		// A small box needs all its threads to fill the device.
		g.items = 1
		if points >= float64(maxThreads*info.Units*unroll) {
			g.items = unroll
		}
	}
	// Some devices count a launch's threads in 32 bits.
	for ; ; g.items *= 2 {
		g.items = min(g.items, g.count[0])
		tiles := g.shape(j.Config)
		fewest := g.items == g.count[0] // a thread already spans the first axis
		if tiles*float64(g.threads) <= math.MaxInt32 || (fewest && tiles <= math.MaxInt32) {
			g.tiles = int(tiles)
			return g, nil
		}
		if fewest || g.items > 1<<30 {
			return grid{}, fmt.Errorf("kernel %s: a box of %g points is too large for %s", j.Kernel.Name, points, info.ID())
		}
	}
}

// shape shares a block's threads among the axes and returns the number of tiles.
// No axis gets threads that it has no points for while another could use them.
func (g *grid) shape(c Config) float64 {
	last := g.rank - 1
	work := g.count
	work[0] = ceilDiv(work[0], g.items)
	work[last] += g.skew
	if g.rank == 1 {
		work[0] = ceilDiv(work[0], warp) * warp
	}

	g.shift = footprint.PerAxis{}
	left := ceilLog2(g.threads)
	give := func(axis, most int) {
		n := min(left, most, ceilLog2(work[axis])-g.shift[axis])
		g.shift[axis] += n
		left -= n
	}
	width := c.BlockX
	if width <= 0 {
		width = defaultWidth(g.rank, work[last])
	}
	give(last, bits.Len(uint(width))-1)
	for axis := last - 1; axis >= 0; axis-- {
		give(axis, left)
	}
	give(last, left)
	g.shift[0] += left

	tiles := 1.0
	for axis := range g.rank {
		g.along[axis] = ceilDiv(work[axis], 1<<g.shift[axis])
		tiles *= float64(g.along[axis])
	}
	return tiles
}

// defaultWidth is the widest tile that leaves few threads idle at a row's end.
// From rank 3 it is narrower, so that a tile holds several rows of a plane.
func defaultWidth(rank, row int) int {
	width := 128
	if rank >= 3 {
		width = 64
	}
	for width > warp && ceilDiv(row, width)*width-row > row/16 {
		width /= 2
	}
	return width
}

func (g *grid) appendTo(a args) args {
	a = a.i64(g.items, g.tiles, g.skew).i64(g.count[:g.rank]...).i64(g.shift[:g.rank]...)
	for _, by := range g.along[:g.rank] {
		magic, shift := reciprocal(by)
		a = a.i32(by, magic, shift, 0)
	}
	return a
}

// reciprocal returns a 32-bit magic such that n*magic>>shift is n/d for every n
// below 2^31.
func reciprocal(d int) (magic, shift int) {
	shift = 31 + ceilLog2(d)
	return ceilDiv(1<<shift, d), shift
}

// ceilDiv divides a number that is not negative, rounding up.
func ceilDiv(a, b int) int { return a/b + min(a%b, 1) }

func ceilLog2(n int) int { return bits.Len(uint(n - 1)) }

func floorPow2(n int) int { return 1 << (bits.Len(uint(n)) - 1) }
