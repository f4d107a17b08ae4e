package launch

import (
	"iter"
	"math"
	"math/bits"
	"reflect"
	"strconv"
	"unsafe"

	"github.com/troika/troika/abi"
	"github.com/troika/troika/device"
)

// Whatever its box, a reduction has at most maxNodes full blocks, and at most
// maxSubtrees subtrees, each of which may add a smaller block.
const (
	maxNodes    = 4096
	maxSubtrees = 2 * 64
)

// result is an abi.Result as c/reduce.c spells it.
type result struct {
	N, Bits  int
	Type, Op string // parts of the prelude's names
	Float    bool
	Identity uint64
}

func newResult(n int, r abi.Result) result {
	out := result{N: n, Bits: 64, Op: [...]string{abi.Sum: "add", abi.Min: "min", abi.Max: "max"}[r.Op]}
	switch r.Kind {
	case reflect.Int8, reflect.Uint8:
		out.Bits = 8
	case reflect.Int16, reflect.Uint16:
		out.Bits = 16
	case reflect.Int32, reflect.Uint32, reflect.Float32:
		out.Bits = 32
	}
	sign := uint64(1) << (out.Bits - 1)
	var least, most uint64
	switch r.Kind {
	case reflect.Float32, reflect.Float64:
		most = math.Float64bits(math.Inf(1))
		if r.Kind == reflect.Float32 {
			most = uint64(math.Float32bits(float32(math.Inf(1))))
		}
		out.Type, out.Float, least = "f", true, sign|most
	case reflect.Int, reflect.Int8, reflect.Int16, reflect.Int32, reflect.Int64:
		out.Type, least, most = "i", sign, sign-1
	default:
		out.Type, most = "u", sign|(sign-1)
	}
	out.Type += strconv.Itoa(out.Bits)
	out.Identity = [...]uint64{abi.Min: most, abi.Max: least}[r.Op]
	return out
}

// forest is the leaves of one job, of which a block joins at most 1<<level. If
// it is flat their order does not matter, and end counts the blocks.
type forest struct {
	first, end, level int
	flat              bool
}

// subtrees yields the level and first leaf of the fewest whole subtrees that
// make up f, as tk_subtree finds them.
func (f forest) subtrees() iter.Seq2[int, int] {
	return func(yield func(level, leaf int) bool) {
		if f.flat {
			yield(0, 0)
			return
		}
		for leaf := f.first; leaf < f.end; {
			level := min(bits.Len(uint(f.end-leaf))-1, bits.TrailingZeros(uint(leaf)))
			if !yield(level, leaf) {
				return
			}
			leaf += 1 << level
		}
	}
}

func (f forest) blocks() int {
	n := 0
	for level := range f.subtrees() {
		n += 1 << max(level-f.level, 0)
	}
	return n
}

// shareLeaves shares an Ordered job's leaves among blocks, and appends the fields
// of tk_args that say how.
func shareLeaves(j *Job, threads int, a args) (forest, args) {
	rank, last := j.Kernel.Rank, j.Kernel.Rank-1
	var count, advance [3]int
	for axis := range last {
		count[axis] = j.Hi[axis] - j.Lo[axis]
	}
	count[last] = ceilDiv(j.Hi[last]-(j.Lo[last]&-abi.LeafLen), abi.LeafLen)
	leaves, rest := count[0], threads/abi.Lanes
	for axis := last; axis > 0; axis-- {
		leaves *= count[axis]
		advance[axis], rest = rest%count[axis], rest/count[axis]
	}
	advance[0] = rest
	f := forest{
		first: j.FirstLeaf,
		end:   j.FirstLeaf + leaves,
		level: ceilLog2(max(threads/abi.Lanes, ceilDiv(leaves, maxNodes))),
	}
	return f, a.i64(f.first, f.end, f.level).i64(count[:rank]...).i64(advance[:rank]...)
}

// gather is the second launch of a reduction, which joins the nodes that the
// blocks of the first have left.
type gather struct {
	launch     device.Launch
	nodes, out device.Buffer
	tree       forest
	results    int
}

func (s *stream) newGather(p *single, tree forest) (*gather, error) {
	g := &gather{tree: tree, results: len(p.kernel.Results)}
	var err error
	if g.nodes, err = s.reserve(&s.nodes, 8*g.results*(maxNodes+maxSubtrees)); err != nil {
		return nil, err
	}
	if g.out, err = s.reserve(&s.out, 8*g.results*maxSubtrees); err != nil {
		return nil, err
	}
	subtrees := 0
	for range tree.subtrees() {
		subtrees++
	}
	a := args(nil).i64(tree.first, tree.end, tree.level)
	g.launch = linear(p.gather, subtrees, Config{}.threads(floorPow2(p.gather.MaxBlock())))
	g.launch.Args = []device.Arg{{Value: a[:8]}, {Value: a[8:16]}, {Value: a[16:]}, {Buffer: g.nodes}, {Buffer: g.out}}
	return g, nil
}

// delivery is a reduction's results on their way to its sink.
type delivery struct {
	sink  Sink
	from  *gather
	words []uint64
}

// collect queues the gather and the download of its few words.
func (s *stream) collect(g *gather, sink Sink) error {
	if err := s.queue.Launch(&g.launch); err != nil {
		return err
	}
	words := make([]uint64, g.launch.Grid[0]*g.results)
	if err := s.queue.Download(unsafe.Pointer(&words[0]), g.out, firstBytes(8*len(words))); err != nil {
		return err
	}
	s.deliveries = append(s.deliveries, delivery{sink, g, words})
	return nil
}

func (d delivery) deliver() {
	n, words := d.from.results, d.words
	for level, leaf := range d.from.tree.subtrees() {
		d.sink.Add(level, leaf, words[:n:n])
		words = words[n:]
	}
}
