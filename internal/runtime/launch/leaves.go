package launch

import (
	"github.com/troika/troika/abi"
	"github.com/troika/troika/device"
)

// busyWarps is how many warps a multiprocessor needs to hide the latency of memory.
const busyWarps = 32

// leafRuns is how many runs of one point for each lane make up a leaf.
const leafRuns = abi.LeafLen / abi.Lanes

// leafGrid shares the leaves of a job with a float sum among the blocks of c/leaves.c.
type leafGrid struct {
	rank    int
	threads int
	team    int              // warps that share a leaf: 1, or all of a block's
	count   [abi.MaxAxes]int // leaves along each axis
	tree    forest
}

// shapeLeaves gives each leaf a warp, or a whole block if the device would otherwise
// have too few warps. A block has at most limit threads.
func shapeLeaves(j *Job, info device.Info, limit int) leafGrid {
	g, last, leaves := leafGrid{rank: j.Kernel.Rank}, j.Kernel.Rank-1, 1
	for axis := range last {
		g.count[axis] = j.Hi[axis] - j.Lo[axis]
		leaves *= g.count[axis]
	}
	g.count[last] = ceilDiv(j.Hi[last]-(j.Lo[last]&-abi.LeafLen), abi.LeafLen)
	leaves *= g.count[last]

	items := j.Config.Items
	if items <= 0 {
		items = int(min(max(j.points()/float64(warp*busyWarps*max(info.Units, 1)), 1), leafRuns))
		if leaves > maxNodes { // blocks would take several in turn
			items = leafRuns
		}
	}
	runs := min(ceilDiv(j.Hi[last]-(j.Lo[last]&-abi.Lanes), abi.Lanes), leafRuns)
	g.team = min(1<<ceilLog2(ceilDiv(runs, items)), limit/warp)
	if g.threads = warp * g.team; g.team == 1 {
		g.threads = j.Config.threads(spreadLimit(j, warp*float64(leaves), info, limit))
	}
	g.tree = forest{first: j.FirstLeaf, end: j.FirstLeaf + leaves, level: ceilLog2(max(g.atOnce(), ceilDiv(leaves, maxNodes)))}
	return g
}

// atOnce returns how many leaves a block sums in each round.
func (g *leafGrid) atOnce() int { return g.threads / (warp * g.team) }

func (g *leafGrid) appendTo(a args) args {
	advance := [abi.MaxAxes]int{g.atOnce()}
	for axis := g.rank - 1; axis > 0; axis-- {
		advance[axis], advance[0] = advance[0]%g.count[axis], advance[0]/g.count[axis]
	}
	return a.i64(g.tree.first, g.tree.end, g.tree.level, ceilLog2(g.team)).i64(g.count[:g.rank]...).i64(advance[:g.rank]...)
}
