package policy

import (
	"cmp"
	"math"
	"slices"

	"github.com/troika/troika/device/cpu"
	"github.com/troika/troika/internal/runtime/chain"
	"github.com/troika/troika/internal/runtime/footprint"
	"github.com/troika/troika/param"
)

// The values that the constants of tiles may have.
var (
	tileSteps = []int{0, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64}
	tileKiB   = []int{16, 32, 64, 128, 256, 384, 512, 768, 1024, 2048, 4096, 8192, 16384}
	tileRows  = []int{1, 2, 4, 8, 16, 32}
	blockKiB  = []int{0, 16, 24, 32, 48, 64, 128, 256, 512, 1024}
)

const (
	maxPointBytes = 1024 // bounds what a point is taken to touch
	narrowHalo    = 2
	narrowBlock   = 32   // points in a row, which are only a few vectors
	longRows      = 32   // the width of a tile of two axes, over its skew, that is as good as whole rows
	ampleWidth    = 2.75 // of a tile, over its skew
)

// A tileModel works out which tiles suit a chain, from its footprint and the machine's caches.
type tileModel struct {
	near, own, shared int // bytes for each thread, in the first, second and last levels

	deep       bool // a tile may have several steps
	inOwnCache bool // the threads' second levels hold all the arrays
	rank       int
	// The bytes of all the arrays, for the main call's points with one index on the first axis, and on the first two.
	rowBytes, lineBytes int
	halo                int // how far the main call reads along that axis
	skew                int // the most rows by which one step can skew a tile
}

func newTileModel(b *chain.Binding, pointBytes int, class sizeClass) tileModel {
	caches, threads := cpu.DataCaches(), class.cores
	m := tileModel{
		near: caches.L1.Part(threads), own: caches.L2.Part(threads), shared: caches.Shared(threads),
		deep: class.deep, rank: b.Main.Box.Rank, rowBytes: pointBytes * (b.Main.Points / b.Main.Box.Len(0)),
	}
	m.inOwnCache = pointBytes*b.Main.Points <= m.own*threads
	if m.rank > 1 {
		m.lineBytes = m.rowBytes / b.Main.Box.Len(1)
	}
	b.Survey()
	m.halo = haloOf(b.Main)
	for i := range b.Ops {
		if o := &b.Ops[i]; o.Points > 0 {
			m.skew += haloOf(o)
		}
	}
	return m
}

func haloOf(o *chain.Op) (halo int) {
	for _, reach := range o.Place.Reach {
		if read := reach[0].Read; read != footprint.Everywhere {
			halo = max(halo, read.Hi, -read.Lo)
		}
	}
	return halo
}

// steps returns how many a tile starts with. Each saves a trip to memory, until the time is all in
// arithmetic. But each also skews the tile, which must then hold more rows.
func (m tileModel) steps() int {
	most, least := []int{64, 64, 16, 4}[m.rank-1], 2
	if m.rank == 1 {
		return most
	}
	fits := func(steps int) bool { return m.squareTile(steps) <= m.room() }
	if m.rank == 2 { // it is best with long rows and room to spare, unless no step goes to memory
		least = 16
		fits = func(steps int) bool {
			return !m.inOwnCache && min(m.heldRows(steps)*m.rowBytes, longRows*m.squareTile(steps)) <= m.room()/2
		}
	}
	if m.halo > narrowHalo {
		most /= 2
	}
	at := slices.Index(tileSteps, most)
	for tileSteps[at] > least && !fits(tileSteps[at]) {
		at--
	}
	return tileSteps[at]
}

// rows is enough to repay a call, and the rows of halo that each call reads again.
func (m tileModel) rows() int {
	switch {
	case m.rank == 3 && m.halo <= narrowHalo:
		return 4
	case m.rank == 2 && !m.deep: // it has no blocks, and is itself to fit the second level
		return max(nearest(tileRows, m.own/m.rowBytes), 8)
	case m.rank == 2 && m.blockKiB()<<10 < 8*narrowBlock*m.lineBytes: // fewer rows make a block wider
		return 4
	}
	return 8
}

// room leaves half of the last level for the rows on their way in and out.
func (m tileModel) room() int { return m.shared / 2 }

// squareTile returns the bytes in a tile that is as wide as some steps skew it.
func (m tileModel) squareTile(steps int) int { return m.heldRows(steps) * steps * m.halo * m.lineBytes }

// heldRows returns how many rows a tile of some steps works on at a time.
func (m tileModel) heldRows(steps int) int { return m.rows() + steps*m.halo + 2 }

func (m tileModel) tileKiB() int {
	switch {
	case m.rank == 1: // it has no blocks, and is itself to fit the first level
		return nearest(tileKiB, m.near*2/3>>10)
	case m.rank == 3 && m.deep && m.halo > 0: // a still wider one would save little, and lie farther out
		return nearest(tileKiB, min(max(int(ampleWidth*float64(m.squareTile(m.steps()))), m.own), m.room())>>10)
	}
	return nearest(tileKiB, m.room()>>10)
}

// blockKiB fits the first level. With more than two axes a block holds whole rows, and is to fit the second.
func (m tileModel) blockKiB() int {
	switch {
	case m.rank == 2 && !m.deep: // the calls of one step reuse too little to repay short rows
		return 0
	case m.rank == 2:
		return nearest(blockKiB[1:], m.near*2/3>>10)
	}
	return nearest(blockKiB[1:], m.own/2>>10)
}

// spans reports whether so many KiB surely hold whole rows of the grid, for a tile of some rows and steps.
// No larger size can then make a difference.
func (m tileModel) spans(kib, rows, steps int) bool {
	return m.rank > 1 && kib<<10 >= (rows+steps*m.skew+2)*m.rowBytes*9/8
}

// nearest returns the one of some positive values that has the least ratio to another.
func nearest(values []int, to int) int {
	off := func(v int) float64 { return math.Abs(math.Log(float64(v) / float64(max(to, 1)))) }
	return slices.MinFunc(values, func(a, b int) int { return cmp.Compare(off(a), off(b)) })
}

// What is known of whether a chain's calls can run in tiles. Ordered ones cannot, for example.
const (
	tilesUntried int32 = iota
	tilesRefused
	tilesUsed
)

// noteTiles learns that from a round on the host.
func (t *Tracker) noteTiles(steps int) {
	tuner, c, tiled := t.tuners[0], &t.x.Choice, t.x.Host.Tiled
	t.x.Host.Tiled = false
	switch {
	case tuner == nil:
	case tiled:
		tuner.tileUse.Store(tilesUsed)
	case c.Host.Depth > 0 && !c.OnDevices && (steps > 1 || !t.learner.class.deep):
		tuner.tileUse.CompareAndSwap(tilesUntried, tilesRefused)
	}
}

// tileKnobs is how to read the constants of tiles.
type tileKnobs struct{ depth, kib, rows, block func() int }

// addTiles adds the constants of tiles, if the chain can gain by them.
func (t *Tracker) addTiles(k *knobs, bytes, pointBytes int) tileKnobs {
	b, class, coreCache := t.x.Chain, t.learner.class, t.loop.policy.Thresholds.CoreCache
	tiles := tileKnobs{fixed(0), fixed(0), fixed(1), fixed(0)}
	if t.pipes() {
		tiles.depth, tiles.kib, tiles.rows = t.addPipeline(k)
		return tiles
	}
	least, wanted := coreCache, coreCache*class.cores
	if b.Main.Box.Rank == 2 && class.deep { // blocks gain over the second level of cache too
		least, wanted = coreCache/3, coreCache/3
	}
	if bytes <= least || b.Handwritten || !class.deep && !hasFusableCalls(b) {
		return tiles
	}
	m, on := newTileModel(b, pointBytes, class), min(bytes/wanted, 1)
	depth := param.Ordered("fuse_calls", on, 0, 1)
	if class.deep {
		depth = param.Ordered("tile_steps", on*m.steps(), tileSteps...)
		k.inert[depth] = func(c param.Config) bool {
			longest := k.longestRun.Load()
			return longest > 0 && int64(depth.In(c)) >= longest
		}
	}
	kib := param.Ordered("tile_kib", m.tileKiB(), tileKiB...)
	untiled := func(c param.Config) bool { return depth.In(c) == 0 || k.tileUse.Load() == tilesRefused }
	k.params, k.tiled = append(k.params, depth, kib), func(c param.Config) bool { return depth.In(c) > 0 }
	tiles.depth, tiles.kib, k.inert[kib] = depth.Get, kib.Get, untiled
	if m.rank == 1 {
		return tiles
	}

	rows, block := param.Ordered("tile_rows", m.rows(), tileRows...), param.Ordered("block_kib", m.blockKiB(), blockKiB...)
	k.params, tiles.rows, tiles.block = append(k.params, rows, block), rows.Get, block.Get
	k.inert[rows] = untiled
	k.inert[kib] = func(c param.Config) bool { return untiled(c) || m.spans(kib.In(c), rows.In(c), depth.In(c)) }
	k.inert[block] = func(c param.Config) bool {
		return untiled(c) || block.In(c) == 0 || m.spans(block.In(c), rows.In(c), 0)
	}
	return tiles
}
